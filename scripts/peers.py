"""The fastest of scikit-learn and scikit-learn-intelex on a case, and our fit beside it."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn.svm
import sklearnex.svm
from fitting import THREADS, Case
from publishing import shown
from scipy import sparse
from timing import geometric_mean, seconds

import svmbench
from svmbench.formulation.matrices import density
from svmbench.solvers.adapters.sklearnex import without_empty_rows

PEERS = """
The peer is the faster of scikit-learn and scikit-learn-intelex, each with a 2,000 MB cache.

- scikit-learn gets CSR input if under 15% of the values are non-zero, and dense input otherwise.
- scikit-learn-intelex tries CSR and dense input, in float32 and float64. An empty CSR row gets a
  stored zero, without which it answers wrongly.
- An answer with a gap above 0.1 counts only if no peer does better.
- On large data, a peer is left out if it takes over three times as long as the best on a sample.
- With hundreds of classes, a gap is the worst of 500 evenly spaced pairs.
"""
_PILOT_ROWS, _PILOT_CLASSES = 4000, 12
_TIGHTER = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)


class Peer(NamedTuple):
    name: str
    seconds: float
    model: Any
    X: Any


def entrants(case: Case) -> Iterator[tuple[str, Any, Any]]:
    """Each peer's name, its class and its input."""
    layouts = dict(case.layouts())
    layout = "CSR" if density(sparse.csr_matrix(case.X)) < 0.15 else "dense"
    yield f"sklearn {layout}", case.estimator(sklearn.svm), layouts[layout]
    if case.formulation == "one_class":  # which scikit-learn-intelex does not have
        return
    if "CSR" in layouts:
        layouts["CSR"] = without_empty_rows(layouts["CSR"])
    for layout, X in layouts.items():
        for dtype in ("float32", "float64"):
            yield (
                f"intelex {layout} {dtype}",
                partial(case.estimator(sklearnex.svm), n_jobs=THREADS),
                X.astype(dtype),
            )


def fitted(case: Case, name: str, kind: Any, X: Any, tol: float = 1e-3, least: float = 1) -> Peer:
    # At a tolerance beyond float32's reach it would take all of its 10,000 outer steps.
    most = 300 if "float32" in name and tol < 1e-3 else -1
    model = kind(**case.settings, tol=tol, cache_size=2000, max_iter=most)
    return Peer(name, seconds(lambda: model.fit(X, case.y), least), model, X)


@cache
def peers(case: Case) -> list[Peer]:
    """At their default tolerance, fastest first, but last if the answer is plainly wrong."""
    contenders = _contenders(case)
    found = [fitted(case, *each) for each in entrants(case) if each[0] in contenders]
    found.sort(key=lambda peer: peer.seconds)
    sound = next((peer for peer in found if case.gap_of(peer.model) < 0.1), found[0])
    return sorted(found, key=lambda peer: peer.seconds < sound.seconds)


def _contenders(case: Case) -> set[str]:
    """The variants worth running on all of the data."""
    classes, names = case.qp.classes, {name for name, *_ in entrants(case)}
    if len(case.y) <= 2 * _PILOT_ROWS and classes.size <= _PILOT_CLASSES:
        return names
    rows = np.random.default_rng(0).permutation(len(case.y))
    if classes.size > _PILOT_CLASSES:
        rows = rows[case.y[rows] < classes[_PILOT_CLASSES]]
    rows = rows[: max(_PILOT_ROWS, len(rows) // 8)]
    pilot = Case("", case.X[rows], case.y[rows], case.settings, case.formulation)
    times = {each[0]: fitted(pilot, *each, least=0.1).seconds for each in entrants(pilot)}
    return {name for name in names if times.get(name, 0) <= 3 * min(times.values())}


def certified_peer(case: Case, gap: float) -> Peer:
    """The fastest peer whose tolerance can be tightened until it certifies at ``gap``."""
    best = None
    for name, kind, X in sorted(entrants(case), key=lambda each: each[0].startswith("sklearn")):
        for tol in _TIGHTER:
            peer = fitted(case, name, kind, X, tol)
            if best and peer.seconds > best.seconds:
                break
            if case.gap_of(peer.model) <= gap:
                best = peer
                break
            if "float32" in name and tol <= 1e-4:
                break
    assert best
    return best


def duel(case: Case, peer: Peer, gap: float | None = None) -> dict[str, Any]:
    """Our fit at ``gap``, or at the gap that the peer reached."""
    peer_gap = case.gap_of(peer.model)
    target = gap or min(peer_gap, 0.5)
    time, model = case.ours(target)
    row = {"problem": case.name, "rows": len(case.y), "peer": peer.name, "peer_s": peer.seconds}
    row |= {"svmbench_s": time, "speed_up": peer.seconds / time}
    row |= {"peer_gap": peer_gap, "svmbench_gap": case.gap_of(model, target)}
    assert row["svmbench_gap"] <= target, row
    return shown(row)


def prediction_duel(case: Case) -> dict[str, Any]:
    """`predict` on 10,000 rows and on one, each against the peer that is fastest at it."""
    model = case.estimator(svmbench)(**case.settings, n_jobs=THREADS).fit(case.X, case.y)
    rivals = {peer.name: peer for peer in peers(case)}
    for name, kind, X in entrants(case):
        # It often predicts fastest even where it fits too slowly to be among the peers.
        if name == "intelex dense float32" and name not in rivals:
            rivals[name] = fitted(case, name, kind, X, least=0.1)
    row: dict[str, Any] = {"problem": case.name}
    for prefix, count in {"one_row_": 1, "": 10_000}.items():
        chosen = np.random.default_rng(0).integers(0, len(case.y), count)
        times = {
            name: seconds(partial(peer.model.predict, peer.X[chosen]), 0.3)
            for name, peer in rivals.items()
        }
        name, ours = min(times, key=times.get), seconds(partial(model.predict, case.X[chosen]), 0.3)
        row |= {"peer": name, "peer_s": times[name], "svmbench_s": ours}
        row[f"{prefix}speed_up"] = times[name] / ours
    return shown(row)


def with_mean(rows: Any, method: str) -> tuple[str, pd.DataFrame]:
    frame = pd.DataFrame(rows)
    mean, least = geometric_mean(frame.speed_up), frame.speed_up.min()
    return f"**Speed-up: {mean:.1f}× in geometric mean, {least:.1f}× at least.**\n{method}", frame
