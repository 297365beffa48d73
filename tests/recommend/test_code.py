"""The printed code must fit the very problem that was raced."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import svmbench
from svmbench.config import KernelSettings
from svmbench.config.problem import Problem
from svmbench.datasets import SCALES, Source
from svmbench.formulation import FORMULATIONS, Model
from svmbench.recommend.code import estimator_code
from svmbench.recommend.from_data import setup_for
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import create_solver

AWKWARD = "it's \"x\"\\ \x1b[2J'); raise SystemExit #"
RANDOM = np.random.default_rng(0)
DENSE = np.column_stack([RANDOM.normal([0, 50, 3], [1, 20, 0.1], (60, 3)), np.full(60, 7.0)])
SPARSE = sparse.random(60, 20_000, density=0.01, format="csr", rng=RANDOM)
THIRDS = np.arange(60) % 3


def printed_model(problem, solver):
    setup = setup_for(problem, "problem", create_solver("cvxopt"), solver, 1, {})
    code, names = estimator_code(setup, 1e-6), {}
    assert all(line.isprintable() for line in code.split("\n"))
    exec(code, names)
    return pickle.loads(pickle.dumps(names["model"]))


def check(X, y, *, fit_y=None, kernel=None, C=2.0, class_weight=None, **reading):
    source = Source("data", X=X, y=y, test_fraction=0, **reading)
    problem = Problem(source, kernel or KernelSettings(), FORMULATIONS["c_svc"](C), class_weight)
    qp = problem.pose(problem.dataset.split())
    model = printed_model(problem, SolverRef("cvxopt", "cvxopt"))
    expected = Model(svmbench.solve(qp, "cvxopt", 1e-8, threads=1).certificate)
    found = model.fit(X, y if fit_y is None else fit_y).decision_function(X)
    assert found == pytest.approx(expected.decision_function(qp.X), abs=2e-3)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("X", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_scaling(X, scale):
    check(X, THIRDS == 0, scale=scale)


@pytest.mark.parametrize(
    "kernel", [KernelSettings("linear"), KernelSettings("poly", 0.3, 2, 1.5)], ids=lambda k: k.name
)
def test_kernels(kernel):
    check(DENSE, THIRDS == 0, kernel=kernel, scale="standard", class_weight="balanced")


def test_hard_margin():
    check(DENSE, THIRDS == 0, kernel=KernelSettings("rbf", 3.0), C=np.inf, scale="standard")


@pytest.mark.parametrize(
    ("labels", "named"), [((1, 2), "+2"), ((False, True), "True"), (("a", AWKWARD), AWKWARD)]
)
def test_class_weights_are_in_the_users_labels(labels, named):
    check(DENSE, np.array(labels)[THIRDS // 2], class_weight={named: 5.0}, scale="standard")


@pytest.mark.parametrize("weights", [{"1": 4.0, "2": 4.0}, {"0": 4.0}])
@pytest.mark.parametrize("positive", [("1", "2"), ("0",)])
def test_grouped_labels_are_weighted_as_the_comment_says(positive, weights):
    is_positive = np.isin(THIRDS.astype(str), positive)
    check(
        DENSE, THIRDS, fit_y=is_positive, scale="standard", positive=positive, class_weight=weights
    )


def test_solver_options_arrive_as_they_are():
    source = Source("data", X=DENSE, y=THIRDS == 0, test_fraction=0)
    problem = Problem(source, KernelSettings())
    options = {AWKWARD: [1, float("inf"), None], "nested": {"line": "a\nb", "on": True}}
    solver = SolverRef(f"{AWKWARD}.py:solve", "mine", options)
    model = printed_model(problem, solver)
    assert (model.solver, model.solver_options) == (solver.name, options)


def test_labels_that_differ_only_in_case_keep_their_own_weights():
    y, weights = np.where(THIRDS == 0, "A", "a"), {"A": 4.0, "a": 0.5}
    check(DENSE, y, fit_y=y == "A", positive=("A",), class_weight=weights, spellings="exact")


@pytest.mark.parametrize("weights", [{"a": 4.0}, {"A": 4.0}])
def test_a_weight_for_one_of_two_such_labels_stays_with_it(weights):
    y = np.where(THIRDS == 0, "A", "a")
    check(DENSE, y, fit_y=y == "A", positive=("A",), class_weight=weights, spellings="exact")


def test_a_weight_is_keyed_by_the_label_as_the_data_spells_it():
    check(DENSE, np.array(["low", "mid", "top"])[THIRDS], class_weight={"TOP": 5.0})
