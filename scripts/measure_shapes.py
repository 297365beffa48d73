"""The estimators against their peers beyond the suite: wide data, many classes, all five SVMs."""

import os
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from fitting import THREADS, TIMING, Case
from peers import PEERS, duel, entrants, fitted, peers, prediction_duel, with_mean
from publishing import publish, run_parts, shown
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.preprocessing import minmax_scale, scale
from timing import seconds

import svmbench
from svmbench._util.threads import blas_threads
from svmbench.solvers.certified import solve_to_gap
from svmbench.solvers.registry import create_solver

WIDE = (30_000, 384, 1), (10_000, 768, 10), (5000, 1024, 1), (8000, 1536, 3)


def public(name: str, rows: int | None = None, scaled=scale) -> tuple[np.ndarray, np.ndarray]:
    X, y = load_svmlight_file(Path(os.environ["SVMBENCH_DATA"], f"{name}.svm.gz"))
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    return scaled(X[chosen].toarray()), y[chosen]


def embeddings(
    rows: int, columns: int, classes: int, apart: float
) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors with a decaying spectrum and a common direction, as text models give."""
    random, spectrum = np.random.default_rng(rows + columns), np.arange(1, columns + 1) ** -0.4
    y = random.integers(0, classes, rows)
    centres = apart * random.normal(size=(classes, columns)) + random.normal(size=columns) / 2
    X = (centres[y] + random.normal(size=(rows, columns))) * spectrum
    with blas_threads(1):  # a threaded QR takes many times as long if a core is busy
        X = X @ np.linalg.qr(random.normal(size=(columns, columns)))[0]
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


@cache
def two_classes() -> list[Case]:
    cases = [Case(name, *public(name), {"C": 10}) for name in ("svmguide3", "splice")]
    for name in ("pendigits", "optdigits"):
        X, y = public(name)
        cases.append(Case(f"{name}, odd or even", X, y % 2, {"C": 10}))
    for name in ("power_plant", "elevators", "california", "protein"):
        X, y = public(name, 25_000)
        cases.append(Case(f"{name}, above the median", X, (y > np.median(y)) * 1, {"C": 3}))
    return cases


def wide_case(rows: int, columns: int, C: float) -> Case:
    return Case(f"embeddings, {rows:,} × {columns:,}", *embeddings(rows, columns, 2, 0.2), {"C": C})


def wide() -> list[Case]:
    return [wide_case(*shape) for shape in WIDE]


@cache
def classes() -> list[Case]:
    random, labels = np.random.default_rng(0), np.arange(6000) % 600
    small = random.normal(size=(600, 32))[labels] + random.normal(size=(6000, 32))
    three = make_classification(9000, 24, n_informative=12, n_classes=3, random_state=1)
    return [
        Case("generated, 3 classes", *three, {"C": 3}),
        Case(
            "covtype, 7 classes",
            *public("covtype_100k", 30_000, minmax_scale),
            {"C": 32, "gamma": 8},
        ),
        Case("pendigits, 10 classes", *public("pendigits"), {"C": 10}),
        Case("optdigits, 10 classes", *public("optdigits", scaled=np.asarray), {"C": 10}),
        Case("usps, 10 classes", *public("usps", scaled=np.asarray), {"C": 10}),
        Case("embeddings, 100 classes", *embeddings(10_000, 384, 100, 0.6), {"C": 1}),
        Case("generated, 600 classes", small, labels, {"C": 1}),
    ]


@cache
def formulations() -> list[Case]:
    cases = []
    for name, formulation, settings in [
        ("california", "epsilon_svr", {"C": 10}),
        ("power_plant", "epsilon_svr", {"C": 10}),
        ("cpu_act", "epsilon_svr", {"C": 10}),
        ("abalone", "nu_svr", {"C": 10}),
        ("elevators", "nu_svr", {"C": 1}),
        ("ijcnn1", "nu_svc", {"nu": 0.1}),
        ("phishing", "nu_svc", {"nu": 0.2}),
        ("california", "one_class", {"nu": 0.1}),
        ("spambase", "one_class", {"nu": 0.2}),
    ]:
        X, y = public(name, 21_000)
        y = scale(y) if formulation.endswith("svr") else y
        cases.append(Case(f"{name}, {formulation}", X, y, settings, formulation))
    return cases


def large(out: Path) -> None:
    X, y = public("covtype_100k", scaled=minmax_scale)
    case = Case(
        "covtype, the largest class against the rest", X, (y == 1) * 1, {"C": 32, "gamma": 8}
    )
    peer = next(
        fitted(case, *each) for each in entrants(case) if each[0] == "intelex dense float32"
    )
    method = """
An RBF kernel, at the gap that the peer reaches by default. Each peer takes minutes, so only one
is run: scikit-learn-intelex on dense float32 with a 2,000 MB cache, which is the fastest on this
data in `shapes_classes`. scikit-learn had not finished after ten minutes."""
    publish("shapes_large", "100,000 rows", method + TIMING, pd.DataFrame([duel(case, peer)]), out)


def fits(cases, title: str, out: Path) -> None:
    rows = [duel(case, peers(case)[0]) for case in cases()]
    method = "\nRBF kernels, at the gap that the peer reaches by default." + PEERS + TIMING
    publish(f"shapes_{cases.__name__}", title, *with_mean(rows, method), out)


def prediction(out: Path) -> None:
    embedded = [wide_case(*shape) for shape in WIDE[:2]]
    chosen = [*two_classes()[2::2], *embedded, *classes()[1:5], formulations()[0]]
    rows = [prediction_duel(case) for case in chosen]
    method = (
        "\n`predict` on 10,000 rows and on one row, each against the peer fastest at it.\n"
        "scikit-learn-intelex in dense float32 takes part however slowly it fits."
    )
    publish(
        "shapes_prediction", "Prediction beyond the suite", *with_mean(rows, method + PEERS), out
    )


def certificate(out: Path) -> None:
    rows, request = [], svmbench.Request(1e-6, THREADS)
    for case in [*two_classes()[2:], wide_case(*WIDE[1]), *classes()[2:6:3], *formulations()[::3]]:
        # `svmbench.solve` would run the certificate once more, which is slow for many classes.
        alpha = solve_to_gap(case.qp, create_solver("auto"), request, trust_own_gap=True).alpha
        proof = seconds(lambda: svmbench.certify(case.qp.fresh(), alpha, 1e-6), 0.3)  # noqa: B023
        fit = case.ours(1e-6)[0]
        row = {"problem": case.name, "fit_s": fit, "certify_s": proof, "ratio": proof / fit}
        rows.append(shown(row))
    method = (
        "`ratio` is the time of `certify` over that of the fit it proves, at a gap of 1e-6."
        + TIMING
    )
    publish("shapes_certificate", "The certificate's cost", method, pd.DataFrame(rows), out)


if __name__ == "__main__":
    titles = {
        two_classes: "Two classes, beyond the suite",
        wide: "Dense and wide",
        classes: "Several classes",
        formulations: "Regression, the ν forms and one class",
    }
    parts = {cases.__name__: partial(fits, cases, title) for cases, title in titles.items()}
    run_parts(
        parts | {"large": large, "prediction": prediction, "certificate": certificate}, __doc__
    )
