"""Recorded saved runs, a JSON line for each, and the gate's verdicts on them."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from svmbench.gate.baseline import compare_with_retiming
from svmbench.gate.checks import Verdict
from svmbench.gate.comparison import Comparison, Outcome, compare_runs
from svmbench.store import RunInfo, StoredRun, columns

FAULTY_SOLVER = "osqp"
_COLUMNS = [
    *("trial", "solver", "tolerance", "status", "message", "time_s", "peak_memory_mb"),
    *("objective", "primal_objective", "gap", "train_accuracy", "test_accuracy"),
]


@dataclass(frozen=True)
class Recorded:
    """One recorded run.

    Attributes
    ----------
    fault : str
        "none", "slow", "wrong", "crash" or "vanished".
    loaded : bool
        Whether another process was loading the machine.
    base : int or None
        The position of the run that it is compared with.
    states : list
        Its trials and timings as it first finished, and after each timing of its suspects.
    pytest_failed : bool
        pytest-benchmark's verdict on the same pair.
    """

    fault: str
    loaded: bool
    base: int | None
    states: list[dict[str, Any]]
    pytest_failed: bool


def restore(state: dict[str, Any]) -> StoredRun:
    frame = pd.DataFrame(state["trials"], columns=_COLUMNS)
    frame = frame.assign(**{n: v for n, v in asdict(columns.Row()).items() if n not in _COLUMNS})
    frame = frame.astype({name: kind for name, kind in columns.TRIALS.items() if kind})
    timings = pd.DataFrame(state["timings"], columns=["trial", "time_s", "calibration_s"])
    return StoredRun(frame, pd.DataFrame(), timings, RunInfo("study"), Path())


def read_recording(path: Path) -> list[Recorded]:
    return [Recorded(**json.loads(line)) for line in path.read_text(encoding="utf-8").splitlines()]


def judge(runs: list[Recorded]) -> pd.DataFrame:
    """A row for each pair: whether each tool raised the alarm, by today's statistics."""
    return pd.DataFrame(_pairs(runs))


def _pairs(runs: list[Recorded]) -> Iterator[dict[str, Any]]:
    for run in runs:
        if run.base is None:
            continue
        base, new = restore(runs[run.base].states[0]), restore(run.states[0])
        retimed, unrecorded = _replay_retiming(base, new, run.states)
        yield {
            "fault": run.fault,
            "loaded": run.loaded or runs[run.base].loaded,
            "compare": _alarm(compare_runs(base, new), run.fault),
            "baseline": _alarm(retimed, run.fault),
            "pytest": run.pytest_failed,
            "unrecorded": unrecorded,
        }


def _replay_retiming(
    base: StoredRun, new: StoredRun, states: list[dict[str, Any]]
) -> tuple[Comparison, bool]:
    """Also says whether it asked for timings that were never taken, and got old ones instead."""
    given, unrecorded = [new], []

    def time_again(trials: list[str]) -> StoredRun:
        before, after = given[-1], restore(states[min(len(given), len(states) - 1)])
        fresh = pd.concat([before.timings, after.timings]).drop_duplicates(keep=False)
        unrecorded.extend(set(trials) - set(fresh["trial"]))
        given.append(after)
        return after

    return compare_with_retiming(base, new, None, time_again), bool(unrecorded)


def _alarm(comparison: Comparison, fault: str) -> bool:
    """Any exit status but 0 is a false alarm, and a catch has to name the right solver."""
    if fault == "none":
        return comparison.outcome is not Outcome.PASSED
    return any(found.solver == FAULTY_SOLVER for found in comparison.found(Verdict.REGRESSION))
