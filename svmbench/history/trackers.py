"""One run in the JSON that hosted trackers read. They keep the history, a run at a time."""

from typing import Any

from svmbench.presentation.text import format_gap
from svmbench.status import Status
from svmbench.store import StoredRun

# A tracker would take a quick wrong answer for an improvement, so only certified trials have a
# time there. This count is what shows the others.
_UNCERTIFIED = "uncertified trials"


def github_action_benchmark(run: StoredRun) -> list[dict[str, Any]]:
    """The input of github-action-benchmark's ``customSmallerIsBetter`` tool."""
    entries = [
        {
            "name": row["trial"],
            "unit": "ms",
            "value": row["time_s"] * 1e3,
            "range": f"± {(row['slowest'] - row['fastest']) / 2 * 1e3:.3g}",
            "extra": f"gap {format_gap(row['gap'])}\nrepeats {row['repeats']}",
        }
        for row in _certified(run)
    ]
    count = {"value": _uncertified(run), "range": "± 0", "extra": f"of {_planned(run)}"}
    return [*entries, {"name": _UNCERTIFIED, "unit": "trials", **count}]


def bencher(run: StoredRun) -> dict[str, Any]:
    """Bencher Metric Format, version 1: each benchmark is a list of entries."""
    return {name: [{"measures": measures}] for name, measures in bencher_v0(run).items()}


def bencher_v0(run: StoredRun) -> dict[str, Any]:
    """Bencher Metric Format, version 0. Its built-in measure ``latency`` is in nanoseconds."""
    benchmarks = {
        row["trial"]: {
            "latency": {
                "value": row["time_s"] * 1e9,
                "lower_value": row["fastest"] * 1e9,
                "upper_value": row["slowest"] * 1e9,
            },
            "gap": {"value": row["gap"]},
        }
        for row in _certified(run)
    }
    return {**benchmarks, _UNCERTIFIED: {"trials": {"value": _uncertified(run)}}}


def _certified(run: StoredRun) -> list[Any]:
    spread = run.timings.groupby("trial")["time_s"].agg(fastest="min", slowest="max")
    certified = run.frame[run.frame["status"] == Status.CERTIFIED]
    return certified.join(spread, on="trial", how="inner").to_dict("records")


def _uncertified(run: StoredRun) -> int:
    return _planned(run) - int((run.frame["status"] == Status.CERTIFIED).sum())


def _planned(run: StoredRun) -> int:
    """A trial that an interrupted run did not reach is not certified either."""
    return max(len(run.frame), run.info.planned)
