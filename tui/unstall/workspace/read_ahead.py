"""Run by a second process, so that the one that stores many small files does not wait for the disk at each."""

import logging
import os
import stat

log = logging.getLogger(__name__)

_SMALL = 100_000  # bytes: in a larger file the system reads ahead by itself


def read_ahead(root: str, names: list[str]) -> None:
    """Brings the files into the system's cache."""
    for name in names:
        path = f"{root}/{name}"
        try:
            if stat.S_ISREG((facts := os.lstat(path)).st_mode) and facts.st_size <= _SMALL:
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                    file.read(_SMALL)
        except OSError as error:
            log.debug("Cannot read %s ahead: %s", name, error)
