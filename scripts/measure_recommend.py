"""Does ``svmbench recommend DATA`` pick the solver that wins a full race, and extrapolate well?

Needs the public data sets in $SVMBENCH_DATA. Takes up to 13 minutes.
"""

import json
import math
import subprocess
import sys
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import pandas as pd
from publishing import publish, run_parts, shown

from svmbench._util.threads import usable_cores
from svmbench.cli.problem_options import ProblemOptions
from svmbench.config import Limits
from svmbench.config.problem import Problem
from svmbench.formulation import DualQP
from svmbench.recommend.from_data import create_solvers, recommend_for_data
from svmbench.recommend.output import as_json
from svmbench.recommend.requirements import Candidates, Requirements
from svmbench.recommend.samples import Budget
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.task import PosedProblem, Task
from svmbench.runner.trial import Trial, prepare
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import create_solver, solver_class
from svmbench.status import Status

TOLERANCE, REPEATS = 1e-6, 5
NEAR_BEST, NEAR_MEASURED = 1.2, 2.0
CUT_OFF, SHORTEST_CUT_OFF_S = 2.5, 0.1
TOTAL_S, LONGEST_CASE_S = 780, 60


class Case(NamedTuple):
    data: str
    rows: int
    kernel: str
    scale: str = "none"
    C: float = 1.0
    gamma: float | str = "scale"


CASES = (
    Case("svmguide1", 3089, "rbf", "standard"),
    Case("magic", 19020, "linear", "standard"),
    Case("spambase", 4601, "rbf", "standard", C=10),
    Case("a9a", 12000, "linear"),
    Case("a9a", 6000, "rbf", gamma=0.05),
    Case("ijcnn1", 12000, "linear"),
    Case("ijcnn1", 10000, "rbf", C=32, gamma=2),
    Case("reuters_moneyfx", 4000, "linear"),
    Case("magic", 6000, "rbf", "standard", C=10),
    Case("spambase", 4601, "linear", "standard"),
    Case("phishing", 6000, "rbf", C=8, gamma=0.5),
    Case("cod-rna_scale", 20000, "linear"),
)

METHOD = """
This covers {cases} of {planned} problems, at a gap of {tolerance:g},
with {threads} threads and {solvers} solvers.

| Solvers | Pick within {near_best}× of the best | Tenfold extrapolation within {near:g}× |
|---|---|---|
{totals}

- **The pick** is that of the command, in a new process, with `--samples` at `rows`. To keep the
  measurement short, larger data sets are capped at that size. The budget is the default, and
  `took_s` is the command's wall time.
- **The full race** runs every solver on all `rows`, once for both comparisons, and takes the median
  of {repeats} interleaved repeats. A solve is cut off at {cut_off}× the best time so far (for a
  third-party solver, the best third-party time), or at {shortest} s if that is longer.
  `pick_ratio` is the pick's time over the best in this race; it is missing if the pick was cut off.
- **The extrapolation** is for the winner of the full race, from samples of at most a tenth of
  `rows`. `extrapolated_ratio` is its estimate over its time in the full race.

Every timing is in `recommend-raw.json`.
"""


def recommend(out: Path) -> None:
    everyone = list(create_solvers(Candidates()))
    peers = [name for name in everyone if ".native." not in solver_class(name).__module__]
    fields = {"all": everyone, "third-party": peers}
    deadline = monotonic() + TOTAL_S
    rows, raw = [], []
    with WorkerPool() as pool:
        for case in CASES:
            if deadline - monotonic() < LONGEST_CASE_S:
                break
            record = measure(pool, case, fields, deadline)
            if monotonic() > deadline:
                break  # its full race may have been cut short
            raw.append(record)
            rows += [shown(summarise(case, field, record)) for field in fields]
            (out / "recommend-raw.json").write_text(json.dumps(raw, indent=1) + "\n")
    frame = pd.DataFrame(rows)
    method = METHOD.format(
        cases=len(raw),
        planned=len(CASES),
        tolerance=TOLERANCE,
        threads=usable_cores(),
        solvers=len(everyone),
        near_best=NEAR_BEST,
        near=NEAR_MEASURED,
        totals="\n".join(totals(field, own) for field, own in frame.groupby("solvers")),
        repeats=REPEATS,
        cut_off=CUT_OFF,
        shortest=SHORTEST_CUT_OFF_S,
    )
    publish("recommend", "How well recommend chooses", method, frame, out)


