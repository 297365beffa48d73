from hypothesis import given, settings
from hypothesis import strategies as st

from svmbench.config import KernelSettings
from svmbench.config.problem import Problem
from svmbench.datasets import Source
from svmbench.explain.figures import nu_bounds
from svmbench.explain.solved import solve_problem
from svmbench.formulation import FORMULATIONS

DATA = {"nu_svc": "blobs", "nu_svr": "wave", "one_class": "outliers"}


@settings(max_examples=25, deadline=None)
@given(
    st.sampled_from(list(DATA)),
    st.floats(0.2, 0.8),
    st.integers(40, 80),
    st.sampled_from(["cvxopt", "sklearn"]),
)
def test_nu_lies_between_its_bounds_whether_or_not_alpha_is_exactly_sparse(kind, nu, rows, solver):
    source = Source("data", builtin=DATA[kind], options={"rows": rows})
    problem = Problem(source, KernelSettings(), FORMULATIONS[kind](nu=nu))
    solved = solve_problem(problem, solver, 1e-7)
    bounds = nu_bounds(solved)
    assert len(bounds) == len(solved.qp)
    for low, high in bounds:
        assert low - 1e-6 <= nu <= high + 1e-6
