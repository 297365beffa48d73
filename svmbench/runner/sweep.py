"""Running a config into a folder, reusing whatever there is still valid."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svmbench._util.threads import usable_cores
from svmbench.config import Config
from svmbench.errors import InputError
from svmbench.runner.batch import TIGHT, Batch
from svmbench.runner.executors.local import LocalMachine
from svmbench.runner.executors.scheduler import require_dask
from svmbench.runner.fingerprint import REFERENCE
from svmbench.runner.plan import Plan, Sample, make_plan, pose
from svmbench.status import Status
from svmbench.store import Row, RunInfo, StoredRun, open_run
from svmbench.store.agreement import can_be_reference
from svmbench.store.machine import current_commit
from svmbench.store.manifest import MANIFEST, read_manifest
from svmbench.store.records import Record, current_records, read_records
from svmbench.store.writing import RunWriter, hold_folder

if TYPE_CHECKING:
    from svmbench.runner.executors.cluster import Cluster


class Progress:
    """What a sweep tells as it goes. This one ignores it all."""

    def notice(self, text: str) -> None:
        pass

    def begin(self, planned: int, reused: int) -> None:
        pass

    def finish_trial(self, row: Row) -> None:
        pass


def run_sweep(
    config: Config,
    folder: Path | str,
    *,
    fresh: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    again: Collection[str] = (),
    plan: Plan | None = None,
) -> StoredRun:
    """Give every planned trial its row in ``folder``.

    If that would drop results of the run that is there, that run is archived first.

    Parameters
    ----------
    fresh : bool
        Set the folder's results aside, and run everything.
    jobs : int
        How many problems to run at once, if the cores allow.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    again : collection of str
        Trials of the folder's run to time again. Its other rows stay as they are.
    plan : Plan, optional
        The config's plan, if the caller has made it already.
    """
    folder, progress = Path(folder), progress or Progress()
    connecting = _executor(config, jobs, scheduler, progress)
    plan = plan or make_plan(config)
    for description in plan.datasets.values():
        progress.notice(description)
    with connecting as executor, hold_folder(folder, fresh=fresh) as writer:
        backlog = _Backlog(plan, writer, progress)
        saved = current_records(folder) if again else backlog.reusable(executor.still_valid)
        reused = backlog.recall(saved)
        if _would_drop_results(folder, plan, set(reused)):
            writer.archive_run()
        if writer.archive:
            progress.notice(f"The earlier results are archived in {writer.archive}.")
        backlog.done -= {trial.key for trial in plan.trials if trial.name in again}
        names = [trial.name for trial in plan.trials]
        info = RunInfo(
            name=config.name,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            commit=current_commit(),
            machine=executor.machine,
            versions=executor.versions,
            config=config.as_json(),
            jobs=executor.jobs,
            planned=len(names),
            datasets=plan.datasets,
            classes=plan.classes,
            weighted=plan.weighted,
            written=config.written,
        )
        writer.begin(info, names, reused)
        progress.begin(len(names), len(backlog.done))
        executor.run(backlog.batches(config), backlog.save)
        return open_run(folder)


def retime(config: Config, folder: Path | str, trial_ids: Collection[str]) -> StoredRun:
    """Run these trials again, replacing their rows. Returns the whole run."""
    return run_sweep(config, folder, again=set(trial_ids))


def _would_drop_results(folder: Path, plan: Plan, reused_ids: set[str]) -> bool:
    """Return whether the run in ``folder`` has results that ``plan`` does not reuse."""
    if not (folder / MANIFEST).exists():
        return False
    manifest, planned_keys = read_manifest(folder), {trial.key for trial in plan.trials}
    rows = {r.key: (r, r.row) for r in current_records(folder, manifest) if r.row}
    is_resuming = len(rows) < len(manifest.trials)

    def is_retried(record: Record, row: Row) -> bool:
        """A record with no environment is never reused, so each resume repeats its trial."""
        is_repeated = record.key in planned_keys and not record.environment
        return is_repeated and (is_resuming or row.status == Status.CRASHED)

    return any(r.id not in reused_ids and not is_retried(r, row) for r, row in rows.values())


def _executor(
    config: Config, jobs: int, scheduler: str | None, progress: Progress
) -> AbstractContextManager["LocalMachine | Cluster"]:
    if not (isinstance(jobs, int) and jobs >= 1):
        raise InputError(f"jobs must be a whole number from 1 up, not {jobs!r}.")
    if scheduler is None:
        most = max(usable_cores() // max(config.threads), 1)
        if jobs > most:
            progress.notice(f"Using --jobs {most}, not {jobs}: more would share cores.")
        return nullcontext(LocalMachine(config.solvers, min(jobs, most)))
    if jobs > 1:
        raise InputError("Give --jobs or --scheduler, not both: each Dask worker is one job.")
    require_dask()
    from svmbench.runner.executors.cluster import connect

    return connect(scheduler, config.solvers, progress.notice)


class _Backlog:
    """What is done, and what follows from it for the trials that are left."""

    def __init__(self, plan: Plan, writer: RunWriter, progress: Progress) -> None:
        self.done: set[str] = set()
        self._plan, self._writer, self._progress = plan, writer, progress
        self._trials = {trial.key: trial for trial in plan.trials}
        self._labels = {problem.key: REFERENCE for problem in plan.problems}
        self._labels |= {trial.key: trial.row.solver for trial in plan.trials}
        self._referenced: set[str] = set()
        self._timed_out: dict[str, int] = {}

    def reusable(self, still_valid: Callable[[set[Any]], set[Any]]) -> Iterator[Record]:
        """The saved records whose solver would run the same code on the same machine now."""
        records, labels = partial(read_records, self._writer.folder), self._labels
        same = still_valid({(labels[r.key], r.environment) for r in records() if r.key in labels})
        return (r for r in records() if (labels.get(r.key), r.environment) in same)

    def recall(self, records: Iterator[Record]) -> list[str]:
        """Take in earlier records, and return the ids of those that count."""
        ids = {}
        for record in (record for record in records if record.key in self._labels):
            ids[record.key] = record.id
            self._note(record)
        return list(ids.values())

    def save(self, record: Record) -> None:
        self._writer.save(record)
        if record.row and record.key not in self.done:
            self._progress.finish_trial(record.row)
        self._note(record)

    def batches(self, config: Config) -> Iterator[Batch]:
        """The work that is left. Each batch is made when it is due, from what is known by then."""
        read = lru_cache(1)(Sample.read)
        for problem in self._plan.problems:
            if not (trials := tuple(t for t in problem.trials if t.key not in self.done)):
                continue
            rows = problem.row.n_samples
            sizes = {trial.key: self._timed_out.get(trial.series, rows) for trial in trials}
            yield Batch(
                key=problem.key,
                problem=problem.posed or pose(read(problem.sample), problem.settings),
                trials=trials,
                hopeless={key: size for key, size in sizes.items() if size < rows},
                limits=config.limits,
                repeats=config.repeats,
                needs_reference=problem.key not in self._referenced,
                traced=config.trace,
            )

    def _note(self, record: Record) -> None:
        answer = record.outline
        if not record.row or (answer and can_be_reference(answer) and answer["error"] <= TIGHT):
            self._referenced.add(record.problem)
        if not record.row:
            return
        self.done.add(record.key)
        if record.row.status == Status.TIMEOUT:
            series, rows = self._trials[record.key].series, record.row.n_samples
            self._timed_out[series] = min(self._timed_out.get(series, rows), rows)
