import pytest

from svmbench.errors import UnavailableError, UnsupportedError
from svmbench.solvers.registry import solver_names


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("solver", solver_names())
def test_solver(svm_benchmark, benchmark, small, solver, kernel):
    benchmark.group = f"solvers, {kernel} kernel"
    test = small.X_test, small.y_test
    gap = 1e-2 if solver == "sgd" else 1e-4  # its gap falls only as fast as its passes grow
    try:
        svm_benchmark(solver, small.X, small.y, kernel=kernel, tolerance=gap, test=test)
    except (UnavailableError, UnsupportedError) as reason:
        pytest.skip(str(reason))
