"""`svmbench.SVC` against scikit-learn and scikit-learn-intelex."""

import pickle
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from fitting import TIMING, Case, suite
from instruction_sets import HELD, UNHELD_ENVIRONMENT
from peers import PEERS, certified_peer, duel, peers, with_mean
from publishing import publish, run_parts
from sklearn.datasets import load_digits, load_iris
from timing import geometric_mean

cases = cache(partial(suite, "kernel"))

_UNHELD_FITS = """
import pickle, sys
for case, gap in pickle.load(sys.stdin.buffer):
    case.ours(gap)
    print(case.ours(gap)[0])
"""


def main_suite(out: Path) -> None:
    frame = pd.DataFrame([duel(case, peers(case)[0]) for case in cases().values()])
    method = "\nThe problems of `configs/kernel.yaml`, at the gap that the peer reaches by default."
    if HELD:
        bare = [Case(c.name, c.X, c.y, c.settings) for c in cases().values()]
        times = subprocess.check_output(
            [sys.executable, "-c", _UNHELD_FITS],
            input=pickle.dumps(list(zip(bare, frame.peer_gap, strict=True))),
            env=UNHELD_ENVIRONMENT,
            cwd=Path(__file__).parent,
        )
        frame["speed_up_with_avx512"] = frame.peer_s / np.array(times.split(), float)
        mean = geometric_mean(frame.speed_up_with_avx512)
        method += f"\nWith AVX-512, which the peers do not use here, the mean is {mean:.1f}×."
    publish("kernel", "RBF suite", *with_mean(frame, method + PEERS + TIMING), out)


def harder(out: Path) -> None:
    chosen = [cases()[name] for name in ("magic", "phishing", "spambase", "mnist_5k")]
    rows = []
    for case in chosen:
        tight = case.changed("gap 1e-6")
        rows.append(duel(tight, certified_peer(tight, 1e-6), 1e-6))
    for note, settings in {
        "C=1000": {"C": 1000},
        "cubic": {"kernel": "poly", "gamma": "scale", "coef0": 1, "C": 1},
    }.items():
        for case in (case.changed(note, 10_000, **settings) for case in chosen):
            rows.append(duel(case, peers(case)[0]))
    method = "\nTighter gaps, a large C and a polynomial kernel, at equal certified gap."
    method += "\nAt a gap of 1e-6, float32 variants go down to tol=1e-4, in up to 300 outer steps."
    publish("kernel_harder", "Harder settings", *with_mean(rows, method + PEERS + TIMING), out)


def small(out: Path) -> None:
    samples = [
        cases()[name].changed(f"{rows} rows", rows)
        for name in ("magic", "mnist_5k", "reuters_moneyfx")
        for rows in (50, 200, 1000)
    ]
    rows = [duel(case, peers(case)[0]) for case in samples]
    for name, load in {"iris, 3 classes": load_iris, "digits, 10 classes": load_digits}.items():
        case = Case(name, *load(return_X_y=True), {})
        rows.append(duel(case, peers(case)[0]))
    method = "\nSamples of the suite, and two sets with several classes, at the peer's default gap."
    publish("kernel_small", "Small problems", *with_mean(rows, method + PEERS + TIMING), out)


if __name__ == "__main__":
    run_parts([main_suite, harder, small], __doc__)
