"""A file's row weights reach everything that fits a model."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app

HEADER = "@relation r\n@attribute x real\n@attribute c {no,yes}\n@data\n"
# At x = 1 there are more rows of no, but those of yes weigh more.
ROWS = ["-1,no"] * 6 + ["1,no"] * 6
WEIGHTED, REPEATED = ROWS + ["1,yes,{5}"] * 4, ROWS + ["1,yes"] * 20


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("weighted", WEIGHTED), ("repeated", REPEATED)):
        (tmp_path / f"{name}.arff").write_text(HEADER + "\n".join(rows))


def printed(line):
    return json.loads(CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout)


def test_a_run_solves_the_problem_of_the_repeated_rows():
    datasets = [{"path": f"{name}.arff", "test_fraction": 0} for name in ("weighted", "repeated")]
    config = {"datasets": datasets, "solvers": ["sklearn"], "repeats": 1, "tolerance": 1e-6}
    weighted, repeated = svmbench.run(config, out="run", progress=False).objective
    assert weighted == pytest.approx(repeated, rel=1e-5)


def test_tuning_weights_each_fold_and_the_saved_model():
    found = printed("tune weighted.arff --kernel linear -C 10 --folds 2 --save m.model --json")
    assert found["best_score"] == 10 / 16  # Unweighted models get the 12 rows of no right.
    assert svmbench.load_model("m.model").predict([[1.0]]).tolist() == ["yes"]


def test_printed_code_gets_the_weights():
    data = svmbench.read_data("weighted.arff")
    assert data.sample_weight.tolist() == [1] * 12 + [5] * 4
    X = np.asarray(data.X)
    model = svmbench.PrimalSVC(C=10).fit(X, data.y, sample_weight=data.sample_weight)
    assert model.predict(X[-1:]).tolist() == ["yes"]


def test_rows_of_weight_zero_are_not_trained_on(read):
    split = read(HEADER + "1,no\n50,yes,{0}\n3,yes", scale="maxabs").split()
    assert (split.X.tolist(), split.rows.tolist()) == ([[1 / 3], [1]], [0, 2])
    with pytest.raises(svmbench.InputError, match="of a class has the weight 0"):
        read(HEADER + "1,no\n2,no\n3,yes,{0}").split()
