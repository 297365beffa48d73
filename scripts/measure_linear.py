"""Linear `svmbench.SVC` against exact peers and LIBLINEAR."""

import tracemalloc
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fitting import THREADS, TIMING, Case, suite
from publishing import publish, run_parts, shown
from sklearn.svm import LinearSVC
from timing import geometric_mean, seconds

from svmbench.config import Limits
from svmbench.formulation.matrices import to_dense
from svmbench.runner.processes.pool import WorkerPool
from svmbench.runner.task import PosedProblem, Task
from svmbench.runner.trial import Trial, run_trial
from svmbench.solvers.reference import SolverRef
from svmbench.status import Status

EXACT_PEERS = ("piqp", "sklearnex", "clarabel", "cvxopt", "sklearn")
_EXCESS = 0.01
PEER_METHOD = """
A peer's time is that of its loosest setting that certifies, measured as `svmbench run` does, with
no estimator around it. A peer is cut off at 1.5 times the best so far, or at 20 s.
"""

cases = cache(partial(suite, "linear"))


def fastest_peer(
    pool: WorkerPool, case: Case, gap: float, names: tuple[str, ...]
) -> tuple[str, float]:
    best = "none", 20.0
    for name in names:
        limits = Limits(time=1.5 * best[1] + 0.05, memory=None)
        task = Task(PosedProblem(case.qp), SolverRef(name), gap, THREADS, limits, 3)
        row = run_trial(Trial(task, pool), pool).row
        if row.status is Status.CERTIFIED and row.time_s < best[1]:
            best = name, row.time_s
    return best


def duels(names: list[str], solver: str, gap: float, peers: tuple[str, ...]) -> pd.DataFrame:
    rows = []
    with WorkerPool() as pool:
        for case in map(cases().get, names):
            peer, peer_time = fastest_peer(pool, case, gap, peers)
            time, model = case.ours(gap, solver=solver)
            row = {"problem": case.name, "peer": peer, "peer_s": peer_time, "svmbench_s": time}
            rows.append(row | {"speed_up": peer_time / time, "svmbench_gap": case.gap_of(model)})
            assert rows[-1]["svmbench_gap"] <= gap
            shown(rows[-1])
    return pd.DataFrame(rows)


def headline(frame: pd.DataFrame) -> str:
    mean, least = geometric_mean(frame.speed_up), frame.speed_up.min()
    return f"**Speed-up: {mean:.1f}× in geometric mean, {least:.1f}× at least.**\n\n"


def exact(out: Path) -> None:
    frame = duels(list(cases()), "auto", 1e-6, EXACT_PEERS)
    method = (
        f"`auto` on `configs/linear.yaml` to 1e-6, against the best of {', '.join(EXACT_PEERS)}."
    )
    publish("linear", "Linear suite", headline(frame) + method + PEER_METHOD + TIMING, frame, out)


def lowrank(out: Path) -> None:
    frame = duels(["a9a", "ijcnn1", "magic", "spambase"], "lowrank", 1e-8, ("piqp",))
    method = headline(frame) + "`lowrank` to 1e-8, against PIQP on the factored form."
    publish("linear_lowrank", "Interior-point methods", method + PEER_METHOD + TIMING, frame, out)


def liblinear(out: Path) -> None:
    rows = []
    for case in cases().values():
        optimum = primal_objective(case, case.ours(1e-8)[1])
        tried = []
        for tol, scaling in product((0.1, 0.01), (1, 10)):
            peer = LinearSVC(loss="hinge", tol=tol, intercept_scaling=scaling, random_state=0)
            time = min(seconds(partial(peer.fit, X, case.y), 0.3) for _, X in case.layouts())
            tried.append((primal_objective(case, peer) / optimum - 1, time))
            if tried[-1][0] <= _EXCESS:
                break
        # It is timed at its quickest setting that is near enough, or else at its most accurate.
        excess, peer_time = min(tried, key=lambda run: (max(run[0], _EXCESS), run[1]))
        time, model = case.ours(min(excess / (1 + excess), 0.5))
        row = {"problem": case.name, "liblinear_s": peer_time, "svmbench_s": time}
        row |= {"speed_up": peer_time / time, "liblinear_excess": excess}
        rows.append(row | {"svmbench_excess": primal_objective(case, model) / optimum - 1})
        assert rows[-1]["svmbench_excess"] <= excess, rows[-1]
    method = f"""`auto` against `LinearSVC(loss="hinge")` in its faster input form, at equal
objective. An excess is how far a model's primal objective is above the optimum. LIBLINEAR tries
`tol` 0.1 and 0.01 and `intercept_scaling` 1 and 10 until its excess is within {_EXCESS:g}, and else
keeps its most accurate run. `auto` then has to prove a gap that is no larger than that excess.
The mean leaves out a problem that LIBLINEAR did not solve to within {_EXCESS:g}."""
    frame = pd.DataFrame(rows)
    solved = frame[frame.liblinear_excess <= _EXCESS]
    publish("linear_liblinear", "LIBLINEAR", headline(solved) + method + TIMING, frame, out)


def primal_objective(case: Case, model: Any) -> float:
    w = np.ravel(to_dense(model.coef_))
    return w @ w / 2 + np.maximum(1 - case.y * model.decision_function(case.X), 0).sum()


def growth(out: Path) -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(1_000_000, 50))
    y = np.sign(X @ random.normal(size=50) / 7 + 0.5 * random.normal(size=len(X)))
    rows = []
    for size in (100_000, 1_000_000):
        case = Case("", X[:size], y[:size], {"kernel": "linear"})
        time, model = min((case.ours(1e-6) for _ in range(3)), key=lambda fit: fit[0])
        tracemalloc.start()
        model.fit(case.X, case.y)
        added = tracemalloc.get_traced_memory()[1] / case.X.nbytes
        tracemalloc.stop()
        rows.append(
            {"rows": size, "time_s": time, "gap": case.gap_of(model), "memory_added": added}
        )
    ratio = rows[1]["time_s"] / rows[0]["time_s"]
    method = f"""**Ten times the rows take {ratio:.1f} times as long.**

`auto` to 1e-6 on 50 Gaussian features with noisy labels. `memory_added` is the peak of a fit's own
allocations, as a multiple of the data's size."""
    publish("linear_growth", "A million rows", method + TIMING, pd.DataFrame(rows), out)


if __name__ == "__main__":
    run_parts([exact, lowrank, liblinear, growth], __doc__)
