import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file

import svmbench
from svmbench.datasets import SCALES, load
from svmbench.formulation.matrices import to_dense
from svmbench.pipeline.reading import source_of
from tests.messy_tables import write_customers


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_equal_to_the_commands(path, scale, **settings):
    data = svmbench.read_data(path, **settings)
    step = clone(svmbench.Preprocessor(scale)).fit(data.X)
    split = load(replace(source_of(path, **settings), scale=scale)).split()
    for raw, expected in ((data.X, split.X), (data.X_test, split.X_test)):
        found = pickle.loads(pickle.dumps(step)).transform(raw)
        assert to_dense(found) == pytest.approx(to_dense(expected), abs=1e-12)
    return data, step


def test_a_table_worked_by_hand():
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "class": [1.0, None, 3, 9], "town": list("abab")})
    step = svmbench.Preprocessor(drop="id").fit(frame)
    assert list(step.get_feature_names_out()) == ["class", "town=a", "town=b"]
    new = pd.DataFrame({"town": ["b", "z"], "class": [None, 2.0]})
    assert step.transform(new).tolist() == [[3, 0, 1], [2, 0, 0]]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("test", [{"test": "test.csv"}, {"test_fraction": 0.3}])
def test_a_messy_table(scale, test):
    write_customers("Exited")
    data, _ = check_equal_to_the_commands("train.csv", scale, keep="CustomerId", **test)
    assert list(data.X) == ["CustomerId", "Age", "Balance", "Town"]
    assert data.X["Town"].isna().any() and set(data.y_test) == {"yes", "no"}


def test_repeated_and_numeric_names():
    rows = "".join(f"{at},{at % 3}.5,{at % 5},{'xy'[at % 2]}\n" for at in range(1, 41))
    Path("t.csv").write_text(f"id,a,a,y\n{rows}")
    data, _ = check_equal_to_the_commands("t.csv", "standard", keep=1, test_fraction=0.25)
    assert data.X.shape == (30, 3)


@pytest.mark.parametrize("scale", SCALES)
def test_sparse_rows_stay_sparse(scale):
    X = sparse.random(40, 300, density=0.05, rng=0)
    dump_svmlight_file(X, np.arange(40) % 3, "t.svm", zero_based=False)
    data, step = check_equal_to_the_commands("t.svm", scale, test_fraction=0.25)
    assert sparse.issparse(step.transform(data.X)) and data.y.dtype.kind == "i"


def test_an_array_with_gaps():
    step = svmbench.Preprocessor("maxabs").fit([[1, 2], [np.nan, 4], [5, 8]])
    assert step.transform([[np.nan, 4]]).tolist() == [[0.6, 0.5]]


def test_positive_makes_y_true_or_false():
    assert svmbench.read_data("iris", positive=0).y.tolist() == [True] * 50 + [False] * 100
    assert set(svmbench.read_data("iris", positive="none").y) == {0, 1, 2}


def test_a_quantity_read_as_classes_gets_the_remedy_that_python_takes():
    pd.DataFrame({"a": np.arange(50) % 7, "target": np.arange(50) / 7}).to_csv("a.csv", index=False)
    with pytest.raises(svmbench.errors.InputError, match='give task="regression"'):
        svmbench.read_data("a.csv")
    assert svmbench.read_data("a.csv", task="regression").y == pytest.approx(np.arange(50) / 7)


def test_classes_read_as_a_quantity_get_the_remedy_that_python_takes():
    pd.DataFrame({"a": np.arange(50) % 7, "target": ["no", "yes"] * 25}).to_csv(
        "a.csv", index=False
    )
    with pytest.raises(svmbench.errors.InputError, match='give task="classification"'):
        svmbench.read_data("a.csv", task="regression")
