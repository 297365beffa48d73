import numpy as np
import pytest

from svmbench._util.threads import blas_threads
from svmbench.solvers.registry import is_installed, solver_class


@pytest.fixture(autouse=True)
def _one_thread():
    """On problems this small, more threads only spin."""
    with blas_threads(1):
        yield


@pytest.fixture(autouse=True)
def _skip_missing_back_end(request):
    name = getattr(request.node, "callspec", None) and request.node.callspec.params.get("solver")
    if name and not is_installed(solver_class(name)):
        pytest.skip(f"{name} is not installed")


@pytest.fixture
def overlapping():
    """Makes two overlapping Gaussian classes."""

    def make(rows=60, features=4, seed=0):
        rng = np.random.default_rng(seed)
        y = np.where(np.arange(rows) % 5 < 2, 1, -1)
        return rng.normal(size=(rows, features)) + 0.4 * y[:, None], y

    return make


@pytest.fixture
def plugin(tmp_path):
    """Writes a plug-in file, and returns the reference to a name in it."""

    def write(source, name="solve"):
        path = tmp_path / "plugin.py"
        path.write_text(source, encoding="utf-8")
        return f"{path}:{name}"

    return write
