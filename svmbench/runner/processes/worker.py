"""Worker processes that can be killed at a limit, and that never outlive their parent.

They are plain subprocesses, so a script needs no ``__main__`` guard and a daemonic process can
start them. A caller blocks on its worker's pipe, which costs no polling delay; a monitor thread
enforces the limits by killing the worker, which closes the pipe.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import psutil

from svmbench._util.threads import environment_for
from svmbench._util.watchdog import (
    Interpreter,
    Watchdog,
    descendants,
    kill_family,
    reap_process,
    start_python,
)
from svmbench.runner.faults import Closed, Fault, OutOfTime, crash, over_memory, timeout
from svmbench.runner.processes.tracing import Load, mapped_libraries
from svmbench.runner.processes.worker_main import PICKLE_PROTOCOL

_WATCH_EVERY_S = 0.02
_FIND_CHILDREN_EVERY_S = 0.25
# A reply takes a moment to arrive, and the worker's own clock judges the close calls.
_GRACE_S = 0.05
_SERVE = "import sys; from svmbench.runner.processes.worker_main import serve; serve(*sys.argv[1:])"


@dataclass(frozen=True)
class Allowance:
    """What one call may take. ``memory`` is the bytes that it may add to ``baseline``."""

    activity: str
    seconds: float
    memory: int | None = None
    baseline: int = 0


class Supervisor:
    """Starts workers, holds them to their limits, and ends them all.

    ``deadline`` is a `time.monotonic` value at which any call is cut short.
    """

    def __init__(self) -> None:
        self.deadline = math.inf
        self.closed = threading.Event()
        self.workers: list[Worker] = []
        self._lock = threading.Lock()
        self._watchdog: Watchdog | None = None

    def spawn(
        self, interpreter: Interpreter, arguments: list[str], threads: int
    ) -> subprocess.Popen[bytes]:
        environment = environment_for(threads, interpreter.variables)
        # Dask sets this for its workers, and it slows every large allocation.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        with self._lock:
            if self.closed.is_set():
                raise Closed
            if self._watchdog is None:
                self._watchdog = Watchdog()
                threading.Thread(target=self._monitor, daemon=True).start()
            # A worker that is killed cannot remove its own temporary files.
            scratch = str(self._watchdog.directory)
            process = start_python(
                interpreter._replace(variables=environment), ["-c", _SERVE, scratch, *arguments]
            )
            self._watchdog.register(process.pid)
        return process

    def unregister(self, pid: int) -> None:
        with self._lock:
            if self._watchdog:
                self._watchdog.unregister(pid)

    def remove(self, worker: "Worker") -> None:
        """End a worker that will not be called again."""
        worker.stop()
        self.workers = [other for other in self.workers if other is not worker]

    def close(self) -> None:
        """End every worker. A call that another thread has under way raises `Closed`."""
        self.closed.set()
        for worker in self.workers:
            worker.stop()
        with self._lock:
            if self._watchdog:
                self._watchdog.close()
                self._watchdog = None

    def _monitor(self) -> None:
        while not self.closed.wait(_WATCH_EVERY_S):
            for worker in self.workers:
                with suppress(psutil.NoSuchProcess):
                    worker.enforce()


class Worker:
    """A process that serves the methods of a ``service``, started by the first call that needs it.

    Between calls it is suspended, so that its threads cannot spin on another's clock.

    Attributes
    ----------
    pid : int
        The interpreter's process id. In a Windows virtual environment, the process that was
        started is a launcher, and the interpreter is its child.
    holds : set
        For the owner to note what the running process has been given. It empties when that ends.
    children : list of psutil.Process
        The processes that it was last seen to have started.
    peak : int
        The most resident memory seen during the last call, its children's included.
    loaded : set of Load
        If it is ``traced``, all that its processes have loaded.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        service: type,
        threads: int,
        traced: bool = False,
        interpreter: Interpreter | None = None,
    ) -> None:
        self.alive, self.peak = False, 0
        self.holds: set[object] = set()
        self.children: list[psutil.Process] = []
        self.loaded: set[Load] = set()
        self._supervisor, self._threads, self._traced = supervisor, threads, traced
        self._interpreter = interpreter or Interpreter.get_current()
        self._service = f"{service.__module__}:{service.__name__}"
        self._lock = threading.Lock()
        self._allowance: Allowance | None = None
        self._breach: Fault | None = None
        self._began, self._newest = 0.0, object()
        supervisor.workers.append(self)

    def call(self, allowance: Allowance, method: str, *arguments: Any) -> Any:
        """Run a method of the service. Raises `Fault` for anything but a result."""
        if monotonic() >= self._supervisor.deadline:
            raise OutOfTime
        request = pickle.dumps((method, arguments), PICKLE_PROTOCOL)
        with self._lock:
            if not self.alive:
                command = [self._service, "traced" * self._traced]
                self._process = self._supervisor.spawn(self._interpreter, command, self._threads)
                self.pid = self._process.pid
                self._leader = self._state = psutil.Process(self.pid)
            self.alive, self._allowance, self._breach, self.peak = True, allowance, None, 0
            self._began = monotonic()
            self._pause(False)
        try:
            result, has_children = self._exchange(request)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            if self._supervisor.closed.is_set():
                raise Closed from None
            raise self._breach or crash(self._process.returncode) from None
        with self._lock:
            self._allowance = None
            self.children = descendants(self.pid) if has_children else []
            self._pause(True)
        if self._breach:
            self.stop()
            raise self._breach
        if isinstance(result, Fault):
            raise result
        return result

    def enforce(self) -> None:
        """Kill the process if the call under way is over a limit."""
        with self._lock:
            if not (self.alive and (allowance := self._allowance)):
                return
            now = monotonic()
            if (newest := _newest_process()) != self._newest:
                self._newest = newest
                self.children = descendants(self.pid) or self.children
            children = sum(_memory(child, shared=False) for child in self.children)
            self.peak = max(self.peak, _memory(self._state, shared=True) + children)
            if now - self._began > allowance.seconds + _GRACE_S:
                self._breach = timeout(allowance.activity, allowance.seconds)
            elif now > self._supervisor.deadline:
                self._breach = OutOfTime()
            elif allowance.memory and self.peak - allowance.baseline > allowance.memory:
                self._breach = over_memory(allowance.memory)
            # A dead worker's pipe stays open if it forked in C.
            if self._breach or self._leader.status() == psutil.STATUS_ZOMBIE:
                self.note_libraries()
                self._allowance = None
                kill_family(self._leader.pid, self.children)

    def last_core(self) -> int | None:
        """The core on which it last ran, where the system tells."""
        return self._state.cpu_num() if self.alive and sys.platform == "linux" else None

    def note_libraries(self) -> None:
        if self._traced and self.alive:
            self.loaded |= mapped_libraries(self.pid)

    def stop(self) -> None:
        """End the process and all that it started."""
        with self._lock:
            if not self.alive:
                return
            self.note_libraries()
            # Before it is reaped, so that its id cannot yet belong to another process.
            kill_family(self._leader.pid, self.children)
            self._supervisor.unregister(self._leader.pid)
            self.alive, self._allowance, self.holds, self.children = False, None, set(), []
            reap_process(self._process)

    def _exchange(self, request: bytes) -> tuple[Any, bool]:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(request)
        self._process.stdin.flush()
        while not isinstance(message := pickle.load(self._process.stdout), tuple):
            if isinstance(message, set):
                self.loaded |= message
            else:
                self._set_interpreter(message)
        return message

    def _set_interpreter(self, pid: int) -> None:
        with self._lock, suppress(psutil.NoSuchProcess):
            self._state = psutil.Process(pid)
            self.pid, self.children, self.peak = pid, [], 0

    def _pause(self, paused: bool) -> None:
        if not self.alive:
            return
        others = self.children
        if sys.platform == "win32":
            others = [self._state, *others]
        else:
            with suppress(OSError):
                os.killpg(self._leader.pid, signal.SIGSTOP if paused else signal.SIGCONT)
        for process in others:
            with suppress(psutil.Error):
                (process.suspend if paused else process.resume)()


def _newest_process() -> object:
    """What changes when a child may have started: the id that Linux gave out last, or the time."""
    with suppress(OSError):
        return Path("/proc/loadavg").read_bytes().split()[-1]
    return monotonic() // _FIND_CHILDREN_EVERY_S


def _memory(process: psutil.Process, *, shared: bool) -> int:
    """Resident bytes, with or without the pages that a fork still shares with its parent."""
    with suppress(psutil.Error):
        if not shared:
            # On macOS, only root may read another process's unique memory.
            with suppress(psutil.AccessDenied):
                return process.memory_full_info().uss
        return process.memory_info().rss
    return 0
