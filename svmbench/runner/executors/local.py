"""Running batches on this machine, in one pool of workers or in several side by side."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack

from svmbench.runner.batch import Batch, BatchRunner
from svmbench.runner.fingerprint import Environment
from svmbench.runner.processes.pool import WorkerPool
from svmbench.solvers.reference import SolverRef
from svmbench.store.records import Record


class LocalMachine:
    """Where a sweep runs by default. `Cluster` has the same members."""

    def __init__(self, solvers: Sequence[SolverRef], jobs: int) -> None:
        self._environment = here = Environment(solvers)
        self.jobs, self.machine, self.versions = jobs, here.machine, here.versions
        self.still_valid = here.still_valid

    def run(self, batches: Iterator[Batch], save: Callable[[Record], None]) -> None:
        """Run every batch. The work is in threads, so that Ctrl-C never lands inside ``save``."""
        taking, saving = threading.Lock(), threading.Lock()

        def take() -> Batch | None:
            with taking:
                return next(batches, None)

        def work(pool: WorkerPool) -> None:
            for batch in iter(take, None):
                for record in BatchRunner(pool, self._environment, self.jobs).run(batch):
                    with saving:
                        save(record)

        # The pools close first, which is what stops the threads.
        with ThreadPoolExecutor(self.jobs) as threads, ExitStack() as stack:
            pools = [stack.enter_context(WorkerPool(self.jobs)) for _ in range(self.jobs)]
            running = {threads.submit(work, pool) for pool in pools}
            while running:
                # Without a timeout, Windows would not deliver Ctrl-C.
                done, running = wait(running, 1.0, FIRST_EXCEPTION)
                for future in done:
                    future.result()
