from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmbench.store import RunInfo, StoredRun, columns

ROW = {
    **asdict(columns.Row()),
    "tolerance": 1e-6,
    "status": "certified",
    "peak_memory_mb": 100.0,
    "objective": -50.0,
    "primal_objective": 50.00001,
    "gap": 2e-7,
    "train_accuracy": 0.98,
    "test_accuracy": 0.95,
}
NUMBERS = {name: kind for name, kind in columns.TRIALS.items() if kind == "float64"}
MACHINE = {"cpu": "Example 9000", "cores": 2, "system": "Linux x86_64"}


@pytest.fixture
def make_run():
    """Builds runs of solvers a, b and c, with seeded one-sided noise. Trials are named "p0 a"."""
    serial = count()

    def make(
        *,
        problems=2,
        solvers="abc",
        seconds=0.03,
        repeats=5,
        slow=None,
        machine_factor=1.0,
        calibration_factor=None,
        bursts=0.0,
        edit=None,
        **info,
    ):
        number = next(serial)
        random = np.random.default_rng(number)

        def noise():
            burst = (random.random(repeats) < bursts) * random.uniform(0.3, 1, repeats)
            return 1 + random.exponential(0.02, repeats) + burst

        rows, timings = [], []
        for problem in range(problems):
            for solver in solvers:
                trial = f"p{problem} {solver}"
                factor = (slow or {}).get(trial) or (slow or {}).get(solver, 1)
                times = seconds * factor * machine_factor * random.lognormal(0, 0.01) * noise()
                calibrations = 0.015 * (calibration_factor or machine_factor) * noise()
                timings += [
                    {"trial": trial, "time_s": time_s, "calibration_s": calibration_s}
                    for time_s, calibration_s in zip(times, calibrations, strict=True)
                ]
                row = {"trial": trial, "solver": solver, "repeats": repeats}
                changes = (edit or {}).get(trial, {})
                rows.append({**ROW, **row, "time_s": np.median(times), **changes})
        usual = {"created": f"2026-01-01T00:00:{number:02}", "machine": MACHINE}
        return StoredRun(
            pd.DataFrame(rows, columns=list(columns.TRIALS)).astype(NUMBERS),
            pd.DataFrame(columns=list(columns.STEPS)),
            pd.DataFrame(timings, columns=list(columns.TIMINGS)),
            RunInfo("ci", **{**usual, **info}),
            Path(f"run{number}"),
        )

    return make
