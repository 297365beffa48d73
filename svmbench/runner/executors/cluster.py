"""Running batches on dask.distributed, with no shared file system.

A batch is one task, so all the solvers of a problem meet on one machine. Each Dask worker keeps
a pool for as long as the client is connected, and sends every record back as it is made.
"""

import ast
import json
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client, Future, KilledWorker, Queue, get_client, get_worker
from distributed.comm import get_address_host

from svmbench._util.threads import usable_cores
from svmbench.runner.batch import Batch, BatchRunner
from svmbench.runner.executors.scheduler import check_same_code, checked_client
from svmbench.runner.faults import Closed
from svmbench.runner.fingerprint import Environment, own_code
from svmbench.runner.processes.pool import WorkerPool
from svmbench.solvers.reference import SolverRef
from svmbench.status import Status
from svmbench.store.records import Record
from svmbench.store.writing import RESUMABLE

_POLL_S = 0.5
_CODE = (".py", ".so", ".pyd")
_CHECK_CLIENT_EVERY_S = 2.0
_LOST = "Every Dask worker that took this problem was lost."


@dataclass(frozen=True)
class _Sweep:
    """What every Dask worker is told of a sweep.

    ``files`` holds, for each plug-in's name, its code by path from the plug-in's folder.
    """

    id: str
    client: str
    code: str
    solvers: tuple[SolverRef, ...]
    files: dict[str, dict[str, bytes]]


@contextmanager
def connect(
    address: str, solvers: Sequence[SolverRef], notice: Callable[[str], None]
) -> Iterator["Cluster"]:
    files = {solver.name: _pack(solver.file) for solver in solvers if solver.file}
    with checked_client(address, notice, RESUMABLE) as client:
        name = f"svmbench-{secrets.token_hex(8)}"
        sweep = _Sweep(name, client.id, own_code(), tuple(solvers), files)
        try:
            # The scheduler keeps a queue until all who opened it have closed it, connected or not.
            with closing(Queue(sweep.id, client)) as outbox:
                yield Cluster(client, sweep, outbox)
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_leave, sweep.id, on_error="ignore")


class Cluster:
    """The client's side, with the members of `LocalMachine`."""

    def __init__(self, client: Client, sweep: _Sweep, outbox: Queue) -> None:
        self._client, self._sweep, self._outbox = client, sweep, outbox
        self.machine, self.versions = next(iter(client.run(_survey, sweep).values()))
        self.jobs = max(Counter(map(get_address_host, client.nthreads())).values())

    def still_valid(self, saved: set[tuple[str, str]]) -> set[tuple[str, str]]:
        return set().union(*self._client.run(_still_valid, self._sweep, saved).values())

    def run(self, batches: Iterator[Batch], save: Callable[[Record], None]) -> None:
        """Keep one batch on each worker. Dask itself moves those of a worker that is lost."""
        client, sweep, ended = self._client, self._sweep, threading.Event()
        running: dict[Future, tuple[str, Batch]] = {}
        waiting, saved = list(islice(batches, 1)), set()
        while waiting or running:
            workers = client.nthreads()
            for address in sorted(workers.keys() - {address for address, _ in running.values()}):
                if waiting and len(running) < len(workers):
                    batch = waiting.pop()
                    placed = {"workers": [address], "allow_other_workers": True, "pure": False}
                    jobs = Counter(map(get_address_host, workers))
                    future = client.submit(_run_batch, sweep, batch, dict(jobs), **placed)
                    future.add_done_callback(lambda _: ended.set())
                    running[future] = address, batch
                    waiting = waiting or list(islice(batches, 1))
            ended.wait(_POLL_S)
            ended.clear()
            if client.status != "running":
                raise ConnectionError("the scheduler went away")
            done = [future for future in running if future.done()]
            for message in self._outbox.get(batch=True):
                save(record := Record.from_json(json.loads(message)))
                saved.add(record.key)
            for future in done:
                _, batch = running.pop(future)
                try:
                    future.result()
                except (Closed, CancelledError):  # its worker was shutting down
                    waiting.append(batch)
                except KilledWorker:
                    for trial in (trial for trial in batch.trials if trial.key not in saved):
                        # With no environment, so that the next run tries it again.
                        row = replace(trial.row, status=Status.CRASHED, message=_LOST, jobs=1)
                        save(Record(batch.key, trial.key, "", row))


