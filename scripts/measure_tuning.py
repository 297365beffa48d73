"""`svmbench.GridSearchCV` against its peers'. Name data sets to run only those.

Each set's row is kept in tuning.csv as it ends, and replaces any earlier row for that set.
"""

import math
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import sklearn.svm
import sklearnex.svm
from fitting import THREADS, Case
from publishing import publish, run_parts, shown, with_earlier_rows
from sklearn import model_selection
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import scale
from timing import geometric_mean

import svmbench
from svmbench.solvers.adapters.sklearnex import without_empty_rows

FOLDS, PENALTIES, GAMMA_FACTORS = 5, 2.0 ** np.arange(-3, 12, 2), 4.0 ** np.arange(-3, 3)
ROWS = {
    "svmguide1": None,
    "splice": None,
    "spambase": 3000,
    "magic": 4000,
    "mnist_5k": 2500,
    "pendigits": 4000,
    "optdigits": 3000,
    "housing": None,
    "abalone": 2000,
    "cod-rna_scale": 20_000,
}
REGRESSIONS, PIXELS = ("housing", "abalone"), ("mnist_5k", "optdigits")
CACHE_MB, WARM_UP_ROWS = 2000, 1500
MOST_PRECOMPUTED_ROWS = MOST_ROWS_FOR_ALL_FOLDS = 10_000
PRECOMPUTED, NEAR, NEAR_IF_PRECOMPUTED = "sklearn precomputed", 1.3, 2
# Stopping a peer kills its workers, and new ones take about this long to start.
RESTART_S = 2

METHOD = f"""
The grid is 8 values of C (2⁻³ to 2¹¹) × 6 of γ (`scale` × 4⁻³ to 4²) × {FOLDS} shuffled folds, with
no refit, on {THREADS} cores. Features are standardised, except pixels, which are divided by their
largest value. A regression's target is standardised, and ε is 0.1.

Every search has its default tolerance and {CACHE_MB:,} MB of cache in all. The peers are
scikit-learn's `GridSearchCV` with `n_jobs={THREADS}` over its own estimator and over
scikit-learn-intelex's (dense and CSR, in float32 and float64), and over a precomputed kernel whose
time counts, with one distance matrix for all γ. Each first runs tiny fits untimed, which start
its workers, and takes the largest C first, which keeps them both busy. svmbench first
searches a sample untimed, which compiles its code.

The peers first try a sixth of the grid. Those within {NEAR}× of the fastest then run all of it, as
does the precomputed kernel if it is within {NEAR_IF_PRECOMPUTED}×, since its set-up weighs more in
a small grid. A peer is stopped once it can no longer qualify or win.

**Above {MOST_ROWS_FOR_ALL_FOLDS:,} rows, the peer's time is an estimate.** The peers run the grid
on the first fold only (48 fits on {THREADS} workers), and that time is multiplied by {FOLDS}.
svmbench runs every fold, and the scores are compared on the first.

`score_difference` is the largest difference from the fastest peer in any setting's mean score, and
`gap` the worst of our fits.
"""


def read(name: str) -> Case:
    X, y = load_svmlight_file(Path(os.environ["SVMBENCH_DATA"]) / f"{name}.svm.gz")
    rows = np.random.default_rng(0).permutation(y.size)[: ROWS[name]]
    X, y = X[rows].toarray(), y[rows]
    X = X / np.abs(X).max() if name in PIXELS else scale(X)
    return Case(name, X, scale(y) if name in REGRESSIONS else y, {})


def searched(kind: Any, estimator: Any, X: Any, case: Case, cv: Any, **grid: Any) -> Any:
    search = kind(estimator, grid, cv=cv, n_jobs=THREADS, refit=False, error_score="raise")
    return search.fit(X, case.y)


def peer_scores(estimator: Any, X: Any, case: Case, cv: Any, C: Any, gamma: Any) -> np.ndarray:
    """Mean scores, with a row for each C and a column for each γ."""

    def scores(X: Any, **grid: Any) -> np.ndarray:
        search = searched(model_selection.GridSearchCV, estimator, X, case, cv, C=C[::-1], **grid)
        return search.cv_results_["mean_test_score"].reshape(len(C), -1)[::-1]

    if estimator.kernel != "precomputed":
        return scores(X, gamma=gamma)
    distances = euclidean_distances(X, squared=True)
    return np.hstack([scores(np.exp(-one * distances)) for one in gamma])


