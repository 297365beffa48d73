"""The project's own benchmarks, which plain ``pytest`` leaves out: ``pytest benchmarks``."""

import pytest

from svmbench._util.threads import blas_threads
from svmbench.datasets import Source, load


@pytest.fixture(autouse=True)
def one_thread():
    with blas_threads(1):
        yield


def overlapping(rows):
    options = {"rows": rows, "features": 20}
    return load(Source("overlapping", builtin="overlapping", options=options), seed=0).split()


@pytest.fixture(scope="session")
def small():
    """Few enough rows for the solvers that factorise Q."""
    return overlapping(400)


@pytest.fixture(scope="session")
def large():
    return overlapping(4000)