def _pack(file: Path) -> dict[str, bytes]:
    """A plug-in file and the code beside it that it imports, by path from its folder."""
    folder, files, waiting = file.parent, {}, [file]
    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(folder).as_posix()) not in files:
            files[name] = path.read_bytes()
            for module in {name.partition(".")[0] for name in _imports(files[name])} - {"svmbench"}:
                found = [*folder.glob(f"{module}.*"), *(folder / module).rglob("*")]
                waiting += [one for one in found if one.suffix in _CODE]
    return files


def _imports(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # a plug-in that does not parse gets a row saying so
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


class _Host:
    """A Dask worker's side of one sweep."""

    open: dict[str, "_Host"] = {}  # noqa: RUF012  (shared by the whole process)
    opening = threading.Lock()
    timing = threading.Lock()
    """A Dask worker may have many threads, and only one may time anything."""

    def __init__(self, sweep: _Sweep, worker: Any) -> None:
        check_same_code(worker.address, own_code(), sweep.code)  # it may have joined late
        self.undo = ExitStack()
        folder = Path(self.undo.enter_context(TemporaryDirectory(dir=worker.local_directory)))
        moved = {
            name: _unpack(name, files, folder / str(number))
            for number, (name, files) in enumerate(sweep.files.items())
        }
        solvers = (replace(s, name=moved.get(s.name, s.name)) for s in sweep.solvers)
        self.environment = Environment(solvers)
        # Workers that share a host share its cores, and each takes the threads it was given.
        shared_by = max(usable_cores() // worker.state.nthreads, 1)
        self.pool = self.undo.enter_context(WorkerPool(shared_by))
        threading.Thread(target=self._leave_with_client, args=(sweep, worker), daemon=True).start()

    @classmethod
    def of(cls, sweep: _Sweep, worker: Any) -> "_Host":
        with cls.opening:
            if sweep.id not in cls.open:
                cls.open[sweep.id] = cls(sweep, worker)
            return cls.open[sweep.id]

    def _leave_with_client(self, sweep: _Sweep, worker: Any) -> None:
        """End the solvers' processes if the client dies without saying goodbye."""
        # A worker that is shutting down can fail here in any way, and is leaving all the same.
        with suppress(Exception):
            while not self.pool.closed.wait(_CHECK_CLIENT_EVERY_S):
                if not worker.client.run_on_scheduler(_is_connected, sweep.client):
                    break
        _leave(sweep.id)


def _unpack(name: str, files: dict[str, bytes], folder: Path) -> str:
    for relative, content in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_bytes(content)
    return str(folder / Path(name).name)


def _is_connected(client: str, dask_scheduler: Any) -> bool:
    return client in dask_scheduler.clients


def _survey(sweep: _Sweep, dask_worker: Any) -> tuple[dict[str, Any], dict[str, str]]:
    environment = _Host.of(sweep, dask_worker).environment
    return environment.machine, environment.versions


def _still_valid(sweep: _Sweep, saved: set[Any], dask_worker: Any) -> set[Any]:
    return _Host.of(sweep, dask_worker).environment.still_valid(saved)


def _run_batch(sweep: _Sweep, batch: Batch, workers_by_host: dict[str, int]) -> None:
    host = _Host.of(sweep, worker := get_worker())
    jobs = workers_by_host.get(get_address_host(worker.address), 1)
    with closing(Queue(sweep.id, get_client())) as outbox, _Host.timing:
        for record in BatchRunner(host.pool, host.environment, jobs).run(batch):
            outbox.put(json.dumps(record.as_json()))


def _leave(sweep_id: str) -> None:
    with _Host.opening:
        host = _Host.open.pop(sweep_id, None)
    if host:
        host.undo.close()
