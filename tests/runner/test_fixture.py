"""The pytest fixture's work on each task, with a benchmark that calls the solver once."""

import numpy as np
import pytest
from sklearn import svm

from svmbench.pytest_benchmarking import benchmark_solver

X = np.random.default_rng(0).normal(size=(30, 2))
NAMES = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.4, 0.4])]


class Once:
    def __init__(self):
        self.extra_info = {}

    def __call__(self, solve):
        return solve()


@pytest.mark.parametrize(
    ("solver", "y", "problem", "peer", "score"),
    [
        ("cvxopt", NAMES, {"formulation": "nu_svc"}, svm.NuSVC(), "accuracy"),
        ("cvxopt", X[:, 0], {"formulation": "nu_svr"}, svm.NuSVR(), "r2"),
        ("liblinear", NAMES, {"kernel": "linear"}, svm.SVC(kernel="linear"), "accuracy"),
    ],
)
def test_it_records_the_scores_of_the_task(solver, y, problem, peer, score):
    benchmark_solver(benchmark := Once(), solver, X, y, test=(X / 2, y), **problem)
    expected = peer.set_params(tol=1e-9).fit(X, y).score(X / 2, y)
    assert benchmark.extra_info[f"test_{score}"] == pytest.approx(expected, abs=1e-3)


def test_one_class_needs_no_labels():
    proof = benchmark_solver(benchmark := Once(), "cvxopt", X, formulation="one_class")
    assert proof.holds(1e-6) and "train_accuracy" not in benchmark.extra_info
