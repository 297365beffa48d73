"""Keeping a child process from filling the disk through one file."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from svmbench._util.watchdog import kill_family

_POLL_INTERVAL_S = 0.05


class FileSizeLimit:
    """During the ``with`` block, kills process ``writer_pid`` once a file exceeds ``max_bytes``."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.writer_pid: int | None = None
        self._path, self._max_bytes = path, max_bytes
        self._finished = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._poll_size, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()

    def is_exceeded(self) -> bool:
        with suppress(OSError):
            return self._path.stat().st_size > self._max_bytes
        return False

    def _poll_size(self) -> None:
        while not self._finished.wait(_POLL_INTERVAL_S):
            if self.writer_pid and self.is_exceeded():
                kill_family(self.writer_pid)
