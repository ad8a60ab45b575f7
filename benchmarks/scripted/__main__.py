"""`python -m benchmarks.scripted UNSTALL...`."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from benchmarks.meter import Json, PrefixCache, prompt_parts
from benchmarks.scripted.jobs import Job, backlog, debugging
from unstall.demo.server import ScriptedServer

_CHARACTERS_IN_A_TOKEN = 4
_KINDS = ("Tools and instructions", "Prompts", "Tool results", "The model's own")
# The window is a strong model's. The first release would wait a minute between turns, and park the task after 25.
_SETTINGS = 'api = "responses"\ncontext_window = 128000\ninterval = 0\ntask_turns = 40\n'


def requests_of(unstall: Path, job: Job) -> list[Json]:
    """Runs the job to its end, and returns the body of each request that it took."""
    with tempfile.TemporaryDirectory() as name, ScriptedServer(job.answer) as server:
        root, home = Path(name, "shop"), Path(name, "home")
        files = {root / path: text for path, text in job.files.items()}
        files |= {root / "TASKS.md": job.task_file, home / ".config/unstall/config.toml": _SETTINGS}
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        # This Python comes first, since the checks need its pytest.
        environment = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        command = [unstall.absolute(), "run", "--until-done", "--base-url", server.url, "--model", "scripted"]
        result = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        raise click.ClickException(f"{unstall} did not finish the job:\n{result.stdout}{result.stderr}")
    return [request.body for request in server.requests]


def uncached_by_kind(bodies: list[Json]) -> Counter[str]:
    """The characters that were sent and not cached."""
    cache, uncached = PrefixCache(), Counter[str]()
    for body in bodies:
        parts = [(_kind(part), json.dumps(part, ensure_ascii=False)) for part in prompt_parts(body)]
        prompt = "".join(text for _, text in parts)
        cached = cache.cached_tokens(prompt, len(prompt))
        for kind, text in parts:
            uncached[kind] += max(len(text) - cached, 0)
            cached = max(cached - len(text), 0)
    return uncached


def _kind(part: object) -> str:
    if not isinstance(part, dict) or part.get("role") in ("system", "developer"):
        return "Tools and instructions"
    if part.get("role") == "user":
        return "Prompts"
    return "Tool results" if part.get("type") == "function_call_output" else "The model's own"


@click.command()
@click.argument("programs", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(programs: tuple[Path, ...]) -> None:
    """Print the tokens that each of PROGRAMS, an `unstall`, sends on two scripted jobs."""
    click.echo(f"| Job | Program | Requests | Sent | Uncached | {' | '.join(_KINDS)} |")
    click.echo("|---|---|" + "--:|" * (3 + len(_KINDS)))
    for make_job in (debugging, backlog):
        for program in programs:
            job = make_job()
            bodies = requests_of(program, job)
            sent = sum(uncached_by_kind([body]).total() for body in bodies)
            uncached = uncached_by_kind(bodies)
            sizes = [sent, uncached.total(), *(uncached[kind] for kind in _KINDS)]
            tokens = " | ".join(f"{size // _CHARACTERS_IN_A_TOKEN:,}" for size in sizes)
            click.echo(f"| {job.title} | {program} | {len(bodies)} | {tokens} |")


if __name__ == "__main__":
    main()
