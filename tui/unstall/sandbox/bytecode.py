"""Python trusts bytecode whose source has the same size and the same second, so a quick edit can go unseen."""

import glob
import logging
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)


def drop_bytecode(changed: Iterable[Path]) -> None:
    """Our commands write none, but an outside agent's do."""
    for source in changed:
        cache = source.parent / "__pycache__"
        if source.suffix == ".py" and not cache.is_symlink():
            try:
                for compiled in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
                    compiled.unlink()
            except OSError as error:
                log.info("The old bytecode of %s cannot be removed: %s", source, error)
