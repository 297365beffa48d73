"""A file's bytes: decompressed within limits, and as UTF-8 where they are text."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from svmbench.datasets.locations import shown_path
from svmbench.errors import InputError

MAX_BYTES = 16 * 2**30
MAX_EXPANSION = 200
EXPANSION_COUNTS_FROM_BYTES = 256 * 2**20
_BLOCK_BYTES = 2**24

# A table has few letters to judge by, so each further candidate makes wrong guesses likelier.
_DETECTED = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1254", "cp1251", "cp932", "gb18030"),
)


def read_contents(path: Path, origin: str) -> tuple[bytes, list[str]]:
    """The file's bytes, decompressed, and the files in it if it is a zip archive of several.

    Workbooks and ``.npz`` files are such archives.
    """
    from xopen import xopen

    try:
        size = path.stat().st_size
        check_size(origin, size, size)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {shown_path(path)}: {error.strerror}.") from error
    # A stream has no name, by which xopen would go first.
    with refusing_damage(origin), xopen(stored := BytesIO(content), "rb", threads=0) as stream:
        if stream is stored:
            return _unzipped(content, origin)
        expand(stream, expanded := BytesIO(), origin, size)
        return _unzipped(expanded.getvalue(), origin)


def expand(stream: IO[bytes] | BufferedIOBase, target: IO[bytes], origin: str, stored: int) -> None:
    """Copy a stream that decompresses ``stored`` bytes, and stop where it passes a limit."""
    while block := stream.read(_BLOCK_BYTES):
        check_size(origin, target.tell() + len(block), stored)
        target.write(block)


def open_zip(content: bytes, origin: str) -> ZipFile:
    """The archive, unless its files together would pass a limit."""
    archive = ZipFile(BytesIO(content))
    check_size(origin, sum(member.file_size for member in archive.infolist()), len(content))
    return archive


def _unzipped(content: bytes, origin: str) -> tuple[bytes, list[str]]:
    if not content.startswith(b"PK\x03\x04"):
        return content, []
    with open_zip(content, origin) as archive:
        names = [
            n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX/"))
        ]
        if len(names) != 1 or names[0].endswith(".npy"):
            return content, names
        return _unzipped(archive.read(names[0]), origin)


def check_size(origin: str, expanded: int, stored: int) -> None:
    """Refuse a file that is too large, or that expands as no real data does."""
    if expanded > MAX_BYTES:
        raise InputError(
            f"{origin} holds more than the limit of {MAX_BYTES / 2**30:g} GiB. Use fewer rows."
        )
    if expanded > max(EXPANSION_COUNTS_FROM_BYTES, MAX_EXPANSION * stored):
        raise InputError(
            f"{origin} expands to more than the limit of {MAX_EXPANSION} times its size. "
            "If it really is data, save it uncompressed."
        )


@contextmanager
def refusing_damage(origin: str) -> Iterator[None]:
    """Turn a library's complaints about a file, of whatever class, into a message for the user."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = "too large for the memory" if isinstance(error, MemoryError) else "truncated"
        raise InputError(
            f"{origin} is {cause} or damaged ({error}). Save or download it again."
        ) from error


def as_utf8(
    content: bytes, origin: str, encoding: str | None, unless_utf8: bool = False
) -> tuple[bytes, tuple[str, ...]]:
    """Text as UTF-8 with LF line ends, and a note that names any other encoding that it had.

    ``unless_utf8`` is for an ``encoding`` that was named for another file.
    """
    if encoding and unless_utf8 and content.decode(errors="ignore").encode() == content:
        encoding = None
    if encoding is None and content.isascii() and b"\0" not in content:
        return _with_line_feeds(content), ()  # which spares a large file of numbers three copies
    if encoding is None:
        import chardet

        found = chardet.detect(
            content, max_bytes=len(content) + 1, include_encodings=_DETECTED, compat_names=False
        )
        encoding = found["encoding"] or "utf-8"
    try:
        text = content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Use a name such as cp1252.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{origin}, line {line}: this is not {encoding} text. "
            "Name the file's encoding with encoding (--encoding), or save it as UTF-8."
        ) from error
    note = f"read as {encoding} text (--encoding names another)"
    notes = () if content.endswith(text) else (note,)
    return _with_line_feeds(text), notes


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
