"""Watching, from inside a plug-in's process, which files it loads.

Python's audit events show what is opened, and an import hook shows where each module is looked
for, so that a file which appears there later counts as a change too.
"""

import os
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import all_suffixes
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

_OPENS = {"open", "os.listdir", "os.scandir", "ctypes.dlopen", "sqlite3.connect"}
_LEAVES_THE_PROCESS = {
    *("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"),
    *("os.exec", "socket.connect"),
}
_WATCHED = _OPENS | _LEAVES_THE_PROCESS
_OVERWRITES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
# These list folders and start programs only to find modules or to describe the machine.
_HOUSEKEEPERS = (
    *("importlib", "_frozen_importlib", "pkgutil", "ctypes.util", "platform", "svmbench."),
    "joblib.externals.loky.backend.context",
)
# These read their users' files from compiled code, which raises no event.
_UNSEEN_READERS = {
    *("h5py", "tables", "netCDF4", "polars", "duckdb", "onnxruntime", "safetensors", "torch"),
    *("pyarrow.parquet", "pyarrow.feather", "pyarrow.csv", "pyarrow.dataset", "juliacall", "rpy2"),
}

Stamp = tuple[int, int, int] | None


class Load(NamedTuple):
    path: str
    stamp: Stamp


UNSEEN = Load("", None)
"""Stands for whatever was loaded out of sight."""


def stamp(path: str) -> Stamp:
    """What changes whenever a file does, or None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116  (several times quicker, on a solver's clock)
    except (OSError, ValueError):
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return (status.st_ino, status.st_size, status.st_ctime_ns) if is_file else None


def mapped_libraries(pid: int) -> set[Load]:
    """The compiled libraries in a process, which load each other with no event. Linux only."""
    with suppress(OSError):
        code_size = Path(f"/proc/{pid}/status").read_bytes().partition(b"VmLib:")[2][:16]
        return _libraries(pid, code_size)
    return set()


@lru_cache(64)
def _libraries(pid: int, code_size: bytes) -> set[Load]:
    """Listing them takes a millisecond, so it is done only when their size has changed."""
    lines = Path(f"/proc/{pid}/maps").read_text(errors="replace").splitlines()
    paths = {line[line.index("/") :] for line in lines if " r-xp " in line and "/" in line}
    return {UNSEEN if path.endswith("(deleted)") else Load(path, stamp(path)) for path in paths}


class Tracer:
    """Reports each load as it happens, since a process that is killed gets no last word."""

    def __init__(self, report: Callable[[set[Load]], None]) -> None:
        self._report = report
        self._seen: set[Load] = set()

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in _UNSEEN_READERS:
            self._report({UNSEEN})
        if name.partition(".")[0] in sys.stdlib_module_names:
            return
        folders = sys.path if path is None else path
        endings = ("", f"{os.sep}__init__.py", *all_suffixes())
        if path is not None and any("-packages" in folder for folder in path):
            return  # an installed package is watched as a whole
        stem = name.rpartition(".")[2]
        self._note(
            *(f"{folder or '.'}{os.sep}{stem}{end}" for folder in folders for end in endings)
        )

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _WATCHED:
            return
        if event == "open":
            if arguments[2] & _OVERWRITES:
                return
        elif _caller().startswith(_HOUSEKEEPERS):
            return
        if event in _LEAVES_THE_PROCESS:
            self._report({UNSEEN})
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            path = os.fsdecode(arguments[0])
            with suppress(ValueError):
                path = source_from_cache(path) if path.endswith(".pyc") else path
            self._note(path)

    def _note(self, *paths: str) -> None:
        found = {Load(path, stamp(path)) for path in map(os.path.abspath, paths)}
        if new := found - self._seen:
            self._seen |= new
            self._report(new)


def _caller() -> str:
    """The module on whose behalf an audit event was raised."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") in (__name__, "subprocess", "pathlib"):
        frame = frame.f_back
    return str(frame and frame.f_globals.get("__name__"))
