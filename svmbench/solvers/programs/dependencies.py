"""The files that a program's behaviour rests on, so that a change to one reruns its trials."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_LARGEST_SCRIPT = 2**20
_NAME = re.compile(r"[\w./+-]+")
_LIBRARY = re.compile(r"=> (/.*) \(0x")


def program_files(executable: Path, arguments: Iterable[str], folder: Path) -> set[Path]:
    """The program, the files that its arguments name, and what those link to or name in turn."""
    named = (folder / part for word in arguments for part in (word, word.partition("=")[2]))
    found, waiting = set(), [executable, *named]
    while waiting:
        with suppress(OSError, ValueError):  # a word need not be a valid path
            if (path := waiting.pop()).is_file() and (path := path.resolve()) not in found:
                found.add(path)
                with path.open("rb") as file:
                    start = file.read(_LARGEST_SCRIPT)
                if start.startswith(b"\x7fELF"):
                    found.update(_libraries(path))
                elif b"\0" not in start and len(start) < _LARGEST_SCRIPT:
                    waiting += _named_in(start.decode(errors="replace"), path, folder)
    return found


def _named_in(script: str, path: Path, folder: Path) -> Iterator[Path]:
    """Files that a script may run, read or import."""
    for word in set(_NAME.findall(script)):
        if word.startswith("/") and not word.startswith(("/dev/", "/proc/", "/sys/")):
            yield Path(word)
        module = word.replace(".", "/").lstrip("/")
        for name in (word.lstrip("/"), module + path.suffix, f"{module}/__init__.py"):
            yield from (home / name for home in {path.parent, folder})


def _libraries(path: Path) -> list[Path]:
    listing = subprocess.run(["ldd", path], capture_output=True, text=True, errors="replace")
    return [Path(library) for library in _LIBRARY.findall(listing.stdout)]
