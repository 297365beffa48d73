import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix
from sklearn.svm import SVC

import svmbench
from svmbench.config import KernelSettings
from svmbench.config.problem import Problem
from svmbench.datasets import Source
from svmbench.explain.plot import solution_chart
from svmbench.explain.regions import outlines
from svmbench.explain.solved import Solved, solve_problem
from svmbench.formulation import FORMULATIONS
from svmbench.runner.single import Attempt
from svmbench.status import Status


def solved_problem(name, options, solved_rows=None, **settings):
    """A model fitted to the first rows, so that a large problem takes no time."""
    problem = Problem(Source(name, builtin=name, options=options), KernelSettings())
    split = problem.dataset.split()
    qp = svmbench.formulate(split.X, split.y, **settings)
    part = svmbench.formulate(split.X[:solved_rows], split.y[:solved_rows], **settings)
    alpha = np.zeros(qp.n)
    alpha[:solved_rows] = svmbench.solve(part).alpha
    solution = svmbench.Solution(alpha, certificate=svmbench.certify(qp, alpha))
    attempt = Attempt(Status.INACCURATE, solution=solution)
    return Solved(problem, split, qp, "auto", 1e-6, 1, attempt)


def rows_with(field, chart):
    if isinstance(chart, dict) and field in chart:
        return [chart]
    parts = chart.values() if isinstance(chart, dict) else chart if isinstance(chart, list) else []
    return [row for part in parts for row in rows_with(field, part)]


def texts_in(path):
    return [node.text for node in ElementTree.parse(path).iter() if node.text]


def area(loop):
    x, y = loop.T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def test_a_ring_has_two_outlines_that_run_opposite_ways():
    axis = np.linspace(-3, 3, 120)
    radius = np.hypot(axis[:, None], axis)
    hole, outer = sorted(map(area, outlines(axis, axis, (radius - 1) * (2 - radius))), key=abs)
    assert (abs(outer), outer / hole) == pytest.approx((4 * np.pi, -4), rel=0.01)


@given(st.integers(0, 10**6))
def test_a_region_and_its_complement_close_within_the_grid(seed):
    values = np.random.default_rng(seed).normal(size=(6, 5))
    for sign in (1, -1):
        loops = outlines(np.arange(6.0), np.arange(5.0), sign * values)
        assert all((loop[0] == loop[-1]).all() for loop in loops)
        assert 0 < abs(sum(map(area, loops))) <= 20


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_lines_lie_on_the_boundary_and_both_margins(kernel):
    solved = solved_problem("moons", {"rows": 120}, kernel=kernel, gamma=1.0, coef0=1.0)
    rows = rows_with("loop", solution_chart(solved)["hconcat"][0])
    points = np.array([[row["x"], row["y"]] for row in rows])
    inside = (np.abs(points) < [1.8, 1.1]).all(axis=1)
    values = solved.model.decision_function(points[inside])
    boundary = np.array([row["line"].startswith("boundary") for row in rows])[inside]
    assert np.abs(values) == pytest.approx(1.0 * ~boundary, abs=0.02)
    assert set(values.round()) == {-1, 0, 1}


def test_the_worked_example_s_marks():
    chart = solution_chart(solved_problem("worked_example", {}, kernel="linear", C=np.inf))
    assert sorted(row["row"] for row in rows_with("α", chart)) == [5, 16]
    verdicts = [row["prediction"] for row in rows_with("prediction", chart)]
    assert (verdicts.count("right"), verdicts.count("wrong")) == (33, 7)


@pytest.mark.parametrize(("name", "most_bytes"), [("moons", 800_000), ("overlapping", 50_000)])
def test_a_plot_of_many_rows_stays_small(name, most_bytes):
    chart = solution_chart(solved_problem(name, {"rows": 100_000}, 200, gamma=0.2))
    assert len(json.dumps(chart, allow_nan=False)) < most_bytes
    if name == "overlapping":
        assert sum(bar["rows"] for bar in rows_with("rows", chart)) == 100_000


