"""Problems that share a kernel matrix: pairs of classes, and paths along C."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from svmbench import Request, certify, formulate
from svmbench.solvers.registry import create_solver

SHAPES = {"tiny": (24, 3, 4), "many": (400, 8, 40), "wide": (900, 300, 3), "long": (7000, 4, 3)}


def blobs(rows, columns, classes):
    X, y = make_blobs(rows, columns, centers=classes, center_box=(-1, 1), random_state=0)
    return X, y


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 1},
        {"C": 1000},
        {"C": 3, "kernel": "poly", "coef0": 1},
        {"C": 3, "kernel": "linear"},
        {"formulation": "nu_svc", "nu": 0.8},
    ],
    ids=str,
)
@pytest.mark.parametrize("tolerance", [1e-3, 1e-7])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_pair_has_the_gap_that_it_was_asked_for(shape, tolerance, settings):
    X, y = blobs(*SHAPES[shape])
    family = formulate(sparse.csr_matrix(X * (X > 1)) if shape == "wide" else X, y, **settings)
    own = create_solver("smo").solve_all(family, Request(tolerance, threads=2)).certificate
    proof = certify(family, own.alpha, tolerance)
    assert own.holds(tolerance) and proof.holds(tolerance)
    assert own.objective == pytest.approx(proof.objective, rel=1e-3)


@pytest.mark.parametrize(
    ("formulation", "classes", "kernel"),
    [
        ("c_svc", 2, "rbf"),
        ("c_svc", 4, "rbf"),
        ("c_svc", 2, "linear"),
        ("epsilon_svr", 2, "rbf"),
        ("nu_svr", 2, "rbf"),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "smo"])
def test_every_problem_of_a_path_certifies(solver, formulation, classes, kernel):
    X, y = blobs(1300, 3, classes)
    y = y + np.sin(X[:, 0]) if formulation.endswith("svr") else y
    settings = {"formulation": formulation, "kernel": kernel, "gamma": 0.2}
    path = [formulate(X, y, C=C, **settings) for C in (0.1, 1, 10, 100, 3)]
    solutions = list(create_solver(solver).solve_path(path, Request(1e-5)))
    assert len(solutions) == 5
    for family, solution in zip(path, solutions, strict=True):
        assert solution.converged
        assert certify(family, solution.alpha, 1e-5).holds(1e-5)


def test_a_path_repeats_an_answer_that_no_bound_holds_back():
    X, y = make_blobs(300, 2, centers=[[0, 0], [9, 9]], random_state=0)
    path = [formulate(X, y, C=C) for C in (1e-3, 100, 1000)]
    small, large, larger = create_solver("smo").solve_path(path, Request(1e-4))
    assert larger.alpha is large.alpha is not small.alpha
    assert larger.iterations == 0


def test_a_path_keeps_the_pairs_that_are_separated_and_solves_the_others_again():
    X, y = make_blobs(600, 2, centers=[[0, 0], [1, 0], [20, 20]], random_state=0)
    path = [formulate(X, y, C=C, gamma=0.05) for C in (100, 1e3, 1e4, 1e-3)]
    solutions = list(create_solver("smo").solve_path(path, Request(1e-4)))
    assert (solutions[2].iterations_by_problem == 0).tolist() == [False, True, True]
    for family, solution in zip(path, solutions, strict=True):
        proof = certify(family, solution.alpha, 1e-4)
        assert solution.converged and proof.holds(1e-4)
        assert (proof.gaps <= solution.certificate.gaps * 1.001).all()
        assert solution.certificate.objective == pytest.approx(proof.objective, 1e-4)


def test_a_path_along_nu_starts_afresh():
    X, y = blobs(500, 3, 2)
    path = [formulate(X, y, formulation="nu_svc", nu=nu) for nu in (0.7, 0.9)]
    for qp, solution in zip(
        path, create_solver("smo").solve_path(path, Request(1e-6)), strict=True
    ):
        assert certify(qp, solution.alpha).holds(1e-6)
