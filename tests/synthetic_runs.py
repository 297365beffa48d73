"""Runs with invented figures, for testing and timing the reports without solving anything."""

from dataclasses import asdict, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmbench.store import RunInfo, StoredRun, columns

# Seconds for 1,000 rows, and the exponent of their growth.
_SPEEDS = {
    "smo": (0.004, 1.4),
    "auto": (0.004, 1.4),
    "sklearn": (0.012, 1.8),
    "piqp": (0.2, 2.5),
    "cvxopt": (0.5, 2.6),
    "quadprog": (1.5, 2.9),
    "osqp": (0.9, 2.4),
    "cvxpy": (2.0, 2.5),
}
_DATASETS = ("breast_cancer", "digits", *(f"generated_{number}" for number in range(1000)))


def trial(solver: str, problem: str, time_s: float | None = None, **values: Any) -> dict[str, Any]:
    """A row of results. It is certified, at 1e-6 with one thread, unless ``values`` differ."""
    row = asdict(columns.Row())
    row |= {"solver": solver, "solver_name": solver, "problem": problem, "dataset": problem}
    row |= {"time_s": time_s, "status": "certified", "kernel": "rbf", "n_samples": 100}
    row |= {"tolerance": 1e-6, "threads": 1, "time_limit_s": 60.0, **values}
    return row | {"trial": f"{problem} {solver} {row['tolerance']} {row['threads']}"}


def stored_run(rows: list[dict[str, Any]], folder: Path, **info: Any) -> StoredRun:
    """A run of these rows. Each timed one has three search steps and five steady repeats."""
    timed = [row for row in rows if row["time_s"]]
    steps = [
        (row["trial"], 1e-6 * 10**k, row["time_s"] * 0.85**k, gap * 14**k, gap * 14**k, k < 1)
        for row, k in product(timed, (-1, 0, 1))
        if (gap := row["gap"])
    ]
    timings = [
        {"trial": row["trial"], "time_s": row["time_s"] * factor, "calibration_s": 0.01}
        for row, factor in product(timed, (0.98, 0.99, 1, 1.01, 1.02))
    ]
    tables = [
        pd.DataFrame(records, columns=list(kinds)).astype({n: k for n, k in kinds.items() if k})
        for records, kinds in (
            (rows, columns.TRIALS),
            (steps, columns.STEPS),
            (timings, columns.TIMINGS),
        )
    ]
    return StoredRun(
        *tables, RunInfo(**{"name": "synthetic", "planned": len(rows), **info}), folder
    )


def sweep_rows(problems: int, solvers: int = len(_SPEEDS)) -> list[dict[str, Any]]:
    """A seeded sweep over data sets, kernels and sizes, in which the slower solvers can fail."""
    random = np.random.default_rng(0)
    plan = product(_DATASETS, ("linear", "rbf"), (200, 600, 2000))
    rows = []
    for (dataset, kernel, n), (solver, (scale, exponent)) in product(
        islice(plan, problems), islice(_SPEEDS.items(), solvers)
    ):
        time_s = scale * (n / 1000) ** exponent * random.lognormal(0, 0.1)
        outcome = _answer(random, time_s, n)
        if time_s > 11.5:
            outcome = {"status": "timeout", "message": "It did not finish within 11.5 s."}
        elif solver == "osqp" and kernel == "linear" and n > 1000:
            outcome["gap"] = 10 ** random.uniform(-5, -2)
            message = f"The gap is {outcome['gap']:.1e}, above the tolerance of 1e-06."
            outcome |= {"status": "inaccurate", "message": message}
        name = f"{dataset}, n={n}, {kernel}, C=1"
        described = {"dataset": dataset, "kernel": kernel, "n_samples": n, "time_limit_s": 11.5}
        rows.append(trial(solver, name, **described, **outcome))
    return rows


def _answer(random: np.random.Generator, time_s: float, n: int) -> dict[str, Any]:
    gap, *residuals = 10 ** random.uniform([-8, -9, -17, -9], [-6, -4, -9, -4])
    names = ("primal_infeasibility", "dual_infeasibility", "complementarity")
    return {
        "time_s": time_s,
        "gap": gap,
        **dict(zip(names, residuals, strict=True)),
        "peak_memory_mb": 40 * time_s**0.7,
        "iterations": random.integers(10, 5000),
        "n_support": n // 7,
        "sv_jaccard": min(random.uniform(0.9, 1.2), 1),
        "sv_conflicts": 0,
        "prediction_agreement": min(random.uniform(0.99, 1.1), 1),
        "test_accuracy": 0.97 - 10 / n,
        "claimed_success": True,
        "solver_status": "solved",
    }


def with_traces(run: StoredRun) -> StoredRun:
    """Each timed trial's gap falls from 1 in 300 steps, while its score rises."""
    rows = [
        (row.trial, row.solver, row.time_s * share, step, row.gap**share, 0.97 - 0.4 * 1e-4**share)
        for row in run.frame.dropna(subset=["time_s", "gap"]).itertuples()
        for step, share in enumerate(np.linspace(0.01, 1, 300))
    ]
    return replace(run, traces=pd.DataFrame(rows, columns=list(columns.TRACES)))


def rows_of(**outcomes):
    """For each solver, a time or a status on each of the problems p0, p1 and so on."""
    return [
        trial(solver, f"p{i}", status=outcome)
        if isinstance(outcome, str)
        else trial(solver, f"p{i}", outcome)
        for solver, own in outcomes.items()
        for i, outcome in enumerate(own)
    ]
