"""`offline.py SOCKET PORT COMMAND...`, inside a new network namespace: runs COMMAND with only SOCKET in reach.

A connection to PORT on loopback is passed on to the Unix socket, which is the one way out.
"""

import asyncio
import resource
import subprocess
import sys

_CPU_SECONDS = 300  # for each process, in case the model's code never returns


async def pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()


async def main(socket_path: str, port: str, *command: str) -> int:
    async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_unix_connection(socket_path)
        await asyncio.gather(pour(reader, far_writer), pour(far_reader, writer), return_exceptions=True)

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    await asyncio.start_server(pass_on, "127.0.0.1", int(port))
    process = await asyncio.create_subprocess_exec(*command)
    return await process.wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
