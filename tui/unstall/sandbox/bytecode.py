"""Python trusts bytecode whose source has the same size and the same second, so a quick edit can go unseen."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def drop_bytecode(changed: Iterable[Path]) -> None:
    """Our commands write none, but an outside agent's do."""
    for source in changed:
        cache = source.parent / "__pycache__"
        if source.suffix == ".py" and not cache.is_symlink():
            with suppress(OSError):
                for compiled in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
                    compiled.unlink()