def peers(case: Case, kind: str) -> Iterator[tuple[str, Any]]:
    """Each one's name, and a function from folds, C and γ to its scores."""
    plain = partial(getattr(sklearn.svm, kind), cache_size=CACHE_MB / THREADS)
    intel = getattr(sklearnex.svm, kind)(cache_size=CACHE_MB / THREADS, n_jobs=1)
    # Those that are usually fast go first, so that the slow ones are stopped early.
    for layout, X in list(case.layouts())[::-1]:
        filled = without_empty_rows(X) if layout == "CSR" else X
        for dtype in ("float32", "float64"):
            name = f"intelex {layout} {dtype}"
            yield name, partial(peer_scores, intel, filled.astype(dtype), case)
        yield f"sklearn {layout}", partial(peer_scores, plain(), X, case)
    if case.y.size <= MOST_PRECOMPUTED_ROWS:
        yield PRECOMPUTED, partial(peer_scores, plain(kernel="precomputed"), case.X, case)


def timed(call: Any, limit: float = math.inf) -> tuple[float, Any]:
    """The seconds and the result of a call, or infinity if it was stopped at ``limit``."""

    def stop(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    with suppress(TimeoutError):
        signal.setitimer(signal.ITIMER_REAL, limit if math.isfinite(limit) else 0)
        start = perf_counter()
        result = call()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return perf_counter() - start, result
    return math.inf, None


def race(
    entrants: dict[str, Any], near: dict[str, float], cv: Any, C: Any, gamma: Any
) -> dict[str, tuple[float, Any]]:
    """The time and scores of the peers within their ``near`` times the best, fastest first."""
    found, best = {}, math.inf
    tiny = [(train[:200], test[:50]) for train, test in cv]
    for name, call in entrants.items():
        call(tiny, PENALTIES[:4], gamma[:1])
        found[name] = timed(partial(call, cv, C, gamma), near[name] * best + RESTART_S)
        best = min(best, found[name][0])
        shown({"peer": name, "fits": len(cv) * len(C) * len(gamma), "time_s": found[name][0]})
    ranked = sorted(found, key=lambda name: found[name][0])
    return {name: found[name] for name in ranked if found[name][0] <= near[name] * best}


def measure(name: str, out: Path) -> None:
    case, kind = read(name), "SVR" if name in REGRESSIONS else "SVC"
    gammas = GAMMA_FACTORS / (case.X.shape[1] * case.X.var())
    splitter = model_selection.KFold if kind == "SVR" else model_selection.StratifiedKFold
    cv = splitter(FOLDS, shuffle=True, random_state=0)
    peer_folds = FOLDS if case.y.size <= MOST_ROWS_FOR_ALL_FOLDS else 1
    splits = list(cv.split(case.X, case.y))[:peer_folds]
    estimator = getattr(svmbench, kind)(cache_size=CACHE_MB)
    ours = partial(searched, svmbench.GridSearchCV, estimator, case.X, case, cv)
    entrants = dict(peers(case, kind))
    near = dict.fromkeys(entrants, NEAR) | {PRECOMPUTED: NEAR_IF_PRECOMPUTED}
    with warnings.catch_warnings(action="ignore"):
        sample = case.changed("to warm up", WARM_UP_ROWS)
        searched(svmbench.GridSearchCV, estimator, sample.X, sample, cv, C=PENALTIES, gamma=gammas)
        ours(C=PENALTIES[:2], gamma=gammas[3:4])
        our_s, search = timed(partial(ours, C=PENALTIES, gamma=gammas))
        shown({"dataset": name, "svmbench_s": our_s})
        trial = race(entrants, near, splits, PENALTIES[1::2], gammas[1::3])
        finalists = {peer: entrants[peer] for peer in trial}
        final = race(finalists, dict.fromkeys(finalists, 1), splits, PENALTIES, gammas)
    fastest, (time, scores) = next(iter(final.items()))
    peer_s = time * FOLDS / peer_folds
    own = np.mean([search.cv_results_[f"split{k}_test_score"] for k in range(peer_folds)], axis=0)
    row = {
        "dataset": name,
        "rows": case.y.size,
        "svmbench_s": round(our_s, 3),
        "fastest_peer": fastest,
        "peer_s": round(peer_s, 3),
        "peer_timed_on": "every fold" if peer_folds == FOLDS else f"one fold, × {FOLDS}",
        "speedup": round(peer_s / our_s, 2),
        "best_score": round(search.best_score_, 4),
        "score_difference": round(np.abs(own - scores.ravel()).max(), 4),
        "gap": float(f"{search.gaps_.max():.2g}"),
    }
    frame = with_earlier_rows(row, out / "tuning.csv")
    totals = (
        f"Over these {len(frame)} sets, the geometric mean speed-up is "
        f"{geometric_mean(frame['speedup']):.1f}×, and the least is {frame['speedup'].min():.1f}×."
    )
    publish("tuning", "Cross-validated grids", f"{METHOD}\n{totals}", frame, out)


if __name__ == "__main__":
    run_parts({name: partial(measure, name) for name in ROWS}, __doc__)
