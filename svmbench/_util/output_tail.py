"""Capturing a child process's output in bounded memory, and with no file."""

import os
import re
import secrets
import threading
import time
from typing import Self

MAX_TAIL_BYTES = 2**20
_READ_BYTES = 2**16
# Waking for each short line would take processor time from a program that is being timed. The
# reader pauses after a short read instead, and only a full pipe makes the program wait.
_SHORT_READ_BYTES, _PAUSE_S = 2**11, 0.001


class OutputTail:
    """A pipe that keeps the last `MAX_TAIL_BYTES` written to the descriptor ``write_fd``.

    Wait for the process inside the ``with`` block, and call `get_text` after it.
    """

    def __enter__(self) -> Self:
        read_fd, self.write_fd = os.pipe()
        self._tail = b""
        self._end_marker = secrets.token_bytes(16)
        self._complete = threading.Event()
        threading.Thread(target=self._drain_pipe, args=(read_fd,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        # End of file may never come, since a background process can inherit the pipe.
        os.write(self.write_fd, self._end_marker)
        os.close(self.write_fd)
        self._complete.wait()

    def get_text(self, max_bytes: int = MAX_TAIL_BYTES) -> str:
        """Return the end of the output, without a truncated word, which may be part of a secret."""
        text = self._tail[-max_bytes:].decode(errors="replace")
        return re.sub(r"^\S*", "…", text) if len(self._tail) > max_bytes else text

    def _drain_pipe(self, read_fd: int) -> None:
        buffer, marker_size = bytearray(), len(self._end_marker)
        with os.fdopen(read_fd, "rb", buffering=0) as pipe:
            try:
                while chunk := pipe.read(_READ_BYTES):
                    buffer += chunk
                    if (end := buffer.find(self._end_marker, -len(chunk) - marker_size)) >= 0:
                        self._tail = bytes(buffer[:end])
                        break
                    del buffer[: -MAX_TAIL_BYTES - marker_size]
                    if len(chunk) < _SHORT_READ_BYTES:
                        time.sleep(_PAUSE_S)
            finally:
                self._complete.set()
            while pipe.read(_READ_BYTES):
                pass  # closing the pipe would kill a background process with SIGPIPE
