"""A worker process's own side: answer the parent's calls on one object until the pipe closes."""

import ctypes
import os
import pickle
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO

import psutil

from svmbench.runner.faults import fault_of
from svmbench.runner.processes.tracing import Tracer

PICKLE_PROTOCOL = 4
"""The next one keeps an array read-only, and some back ends refuse those."""

_PR_SET_CHILD_SUBREAPER = 36


def serve(scratch: str, service_name: str, traced: str) -> None:
    """Each reply is (the result or a `Fault`, whether this process has children).

    The first message is this process's id. If it is traced, sets of `Load` come before a reply.
    """
    tempfile.tempdir = scratch
    requests, replies = _take_over_streams()
    sending = threading.Lock()

    def send(message: object) -> None:
        content = pickle.dumps(message, PICKLE_PROTOCOL)
        with sending:
            replies.write(content)
            replies.flush()

    send(os.getpid())
    service = resolve_name(service_name)()
    _contain_failures()
    if traced:
        Tracer(send).install()
    while True:
        method, arguments = pickle.load(requests)
        try:
            result = getattr(service, method)(*arguments)
        except Exception as error:
            result = fault_of(error, getattr(service, "options", None))
        except SystemExit as ending:  # at once, since Python would wait for a solver's threads
            os._exit(ending.code if isinstance(ending.code, int) else int(ending.code is not None))
        del arguments
        send((result, _has_children()))


def _take_over_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep the pipes for ourselves, and send whatever a solver prints to nowhere."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)

    def disconnect() -> None:
        for stream in streams:
            os.dup2(nowhere, stream.fileno())

    if sys.platform != "win32":
        # A forked copy must neither answer in our place nor hold the pipes open.
        os.register_at_fork(after_in_child=disconnect)
    return streams


def _contain_failures() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        # Orphans of a solver's children come back to us, where the parent can find them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # If memory runs out, the system should take this process and not the run.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _has_children() -> bool:
    if sys.platform != "linux":
        return bool(psutil.Process().children())
    try:  # far quicker than psutil's scan of every process
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
