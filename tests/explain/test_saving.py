from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from svmbench.cli import app
from svmbench.errors import InputError
from svmbench.explain import solved as solving
from tests.messy_tables import PROBLEMS, write_customers


@pytest.mark.parametrize("kind", PROBLEMS)
def test_predict_gives_exactly_what_solve_scored(solve_json, monkeypatch, kind):
    label, options = PROBLEMS[kind]
    test, seen, solve_problem = write_customers(label), [], solving.solve_problem
    monkeypatch.setattr(
        solving, "solve_problem", lambda *a: seen.append(solve_problem(*a)) or seen[0]
    )
    line = f"train.csv --test test.csv --label {label} --scale standard {options} --save m"
    status, answer = solve_json(line)
    Path("train.csv").unlink()
    test.drop(columns=label).iloc[:, ::-1].to_csv("new.csv", index=False)
    result = CliRunner().invoke(app, "predict m new.csv --out out.csv", catch_exceptions=False)
    assert (status, result.exit_code) == (0, 0)
    found = pd.read_csv("out.csv", dtype=str)["prediction"].to_list()
    if label == "Spend" or kind == "one_class":
        found = np.array(list(map(float, found)))
    scored = seen[0].parts["test"].predicted
    if label == "Spend":
        assert answer["test_rmse"] == pytest.approx(np.sqrt(np.mean((found - test[label]) ** 2)))
    elif kind != "one_class":
        scored = seen[0].class_names(scored)
        right = [actual in predicted for actual, predicted in zip(test[label], found, strict=True)]
        assert answer["test_accuracy"] == np.mean(right) > 0.55
    assert list(found) == list(scored)


def test_an_answer_that_is_not_certified_leaves_the_old_file(solve):
    Path("mine.py").write_text("def solve(qp, tolerance): return qp.lb")
    Path("m").write_text("old")
    result = solve("moons --solver mine.py:solve --save m")
    assert (result.exit_code, Path("m").read_text()) == (1, "old")
    assert "m was not written" in result.stderr


@pytest.mark.parametrize(
    "outputs", ["--save train.csv", "--save test.csv", "--save a.svg --plot a.svg"]
)
def test_no_file_is_overwritten_by_another_s_name(solve, outputs):
    write_customers("Exited")
    with pytest.raises(InputError, match="another name"):
        solve(f"train.csv --test test.csv {outputs}")