def measure(
    pool: WorkerPool, case: Case, fields: dict[str, list[str]], deadline: float
) -> dict[str, Any]:
    options = ProblemOptions(scale=case.scale, kernel=case.kernel, gamma=case.gamma, C=case.C)
    problem = options.problem(f"{case.data}.svm.gz")
    picks = {field: run_command(case, solvers) for field, solvers in fields.items()}
    # The picks go first only so that the cut-off is tight from the start.
    first = [pick["solver"] for pick in picks.values() if pick["solver"]]
    order = list(dict.fromkeys([*first, *fields["all"]]))
    race = full_race(
        pool,
        problem.pose(problem.dataset.split(case.rows)),
        order,
        fields["third-party"],
        deadline,
    )
    best = {field: fastest(race, solvers) for field, solvers in fields.items()}
    carried = {name: extrapolate(problem, case.rows, name) for name in set(best.values()) if name}
    return {"case": case._asdict(), "picks": picks, "race": race, "best": best, "tenfold": carried}


def run_command(case: Case, solvers: list[str]) -> dict[str, Any]:
    flags = {"--samples": case.rows, "--kernel": case.kernel, "--scale": case.scale, "-C": case.C}
    pairs = [*flags.items(), ("--gamma", case.gamma)]
    pairs += [("--solver", name) for name in solvers]
    command = [sys.executable, "-m", "svmbench", "recommend", f"{case.data}.svm.gz", "--json"]
    command += [str(part) for pair in pairs for part in pair]
    began = monotonic()
    finished = subprocess.run(command, capture_output=True, text=True)
    if not finished.stdout:
        sys.exit(finished.stderr)
    return json.loads(finished.stdout) | {"took_s": monotonic() - began}


def full_race(
    pool: WorkerPool, qp: DualQP, order: list[str], peers: list[str], deadline: float
) -> dict[str, dict[str, Any]]:
    problem = PosedProblem(qp)

    def start(name: str, seconds: float) -> Trial:
        task = Task(problem, SolverRef(name), TOLERANCE, usable_cores(), Limits(seconds), REPEATS)
        return Trial(task, pool)

    prepare([start(name, 5) for name in order], pool)
    trials: dict[str, Trial] = {}
    times: dict[str, float] = {}
    for name in order:
        rivals = [time for rival, time in times.items() if rival in peers or name not in peers]
        cut_off = max(CUT_OFF * min(rivals, default=2.0), SHORTEST_CUT_OFF_S)
        trial = trials[name] = start(name, cut_off)
        with pool.until(deadline):
            trial.search()
        if (row := trial.end().row).status is Status.CERTIFIED:
            times[name] = row.time_s
    with pool.until(deadline):
        while repeating := [trials[name] for name in times if not trials[name].finished]:
            for trial in repeating:
                trial.repeat()
    kept = ("status", "message", "setting", "time_s")
    results = {name: trial.end() for name, trial in trials.items()}
    return {
        name: {"times": found.times} | {key: getattr(found.row, key) for key in kept}
        for name, found in results.items()
    }


def certified_time(race: dict[str, dict[str, Any]], name: str | None) -> float:
    return race[name]["time_s"] if name and race[name]["status"] == Status.CERTIFIED else math.nan


def fastest(race: dict[str, dict[str, Any]], solvers: list[str]) -> str | None:
    certified = [name for name in solvers if race[name]["status"] == Status.CERTIFIED]
    return min(certified, key=lambda name: race[name]["time_s"], default=None)


def extrapolate(problem: Problem, rows: int, name: str) -> dict[str, Any]:
    budget = Budget(10, monotonic(), usable_cores())
    field, needs = {name: create_solver(name)}, Requirements(TOLERANCE)
    answer = recommend_for_data(problem, field, needs, budget, samples=rows, largest=rows // 10)
    return next(iter(as_json(answer)["ranking"]), {})


def summarise(case: Case, field: str, record: dict[str, Any]) -> dict[str, Any]:
    pick, best = record["picks"][field], record["best"][field]
    best_s, carried = certified_time(record["race"], best), record["tenfold"].get(best, {})
    low, high = carried.get("time_s_range") or (math.nan, math.nan)
    return {
        "data": case.data,
        "kernel": case.kernel,
        "rows": case.rows,
        "solvers": field,
        "took_s": round(pick["took_s"], 1),
        "pick": pick["solver"],
        "best": best,
        "best_s": best_s,
        "pick_ratio": certified_time(record["race"], pick["solver"]) / best_s,
        "extrapolated_ratio": carried.get("time_s", math.nan) / best_s,
        "in_range": bool(low <= best_s <= high),
    }


def totals(field: str, rows: pd.DataFrame) -> str:
    picked = (rows["pick_ratio"] <= NEAR_BEST).sum()
    carried = rows["extrapolated_ratio"].between(1 / NEAR_MEASURED, NEAR_MEASURED).sum()
    return f"| {field} | {picked} of {len(rows)} | {carried} of {len(rows)} |"


if __name__ == "__main__":
    run_parts([recommend], __doc__)
