"""Paired timing: two versions of a solver take turns, so that the machine treats both alike.

A *round* starts a new process for each version, and alternates their solves in the order A B B A.
A process's memory layout can move its times by a few percent, so only new processes give
independent samples. Rounds go on until the caller has enough, or the budget ends.
"""

import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple

from svmbench._util.watchdog import Interpreter
from svmbench.runner.faults import Fault
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.processes.solver import SolverProcess
from svmbench.runner.task import PosedProblem, Task, as_numbers
from svmbench.status import Status
from svmbench.store.paired import Round

BASE, NEW = 0, 1

_ROUND_S, _MAX_PAIR_COUNT = 1.0, 30
"""A trial's solves in one round take about this long, with an even number of pairs up to this."""
_MAX_TIGHTENING_COUNT = 6
_CHANCE_SETTING_RATIO = 10
"""The tolerance search of a randomised solver can end this far apart in two runs."""


class TimedTrial(NamedTuple):
    """A certified trial in one version: ``task_path`` holds its pickled `Task`."""

    task_path: Path
    setting: float | None
    process_key: tuple[str, int]


class Version(NamedTuple):
    """One side of the measurement: how to start its processes, and its trials by name."""

    interpreter: Interpreter
    trials: Mapping[str, TimedTrial]


@dataclass(eq=False)
class PairedTrial:
    """A trial's samples so far. ``failure`` has the side that failed, with the cause."""

    settings: list[float | None]
    rounds: list[Round] = field(default_factory=list)
    failure: tuple[int, Fault] | None = None
    certified_digests: tuple[set[bytes], set[bytes]] = field(default_factory=lambda: (set(), set()))
    tightening_count: int = 0


class _SettingsChanged(Exception):
    """The samples so far were taken at other settings."""


def measure_pairs(
    versions: Sequence[Version],
    names: Sequence[str],
    pool: WorkerPool,
    is_finished: Callable[[str, list[Round]], bool],
    report_progress: Callable[[int, int], None],
) -> dict[str, PairedTrial]:
    """Sample each trial in ``names`` until it fails or ``is_finished(name, rounds)``.

    ``versions`` are the base and the new one. ``report_progress`` gets the number of each round
    and its count of trials.
    """
    trials = {name: PairedTrial([one.trials[name].setting for one in versions]) for name in names}
    for round_index in count():
        groups = defaultdict(list)
        for name, trial in trials.items():
            if not (trial.failure or is_finished(name, trial.rounds)):
                groups[versions[NEW].trials[name].process_key].append(name)
        if not groups:
            break
        report_progress(round_index + 1, sum(map(len, groups.values())))
        for (_, thread_count), group in groups.items():
            processes = [SolverProcess(pool, thread_count, one.interpreter) for one in versions]
            try:
                for name in group:
                    tasks = [
                        _load_task(one.trials[name].task_path, pool.memory) for one in versions
                    ]
                    _RoundRunner(trials[name], tasks, processes, pool).run(round_index % 2)
            finally:
                for process in processes:
                    pool.remove(process)
    return trials


def save_task(task: Task, problem_path: Path, task_path: Path) -> None:
    """Pickle a task, and its problem unless another of its tasks already has."""
    if not problem_path.exists():
        problem_path.write_bytes(pickle.dumps(task.problem.fresh()))
    task_path.write_bytes(pickle.dumps((problem_path, vars(task) | {"problem": None})))


def _load_task(path: Path, default_memory_limit: int) -> Task:
    problem_path, fields = pickle.loads(path.read_bytes())
    limits = replace(fields["limits"], memory=fields["limits"].memory or default_memory_limit)
    return Task(**fields | {"problem": _load_problem(problem_path), "limits": limits})


@lru_cache(2)
def _load_problem(path: Path) -> PosedProblem:
    return pickle.loads(path.read_bytes())


@dataclass(frozen=True, eq=False)
class _RoundRunner:
    """One round of one trial. Every answer has to certify."""

    trial: PairedTrial
    tasks: list[Task]
    processes: list[SolverProcess]
    pool: WorkerPool

    def run(self, first_side: int) -> None:
        trial, total_time_s = self.trial, 0.0
        pairs: Round = []
        try:
            warm_ups = [partial(self._run_step, side, self._warm_up) for side in (BASE, NEW)]
            self.pool.side_by_side(warm_ups, max(self.pool.cores // self.tasks[NEW].threads, 1))
            while len(pairs) % 2 or (total_time_s < _ROUND_S and len(pairs) < _MAX_PAIR_COUNT):
                first = (first_side + len(pairs)) % 2
                times = {
                    side: self._run_step(side, self._time_solve) for side in (first, 1 - first)
                }
                if trial.failure:
                    return
                pairs.append((times[BASE], times[NEW]))
                total_time_s += sum(pairs[-1])
            trial.rounds.append(pairs)
        except _SettingsChanged:
            trial.rounds.clear()
        finally:
            for process in self.processes:
                process.end_trial()

    def _run_step(self, side: int, step: Callable[[int], float]) -> float:
        """Run a step unless the trial has failed, and record a fault as its failure."""
        try:
            return math.nan if self.trial.failure else step(side)
        except Fault as fault:
            self.trial.failure = side, fault
            return math.nan

    def _warm_up(self, side: int) -> float:
        self.processes[side].warm_up(self.tasks[side], self.trial.settings[side])
        return 0.0

    def _time_solve(self, side: int) -> float:
        trial, task = self.trial, self.tasks[side]
        solve = self.processes[side].solve(task, trial.settings[side], gauged=False)
        digest, digests = (
            sha256(as_numbers(solve.alpha).tobytes()).digest(),
            trial.certified_digests[side],
        )
        if digest not in digests:
            verdict = self.pool.certifier.assess(task.problem, solve.alpha, task.gap)
            if verdict.error > task.gap:
                self._tighten_settings(verdict.shortfall)
            digests.add(digest)
            if len(digests) > 1:
                self._equalise_settings()
        return solve.costs.time_s

    def _tighten_settings(self, shortfall: str) -> None:
        """A randomised solver's setting may have certified by chance. Both sides pay alike."""
        trial = self.trial
        if None in trial.settings or trial.tightening_count == _MAX_TIGHTENING_COUNT:
            raise Fault(Status.INACCURATE, shortfall)
        trial.settings = [setting and setting / 2 for setting in trial.settings]
        trial.tightening_count += 1
        raise _SettingsChanged

    def _equalise_settings(self) -> None:
        """A randomised solver's two settings may differ by chance, which would bias every pair."""
        tighter, looser = sorted(setting or 0.0 for setting in self.trial.settings)
        if tighter < looser <= _CHANCE_SETTING_RATIO * tighter:
            self.trial.settings = [tighter, tighter]
            raise _SettingsChanged
