"""Makes 20,000 file events in a folder as fast as it can: 10,000 files, each created and written."""

import sys
from pathlib import Path

if __name__ == "__main__":
    folders = sorted(Path(sys.argv[1]).iterdir())
    print("starting", flush=True)
    for n in range(10_000):
        (folders[n * len(folders) // 10_000] / f"made_{n}.c").write_text("int value;\n")
