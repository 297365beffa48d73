"""Curves of the gap against time, and primal solvers beside dual ones."""

import itertools

import numpy as np
import pytest

from svmbench import formulate
from svmbench.config import load_config
from svmbench.runner import run_sweep
from svmbench.runner.processes import solver as solver_process
from svmbench.store import load_alpha

SETTINGS = {"datasets": [{"builtin": "moons", "samples": 40}], "kernels": "linear", "repeats": 2}


@pytest.fixture(scope="module")
def run(tmp_path_factory, plugin):
    solvers = ["cvxopt", "liblinear", plugin("approaching"), plugin("dies_when_traced")]
    config = load_config(SETTINGS | {"solvers": solvers, "trace": True})
    return run_sweep(config, tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("solver", ["cvxopt", "liblinear", "approaching"])
def test_a_curve_falls_to_the_rows_own_gap_and_score(run, solver):
    row = run.frame.set_index("solver").loc[solver]
    curve = run.traces[run.traces.solver == solver]
    assert curve.time_s.is_monotonic_increasing and curve.iterations.nunique() > 3
    best = curve.loc[curve.gap.idxmin()]
    assert curve.gap.max() > 1e-2 and best.gap == pytest.approx(row.gap, abs=1e-9)
    assert best.test_score == row.test_accuracy


def test_a_callbacks_answers_are_those_of_their_moment(run):
    curve = run.traces[run.traces.solver == "approaching"].dropna()
    assert curve.iterations.tolist()[:4] == [1, 2, 3, 4]
    assert (np.diff(curve.gap[:4]) < 0).all()


def test_tracing_touches_neither_the_verdict_nor_the_times(run):
    assert set(run.frame.status) == {"certified"}
    assert "dies_when_traced" not in set(run.traces.solver)
    assert run.timings.groupby("trial").size().tolist() == [2] * 4


def test_a_hyperplanes_row_has_no_columns_that_need_alpha(run):
    dual, primal = run.frame.iloc[0], run.frame.iloc[1]
    assert primal[["objective", "n_support", "sv_jaccard", "complementarity"]].isna().all()
    assert (primal.primal, primal.prediction_agreement) == (True, 1)
    assert primal.primal_objective == pytest.approx(-dual.objective, rel=2e-6)
    assert load_alpha(run.folder, primal.trial)[-1] == primal.bias


def test_a_hyperplane_certifies_with_no_dual_solver_in_the_sweep(tmp_path):
    run = run_sweep(load_config(SETTINGS | {"solvers": "liblinear"}), tmp_path)
    assert (run.frame.status[0], run.frame.prediction_agreement[0]) == ("certified", 1)
    assert run.traces.empty


def test_the_clock_stops_for_the_callback(monkeypatch, points):
    """Each reading of this clock is a second later, so only the time between calls may count."""
    monkeypatch.setattr(solver_process, "perf_counter", itertools.count().__next__)
    observer = solver_process._Observer(formulate(*points))
    for _ in range(3):
        observer(np.zeros(16))
    assert [moment.time_s for moment in observer.moments] == [1, 2, 3]
