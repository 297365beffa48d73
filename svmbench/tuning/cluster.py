"""Runs a search's tasks on Dask workers, which need svmbench but none of the user's files."""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from svmbench.errors import InputError
from svmbench.runner.executors.scheduler import checked_client
from svmbench.tuning.folds import Fold
from svmbench.tuning.search import Runner
from svmbench.tuning.tasks import FoldTask, Outcome, largest_first, run_task


@contextmanager
def cluster_runner(address: str, notice: Callable[[str], None]) -> Iterator[Runner]:
    with checked_client(address, notice) as client:
        yield partial(_run_on, client)


def _run_on(client: Any, tasks: list[FoldTask]) -> Generator[list[Outcome], None, None]:
    from distributed import as_completed

    # A fold is a task's result, so that the scheduler can make it again if its worker is lost.
    sources = {id(task.fold): task.fold for task in tasks}
    with warnings.catch_warnings(action="ignore"):  # that a fold is large
        folds = {key: client.submit(_given, fold(), pure=False) for key, fold in sources.items()}
    running = {}
    for place, task in enumerate(largest_first(tasks)):
        sent = _Sent(replace(task, fold=_given))  # type: ignore[arg-type]
        running[client.submit(sent.run, folds[id(task.fold)], priority=-place, pure=False)] = task
    for future in as_completed(running, loop=client.loop):
        try:
            outcomes = future.result()
        except Exception as error:  # its workers died, or the cluster was lost
            task = running[future]
            lost = InputError(f"The Dask cluster failed to run it ({type(error).__name__}).")
            outcomes = [Outcome(number, task.split, lost) for number in task.settings]
        yield outcomes


def _given(fold: Fold) -> Fold:
    return fold


class _Sent:
    """Keeps Dask from looking for futures inside a task."""

    def __init__(self, task: FoldTask) -> None:
        self._task = task

    def run(self, fold: Fold) -> list[Outcome]:
        from distributed import get_worker

        share = 1 / get_worker().state.nthreads
        return run_task(replace(self._task, fold=lambda: fold), 1, share)
