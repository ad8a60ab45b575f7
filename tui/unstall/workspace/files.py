"""Lists a person's files, turns them into text and back, and replaces them without a moment of damage."""

import codecs
import logging
import os
import secrets
import shutil
from pathlib import Path
from typing import BinaryIO

from unstall.errors import UnstallError

log = logging.getLogger(__name__)

DRAFT_SUFFIX = ".unstall-tmp"

_ORDERED = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# One for each script: a short file gives too little to tell one Latin code page from another.
_LEGACY = ["cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]


def encoding_of(data: bytes) -> tuple[str, bytes]:
    """The codec and the byte order mark that `data` was saved with."""
    try:
        data.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes, utils  # slow to import, and few files need it

        marked, mark = utils.identify_sig_or_bom(data)
        if marked:
            return next((codec for codec in _ORDERED if "\ufeff".encode(codec) == mark), marked), mark
        guess = from_bytes(data, cp_isolation=_LEGACY).best()
        return guess.encoding if guess else "utf-8", b""
    return "utf-8", codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""


def decode(data: bytes) -> str:
    """The text without its byte order mark, and with its own line ends. Never fails."""
    codec, mark = encoding_of(data)
    return data[len(mark) :].decode(codec, "replace")


def read_up_to(file: BinaryIO, limit: int) -> bytes:
    """`file.read(limit)` would set that much memory aside first, which costs more than reading a small file."""
    return file.read() if os.fstat(file.fileno()).st_size < limit else file.read(limit)


def write_atomically(path: Path, data: bytes, *, replacing: bytes | None = None, mode: int | None = None) -> bool:
    """Replace the file that `path` leads to, keeping its links, and its mode unless one is given.

    With `replacing`, a file that no longer holds those bytes is left alone, and the result is False.
    """
    real = Path(os.path.realpath(path))
    draft = draft_beside(real)
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            elif real.exists():
                shutil.copymode(real, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replacing is not None and real.read_bytes() != replacing:
            return False
        if real.exists() and real.stat().st_nlink > 1:
            real.write_bytes(data)  # A rename would part the hard links. The draft shows that the disk has room.
        else:
            draft.replace(real)
    except OSError as error:
        raise UnstallError(f"Cannot write {path}: {error.strerror}. Check its folder's rights and space.") from error
    finally:
        draft.unlink(missing_ok=True)
    return True


def draft_beside(path: Path) -> Path:
    """A fresh name in the same folder, which no scan or watch counts as a change."""
    return path.with_name(f".{secrets.token_hex(6)}{DRAFT_SUFFIX}")


def stays_inside(root: Path, path: Path) -> bool:
    """Whether `path`, with its links followed, is under `root`."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def is_real_folder(path: str | Path) -> bool:
    """A link to a folder is not."""
    return os.path.isdir(path) and not os.path.islink(path)


def entries_of(folder: str | Path) -> list[os.DirEntry[str]]:
    """A folder that cannot be listed has none."""
    try:
        return list(os.scandir(folder))
    except OSError as error:
        log.debug("Cannot list %s: %s", folder, error)
        return []
