"""Writing files so that a reader never sees half of one, and a spreadsheet runs none of it.

`write_output` and `stage_output` are for a path that the user gave, and write where it leads.
`write_atomically` is for a name that svmbench chooses. It replaces a symbolic link or a pipe of
that name, so that one in a downloaded run directory cannot redirect the write.
"""

import errno
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import fsync
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from svmbench._util.redaction import redact
from svmbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_ACL_ATTRIBUTE = "system.posix_acl_access"
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


@contextmanager
def writing_to(path: Path, remedy: str = "") -> Iterator[None]:
    """Turn a full disk or a forbidden path into a message for the user."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(redact(f"Cannot write {path}: {cause}. {remedy}".rstrip())) from None


def write_atomically(path: Path | str, content: str | bytes) -> None:
    """Replace the directory entry ``path`` with a file of ``content``, or leave it unchanged."""
    with writing_to(Path(path)), _stage_replacement(Path(path)) as temporary_path:
        temporary_path.write_bytes(_encode_content(content))


def write_output(path: Path, content: str | bytes) -> None:
    """Write ``content`` to a path that the user gave, as `stage_output` describes."""
    with stage_output(path) as temporary_path:
        temporary_path.write_bytes(_encode_content(content))


@contextmanager
def stage_output(path: Path) -> Iterator[Path]:
    """Yield a temporary file, whose content goes to ``path`` if the block raises no exception.

    Symbolic links are followed. A regular file is replaced atomically and keeps its permissions.
    A pipe, a device or an open file descriptor is written into.
    """
    check_destination(path)
    with writing_to(path):
        if not is_stream(path):
            with _stage_replacement(path.resolve()) as temporary_path:
                yield temporary_path
            return
        with TemporaryDirectory() as directory:
            yield (temporary_path := Path(directory, "output"))
            # Opening /dev/stdout by name would truncate a file that the shell opened for appending.
            descriptor = find_descriptor(path)
            with (
                path.open("wb")
                if descriptor is None
                else os.fdopen(os.dup(descriptor), "wb") as stream,
                temporary_path.open("rb") as source,
            ):
                shutil.copyfileobj(source, stream)


def check_destination(path: Path, *inputs: Any) -> None:
    """Raise `InputError` if `stage_output` cannot write ``path``, or would replace an input."""
    with writing_to(path):
        if path.is_dir():
            raise OSError(errno.EISDIR, "it is a directory. Give the name of a file", path)
        if not is_stream(path):
            directory = path.resolve().parent
            if not (directory.is_dir() and os.access(directory, os.W_OK)):
                raise OSError(errno.EACCES, "its directory is missing or read-only", path)
        if not path.exists():
            return
        # os.access alone would let root replace a write-protected file.
        if find_descriptor(path) is None and not (
            os.access(path, os.W_OK) and path.stat().st_mode & 0o222
        ):
            raise OSError(errno.EACCES, "it is read-only", path)
        input_paths = (Path(name) for name in inputs if name and os.access(Path(name), os.F_OK))
        if path.is_file() and any(map(path.samefile, input_paths)):
            raise OSError(errno.EEXIST, "it is an input, and would be lost. Use another name", path)


def is_stream(path: Path) -> bool:
    """Return whether ``path`` leads to a pipe, a device or an open file descriptor."""
    try:
        return not stat.S_ISREG(path.stat().st_mode) or find_descriptor(path) is not None
    except FileNotFoundError:
        return False


def find_descriptor(path: Path) -> int | None:
    """Return the open file descriptor that ``path`` names, as /dev/stdout names 1, or None."""
    while path.exists():
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _stage_replacement(path: Path) -> Iterator[Path]:
    """Yield a temporary file that is renamed to ``path`` if the block raises no exception."""
    temporary_path = path.parent / f".svmbench-{secrets.token_hex(8)}.tmp"
    is_overwrite = path.is_file() and not path.is_symlink()
    temporary_path.touch(0o600 if is_overwrite else 0o666, exist_ok=False)
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:
            fsync(file.fileno())
        if is_overwrite:
            _copy_permissions(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, the POSIX ACL and, as far as this user may, the owner and the group."""
    status = source.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
    mode = stat.S_IMODE(status.st_mode)
    has_same_group = target.stat().st_gid == status.st_gid
    if not has_same_group:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # the new group gains no access
    if hasattr(os, "setxattr"):
        with suppress(OSError):  # an ACL inherited from the directory
            os.removexattr(target, _ACL_ATTRIBUTE)
        if has_same_group:
            with suppress(OSError):
                os.setxattr(target, _ACL_ATTRIBUTE, os.getxattr(source, _ACL_ATTRIBUTE))
    with suppress(PermissionError):  # FAT and some network file systems have no modes
        target.chmod(mode)


def _encode_content(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


def write_csv(frame: "pd.DataFrame", path: Path | str) -> None:
    write_atomically(path, csv_text(frame))


def csv_text(frame: "pd.DataFrame") -> str:
    """A table, with an apostrophe before any text that would start a formula."""
    safe = frame.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    # The csv module quotes the characters of its line ending, and a bare \r would start a row.
    return safe.to_csv(index=False, lineterminator="\r\n")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
