"""A hyperplane is explained as the α of the same problem is."""

from pathlib import Path

import numpy as np
import pytest

import svmbench

PROBLEMS = [
    "moons",
    "breast_cancer --scale standard -C 0.1 --class-weight balanced",
    "blobs -C 0.1",
    "wine --positive none --scale standard -C 0.01",
    "wave --formulation epsilon_svr",
    "diabetes --scale standard --formulation epsilon_svr --epsilon 20",
]


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_hyperplane(solve, solve_json, problem):
    line = f"{problem} --kernel linear"
    _, dual = solve_json(f"{line} --tolerance 1e-9")
    status, primal = solve_json(f"{line} --solver liblinear --tolerance 1e-5 --save m")
    assert (status, primal.keys()) == (0, dual.keys())
    assert np.linalg.norm(np.subtract(primal["w"], dual["w"])) < 0.02 * np.linalg.norm(dual["w"])
    for key in ("train_accuracy", "train_r2", "train_outside_share", "tube_width"):
        assert primal.get(key) == pytest.approx(dual.get(key), abs=0.03)
    for ours, theirs in zip(primal.get("pairs", ()), dual.get("pairs", ()), strict=True):
        assert ours["mistakes"] == theirs["mistakes"] and ours["support_rows"] is None
    assert [primal[key] for key in ("n_support", "support_rows", "objective")] == [None] * 3
    saved = svmbench.load_model("m")
    assert saved.model.w == pytest.approx(np.array(primal["w"]))
    rows = svmbench.read_data(problem.split()[0], task=saved.model.task).X
    assert saved.to_sklearn().predict(rows) == pytest.approx(saved.predict(rows))
    text = solve(f"{line} --solver liblinear --tolerance 1e-5 --plot a.svg").stdout
    assert "lower bound" in text and "support vectors" not in text.lower()
    assert Path("a.svg").exists()


def test_a_hyperplane_that_is_not_optimal(solve):
    source = "import svmbench\ndef solve(qp, tolerance): return svmbench.Hyperplane([0, 0], 1)"
    Path("mine.py").write_text(source)
    result = solve("moons --kernel linear --solver mine.py:solve --plot a.svg")
    assert result.exit_code == 1 and "Not certified" in result.stdout and "50.0%" in result.stdout
