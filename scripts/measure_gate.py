"""Measures the false alarms and catches of `run --against`, beside pytest-benchmark's.

Each part records the tries that `gate_timings.jsonl` lacks, so it can be interrupted and resumed.
Delete that file to start again. All parts together take hours. `tabulate` writes the table.
"""

import json
import os
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import pandas as pd
from publishing import publish, run_parts, shown

from svmbench.store import open_run
from tests.repositories import Repo

STUDY_DIRECTORY = Path(__file__).resolve().parent / "gate_study"
RECORDING = "gate_timings.jsonl"
TRY_COUNT = 20
ROW_COUNTS = {"2ms": 140, "50ms": 420, "1s": 1120}
# By solver label, its true slowdown and its threshold.
CASES = {"unchanged": (1.0, 1.05), "slower_10": (1.1, 1.05), "slower_5": (1.05, 1.03)}
FOUR_UNCHANGED = {f"unchanged_{index}": CASES["unchanged"] for index in range(4)}

METHOD = """
Each try is one `svmbench run --against HEAD` with default settings, on three quadprog trials: one
unchanged, one that spends 10% more processor time, and one that spends 5% more, at `time=1.03`.
"Four unchanged" has four unchanged trials instead. On the busy machine, a thread for each core
works for 0.1 to 1 s at a time, with rests of up to 0.3 s.

A false alarm is any verdict but a pass on an unchanged trial, so an undecided one counts.
The targets are 1 false alarm in 100, 20 of 20 at 10%, 19 of 20 at 5%, and 60 s for four trials.
A row with fewer than 20 tries is too small a sample to show that its rates meet them.

pytest-benchmark timed the same code on each side with its default rounds, under the same load.
Its verdict is whether the ratio of its medians is past the same threshold, as for
`--benchmark-compare-fail=median:5%`. Its figures are in parentheses.

The raw timings are in `gate_timings.jsonl`, and the tests judge them again.
"""


def run_try(row_count: int, cases: dict[str, tuple[float, float]]) -> dict[str, Any]:
    solvers = [
        {"name": "slowed_solver.py:SlowedSolver", "label": label, "options": {"slowdown": slowdown}}
        for label, (slowdown, _) in cases.items()
    ]
    dataset = {"builtin": "overlapping", "rows": row_count, "features": 20}
    config = {"datasets": [dataset], "C": 10, "solvers": solvers, "tolerance": 1e-3}
    code = (STUDY_DIRECTORY / "slowed_solver.py").read_text(encoding="utf-8")
    with TemporaryDirectory() as directory:
        repo = Repo(Path(directory, "repository"))
        repo.commit("Start", {"ci.yaml": json.dumps(config), "slowed_solver.py": code})
        base_medians = run_pytest_benchmark(repo.root)
        slowed_code = code.replace("IS_SLOWED = False", "IS_SLOWED = True")
        (repo.root / "slowed_solver.py").write_text(slowed_code, encoding="utf-8")
        new_medians = run_pytest_benchmark(repo.root)
        command = [sys.executable, "-m", "svmbench", "run", "ci.yaml", "--against", "HEAD"]
        command += [f"--threshold={label}:time={limit}" for label, (_, limit) in cases.items()]
        command += ["--out", f"{directory}/run", "--format=json"]
        start_time = monotonic()
        result = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
        duration_s = monotonic() - start_time
        if not result.stdout:
            sys.exit(result.stderr)
        paired_timings = open_run(f"{directory}/run").paired
    document = json.loads(result.stdout)
    trials = [
        {
            "slowdown": cases[finding["solver"]][0],
            "threshold": cases[finding["solver"]][1],
            "verdict": finding["verdict"],
            "pytest_ratio": new_medians[finding["solver"]] / base_medians[finding["solver"]],
            "rounds": [
                [[round(time_s, 7) for time_s in pair] for pair in pairs]
                for pairs in paired_timings.rounds[finding["trial"]]
            ],
        }
        for key in ("regressions", "undecided", "unchanged", "improvements")
        for finding in document[key]
        if finding["check"] == "time"
    ]
    if len(trials) != len(cases):
        sys.exit(f"Not every trial was timed:\n{result.stdout}")
    return {"duration_s": round(duration_s, 1), "trials": trials}


def run_pytest_benchmark(directory: Path) -> dict[str, float]:
    """Return the median time of each solver, by label."""
    output_path = directory.parent / "benchmark.json"
    command = [sys.executable, "-B", "-m", "pytest", str(STUDY_DIRECTORY / "plain_benchmarks.py")]
    command += ["-p", "pytest_benchmark.plugin", "-p", "no:cacheprovider"]
    command += ["--import-mode=importlib", f"--benchmark-json={output_path}"]
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(command, cwd=directory, env=variables, check=True, capture_output=True)
    benchmarks = json.loads(output_path.read_bytes())["benchmarks"]
    return {benchmark["param"]: benchmark["stats"]["median"] for benchmark in benchmarks}


def read_tries(output_directory: Path) -> list[dict[str, Any]]:
    path = output_directory / RECORDING
    return list(map(json.loads, path.read_bytes().splitlines())) if path.exists() else []


def record_tries(
    size: str, machine: str, cases: dict[str, tuple[float, float]], output_directory: Path
) -> None:
    condition = f"{size}, {machine}" + ", four unchanged" * (cases is FOUR_UNCHANGED)
    recorded_count = sum(one["condition"] == condition for one in read_tries(output_directory))
    command = [sys.executable, STUDY_DIRECTORY / "load.py", condition]
    with subprocess.Popen(command, stdin=subprocess.PIPE) if machine == "busy" else nullcontext():
        for _ in range(recorded_count, TRY_COUNT):
            record = {"condition": condition} | run_try(ROW_COUNTS[size], cases)
            with (output_directory / RECORDING).open("a", encoding="utf-8") as file:
                print(json.dumps(record, separators=(",", ":")), file=file)
            verdicts = [(one["slowdown"], one["verdict"]) for one in record["trials"]]
            shown(record | {"trials": verdicts})


def summarise_trials(trials: pd.DataFrame) -> dict[str, Any]:
    pytest_failed = trials["pytest_ratio"] > trials["threshold"]
    is_alarm = trials["verdict"].isin(["regression", "undecided"])
    is_caught = trials["verdict"] == "regression"
    row = {"Solve, ms": round(1e3 * trials["rounds"].str[0].str[0].str[0].median(), 1)}
    for title, slowdown, failed in [
        ("False alarms", 1.0, is_alarm),
        ("10% caught", 1.1, is_caught),
        ("5% caught", 1.05, is_caught),
    ]:
        rows = trials["slowdown"] == slowdown
        counts = f"{failed[rows].sum()} of {rows.sum()} ({pytest_failed[rows].sum()})"
        row[title] = counts if rows.any() else "–"
    return row | {"Median seconds": trials["duration_s"].median()}


def tabulate(output_directory: Path) -> None:
    trials = pd.json_normalize(read_tries(output_directory), "trials", ["condition", "duration_s"])
    groups = trials.groupby("condition", sort=False)
    table = pd.DataFrame({"Condition": name} | summarise_trials(group) for name, group in groups)
    publish("gate", "False alarms and catches of the gate", METHOD, table, output_directory)


if __name__ == "__main__":
    parts = {
        f"{size}_{machine}": partial(record_tries, size, machine, CASES)
        for size in ROW_COUNTS
        for machine in ("idle", "busy")
    }
    parts["four_unchanged"] = partial(record_tries, "50ms", "idle", FOUR_UNCHANGED)
    run_parts(parts | {"tabulate": tabulate}, __doc__)
