from dataclasses import replace
from pathlib import Path

import pytest

import svmbench
from svmbench.solvers.registry import solver_names
from svmbench.testing import ALL_CASES, CASES, Contract, check_solver, run_case
from svmbench.testing.contract import wrong_figures

EXAMPLES = Path(__file__).parents[2] / "examples"
BY_NAME = {case.name: case for case in ALL_CASES}
# LIBSVM takes 10⁸ steps on the unscaled case.
OPTIONS = {"sklearn": {"max_iter": 10_000}, "sklearnex": {"max_iter": 50}}
HANG_GUARD = 120  # seconds, with room for a first compilation


@pytest.fixture(scope="module")
def contract():
    with Contract() as contract:
        yield contract


# The contract asks for a gap of 1e-6, which stochastic gradients do not reach.
@pytest.mark.parametrize("solver", [name for name in solver_names() if name != "sgd"])
def test_every_solver_keeps_the_contract(contract, solver):
    outcomes = [contract.run(solver, case, OPTIONS.get(solver), HANG_GUARD) for case in ALL_CASES]
    assert [b for outcome in outcomes for b in outcome.breaches(strict=solver == "auto")] == []
    assert [o.case.name for o in outcomes if o.status in ("timeout", "crashed")] == []
    assert sum(outcome.status == "certified" for outcome in outcomes) >= 10


def test_the_example_function_keeps_the_contract(contract):
    reference = f"{EXAMPLES / 'slsqp.py'}:solve"
    assert [b for case in ALL_CASES for b in contract.run(reference, case).breaches()] == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sigmoid_indefinite", "not positive semidefinite"),
        ("single_class", "only one class"),
        ("nu_infeasible", "at most 0.5"),
        ("nan_feature", "non-finite"),
        ("c_zero", "positive"),
        ("xor_linear_hard", "finite C"),
    ],
)
def test_cases_with_no_answer_say_why(name, words):
    outcome = run_case("cvxopt", BY_NAME[name])
    assert outcome.status == BY_NAME[name].expect["status"]
    assert words in outcome.message


@pytest.mark.parametrize("case", [c for c in CASES if "alpha" in c.expect], ids=lambda c: c.name)
def test_the_exact_alpha_certifies_with_the_right_support(case):
    proof = svmbench.certify(case.formulate(), case.expect["alpha"])
    assert proof.holds(1e-7)
    assert proof.support.nonzero()[0].tolist() == case.expect["support"]
    assert list(wrong_figures(case, proof)) == []


@pytest.mark.parametrize(
    ("figure", "value"),
    [
        ("objective", -0.2501),
        ("w", [0.5, 0.51]),
        ("bias", 2.0),
        ("decision_values", [1, -1]),
        ("bias_interval", [-1.9, 0]),
    ],
)
def test_a_certified_answer_is_compared_with_the_exact_one(figure, value):
    case = BY_NAME["two_points_offset"]
    [breach] = run_case("cvxopt", replace(case, expect=case.expect | {figure: value})).breaches()
    assert f"certified, but {figure.removesuffix('_interval')} is" in breach


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return [0.1, 0.1]", "got inaccurate"),
        ("return 1 / 0", "ZeroDivisionError"),
        ("qp.X[:] = 0; return [0.25, 0.25]", "changed qp.X"),
    ],
)
def test_a_faulty_solver_breaches_it(plugin, body, words):
    outcome = run_case(plugin(f"def solve(qp, tolerance): {body}"), BY_NAME["two_points_offset"])
    assert words in outcome.breaches()[0]


def test_only_strict_requires_the_badly_scaled_cases(plugin):
    outcome = run_case(plugin("def solve(qp, tolerance): return qp.lb"), BY_NAME["tiny_c"])
    assert not outcome.breaches()
    assert outcome.breaches(strict=True)


def test_a_hang_or_a_crash_fails_only_its_case(contract, plugin):
    case = BY_NAME["two_points_offset"]
    hangs = plugin("import time\ndef solve(qp, tolerance): time.sleep(1000)")
    assert contract.run(hangs, case, seconds=0.2).status == "timeout"
    crashes = plugin("import os\ndef solve(qp, tolerance): os._exit(1)")
    assert contract.run(crashes, case).status == "crashed"
    assert contract.run("cvxopt", case).status == "certified"


def test_check_solver_lists_the_breaches(plugin):
    with pytest.raises(AssertionError, match=r"(?s)row_weights: expected certified.*No case is"):
        check_solver(plugin("def solve(qp, tolerance): return qp.lb"))
