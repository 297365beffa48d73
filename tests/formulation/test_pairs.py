"""Pairs of classes that are proved together, against the same pairs proved one at a time."""

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from scipy import sparse

import svmbench
from svmbench.errors import NotSeparableError
from svmbench.formulation.certificate import merged, proving
from tests.formulation.exact import exact_gap, random_problem

KERNELS = [{"kernel": "rbf"}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}]
FORMULATIONS = [{"C": 0.1}, {"C": 100}, {"formulation": "nu_svc", "nu": 0.3}]


def family_of(seed, layout=np.asarray, weighted=False, **settings):
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat(np.arange(7), random.integers(5, 9, 7)))
    X = random.normal(size=(7, 6))[y] + random.normal(size=(y.size, 6))
    X[:, 0] += 8  # far enough from zero to be centred
    weights = random.uniform(0.7, 1.4, y.size) if weighted else None
    return svmbench.formulate(layout(X), y, sample_weight=weights, **settings)


@given(
    st.integers(0, 10**6),
    st.sampled_from(KERNELS),
    st.sampled_from(FORMULATIONS),
    st.sampled_from([np.asarray, sparse.csr_matrix]),
    st.booleans(),
    st.sampled_from([0.3, 1e-6]),
)
def test_each_pair_has_the_figures_of_its_own_proof(seed, kernel, svm, layout, weighted, gap):
    family = family_of(seed, layout, weighted, **kernel, **svm)
    try:
        alpha = np.concatenate([svmbench.solve(qp, "sklearn", gap).alpha for qp in family])
    except NotSeparableError:  # two random classes can overlap by more than ν allows
        reject()
    together = svmbench.certify(family, alpha, 1e-6)
    alone = merged(
        family,
        [svmbench.certify(qp, alpha[family.variables(k)], 1e-6) for k, qp in enumerate(family)],
    )
    np.testing.assert_allclose(together.gaps, alone.gaps, 1e-4, 1e-7)
    np.testing.assert_allclose(together.decision_values, alone.decision_values, 1e-5, 1e-5)
    assert together.objective == pytest.approx(alone.objective, 1e-9)
    assert together.primal_objective == pytest.approx(alone.primal_objective, 1e-7)


@pytest.fixture
def proved_alone(monkeypatch):
    """The problems that got a proof of their own."""
    seen, prove = [], proving._prove
    monkeypatch.setattr(proving, "_prove", lambda qp, *rest: seen.append(qp) or prove(qp, *rest))
    return seen


@pytest.mark.parametrize(
    "spoil",
    [lambda a: a * 1.5, lambda a: a + 1e-4 * (np.arange(a.size) == a.argmin()), lambda a: 0 * a],
    ids=["outside the box", "unbalanced", "zero"],
)
def test_one_bad_pair_is_found_and_only_it_is_proved_alone(spoil, proved_alone):
    family = family_of(0, C=0.5)
    alpha = svmbench.solve(family, "smo", 1e-7).alpha.copy()
    alpha[family.variables(4)] = spoil(alpha[family.variables(4)])
    proved_alone.clear()
    proof = svmbench.certify(family, alpha, 1e-6)
    assert not proof.holds(1e-6)
    assert [qp.classes.tolist() for qp in proved_alone] == [[0, 5]]


def test_a_feasible_but_poor_pair_has_a_large_gap(proved_alone):
    family = family_of(0, C=0.5)
    alpha = svmbench.solve(family, "smo", 1e-7).alpha.copy()
    alpha[family.variables(4)] /= 2
    proved_alone.clear()
    gaps = svmbench.certify(family, alpha, 1e-6).gaps
    assert np.flatnonzero(gaps > 1e-6).tolist() == [4] and gaps[4] > 0.1 and not proved_alone


def test_no_pair_has_a_stated_gap_below_the_exact_one():
    checked = 0
    for seed in range(60):
        X, y, settings = random_problem(seed)
        labels = np.where(np.arange(y.size) % 3 == 0, 2, y)
        if np.unique(labels).size == 3:
            family = svmbench.formulate(X, labels, **settings)
            proof = svmbench.certify(family, svmbench.solve(family, "smo", 1e-6).alpha, 1e-6)
            for k, qp in enumerate(family):
                assert proof.gaps[k] >= exact_gap(qp, proof.alpha[family.variables(k)])
                checked += 1
    assert checked > 150
