"""Child processes and temporary files that never outlive this process, even after ``kill -9``.

A child cannot see to that itself, since it may be suspended or stuck in C. A small watchdog
process does: the parent writes ``+pid`` and ``-pid`` lines to it, and the parent's death closes
the pipe. This file is run by path and imports nothing from svmbench, so that it starts at once.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import psutil


class Interpreter(NamedTuple):
    """A Python to start, with its environment variables and its working directory."""

    python: str
    variables: Mapping[str, str]
    directory: Path | None = None

    @classmethod
    def get_current(cls) -> "Interpreter":
        """Return this interpreter, with this import path."""
        import_path = os.pathsep.join(entry or os.curdir for entry in sys.path)
        return cls(sys.executable, os.environ | {"PYTHONPATH": import_path})


class Watchdog:
    """Kills the registered processes and removes ``directory`` if this process dies.

    Close it, or use it in a ``with``.
    """

    def __init__(self) -> None:
        self._temporary = TemporaryDirectory(prefix="svmbench-", ignore_cleanup_errors=True)
        self.directory = Path(self._temporary.name).resolve()
        self._process = start_python(
            Interpreter.get_current(), [__file__, str(self.directory)], stderr=subprocess.DEVNULL
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def register(self, pid: int) -> None:
        self._send(f"+{pid}")

    def unregister(self, pid: int) -> None:
        self._send(f"-{pid}")

    @contextmanager
    def start_process(self, command: Any, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """`subprocess.Popen`, whose process and descendants are killed when the block ends."""
        with subprocess.Popen(command, **options) as process:
            try:
                self.register(process.pid)
                yield process
            finally:
                kill_family(process.pid)
                self.unregister(process.pid)

    def close(self) -> None:
        """Remove ``directory``. The caller must have ended the processes that it registered."""
        self._temporary.cleanup()
        self._process.kill()
        reap_process(self._process)

    def _send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), f"{line}\n".encode())


def start_python(
    interpreter: Interpreter, arguments: list[str], stderr: int | None = None
) -> subprocess.Popen[bytes]:
    """Start a Python process, out of reach of the terminal's Ctrl-C."""
    return subprocess.Popen(
        [interpreter.python, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=interpreter.variables,
        cwd=interpreter.directory,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def reap_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        pass  # leaving the block closes the pipes and waits


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def kill_family(pid: int, seen: Iterable[psutil.Process] = ()) -> None:
    """Kill a process, the process group that it leads, if any, and its descendants."""
    family = [*seen, *descendants(pid)]
    with suppress(psutil.Error):
        family.insert(0, psutil.Process(pid))
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for member in family:
        with suppress(psutil.Error):
            member.kill()


def _watch_parent(directory: Path) -> None:
    pids: set[int] = set()
    for line in sys.stdin:
        (pids.add if line[0] == "+" else pids.discard)(int(line[1:]))
    for pid in pids:
        kill_family(pid)
    # Unlike shutil.rmtree, TemporaryDirectory also removes read-only entries, which builds leave.
    with TemporaryDirectory(dir=directory.parent, ignore_cleanup_errors=True) as trash:
        directory.rename(Path(trash, directory.name))


if __name__ == "__main__":
    _watch_parent(Path(sys.argv[1]))