def test_each_format_is_written(solve):
    for name in ("a.png", "new/a.svg", "a.html"):
        assert solve(f"worked_example --kernel linear -C inf --plot {name}").exit_code == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert {"Test: 33 of 40 rows right", "Support vector, α"} <= set(texts_in("new/a.svg"))
    assert "33 of 40" in Path("a.html").read_text(encoding="utf-8")


def test_many_features_give_margins_by_class(solve):
    solve("breast_cancer --kernel linear --scale standard --plot a.svg")
    assert "Training, class 0: 207 of 212 right" in texts_in("a.svg")


def test_with_no_model_two_features_still_show_the_rows(solve):
    assert solve("moons --kernel linear -C inf --plot a.svg").exit_code == 1
    assert "Not certified: not separable." in texts_in("a.svg")
    assert "not written" in solve("overlapping --kernel linear -C inf --plot b.svg").stderr


def test_odd_names_and_a_constant_column(solve):
    Path("t.csv").write_text("a.b[0],<i>c,y\n1.5,5,<b>\n2,5,<b>\n4,5,it's\n7,5,it's\n")
    assert solve("t.csv --label y --kernel linear --plot a.svg").exit_code == 0
    assert {"a.b[0]", "<i>c", "<b>", "it's"} <= set(texts_in("a.svg"))


def built_in(name, formulation, options=None, **settings):
    source = Source(name, builtin=name, options=options or {})
    problem = Problem(source, KernelSettings(), FORMULATIONS[formulation](**settings))
    return solve_problem(problem, None, 1e-9)


def coordinates(rows):
    return np.array([[row["x"], row["y"]] for row in rows])


def points_on_lines(solved):
    """Those among the rows, where no line follows the frame."""
    points = coordinates(rows_with("loop", solution_chart(solved)["hconcat"][0]))
    return points[((points > solved.qp.X.min(0)) & (points < solved.qp.X.max(0))).all(axis=1)]


@pytest.mark.parametrize("features", [1, 3])
def test_the_tube_parts_the_rows_that_are_marked_outside(features):
    solved = built_in("wave", "epsilon_svr", {"features": features}, epsilon=0.2)
    for panel in solution_chart(solved)["hconcat"]:
        lines, rows = rows_with("side", panel), rows_with("place", panel)
        x, y = coordinates(rows).T
        low, high = (
            np.interp(x, *coordinates(one for one in lines if one["side"] == side).T)
            for side in (-1, 1)
        )
        assert high - low == pytest.approx(0.4, abs=1e-3)
        beyond, places = np.maximum(low - y, y - high), np.array([row["place"] for row in rows])
        assert beyond[places == "outside it"].min() > -2e-3
        assert beyond[places == "inside the tube"].max() < 2e-3
        assert np.abs(beyond[places == "on its edge"]).max(initial=0) < 2e-3


def test_the_enclosed_region_s_outline_is_where_f_is_zero():
    solved = built_in("outliers", "one_class", nu=0.1)
    values = solved.model.decision_function(points_on_lines(solved))
    assert values.size > 100 and np.abs(values).max() < 0.01 * abs(solved.model.bias)


def test_the_classes_regions_meet_where_a_pair_is_undecided():
    solved = built_in("blobs", "c_svc")
    nearest = np.abs(solved.model.decision_values(points_on_lines(solved))).min(axis=1)
    assert nearest.size > 100 and np.quantile(nearest, 0.95) < 2e-3


def test_several_classes_in_many_features_give_a_confusion_matrix():
    solved = built_in("blobs", "c_svc", {"features": 3}, C=0.02)
    found = np.zeros((4, 4), int)
    for cell in rows_with("predicted", solution_chart(solved)["hconcat"][1]):
        found[int(cell["class"]), int(cell["predicted"])] = cell["rows"]
    split = solved.split
    predicted = SVC(C=0.02, tol=1e-8).fit(split.X, split.y).predict(split.X_test)
    assert found.tolist() == confusion_matrix(split.y_test, predicted).tolist() != found.T.tolist()
