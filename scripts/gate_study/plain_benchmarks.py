"""The study's trials as anyone would write them with pytest-benchmark alone."""

import json
from pathlib import Path

import pytest
from slowed_solver import SlowedSolver

from svmbench import Request, formulate
from svmbench._util.threads import blas_threads
from svmbench.datasets import Source, load

CONFIG = json.loads(Path("ci.yaml").read_bytes())


@pytest.mark.parametrize("solver", CONFIG["solvers"], ids=lambda solver: solver["label"])
def test_solve(benchmark, solver):
    (dataset,) = CONFIG["datasets"]
    options = {name: dataset[name] for name in ("rows", "features")}
    data = load(Source("study", builtin=dataset["builtin"], options=options), seed=0).split()
    qp, request = formulate(data.X, data.y, C=CONFIG["C"]), Request(CONFIG["tolerance"])
    plugin = SlowedSolver(**solver["options"])
    with blas_threads(1):
        benchmark(lambda: plugin.solve(qp.fresh(), request))
