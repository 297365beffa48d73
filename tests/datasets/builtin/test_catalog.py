import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets

from svmbench.datasets import BUILTIN_NAMES, Source, builtin_options, load
from svmbench.errors import InputError
from svmbench.formulation import Task, formulate, is_separable


def whole(name, seed=0, **settings):
    return load(Source(name, builtin=name, test_fraction=0, **settings), seed).split()


@pytest.mark.parametrize("name", sorted({*BUILTIN_NAMES} - {"diabetes", "wave", "blobs"}))
def test_most_builtins_are_a_two_class_problem(name):
    split = load(Source(name, builtin=name), 0).split()
    assert set(split.y) == set(split.y_test) == {-1, 1}
    assert split.X.shape == (split.y.size, len(split.feature_names))


@pytest.mark.parametrize(
    ("name", "positive"),
    [("breast_cancer", [1]), ("wine", [1]), ("iris", [2]), ("digits", [1, 3, 5, 7, 9])],
)
def test_real_sets_equal_scikit_learns(name, positive):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    split = whole(name)
    np.testing.assert_array_equal(split.X, X)
    np.testing.assert_array_equal(split.y > 0, np.isin(y, positive))


def test_positive_overrides_the_default_classes():
    assert (whole("iris", positive=("0",)).y > 0).nonzero()[0].tolist() == list(range(50))


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_positive_none_keeps_every_class(name):
    _, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    np.testing.assert_array_equal(whole(name, positive=("none",)).y, y)


def test_diabetes_equals_scikit_learns():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    split = whole("diabetes", task=Task.REGRESSION)
    np.testing.assert_array_equal(split.X, X)
    np.testing.assert_array_equal(split.y, y)


@pytest.mark.parametrize("features", [1, 2, 5])
def test_blobs_have_their_classes_and_distance(features):
    split = whole("blobs", options={"rows": 3000, "classes": 5, "features": features})
    means = np.array([split.X[split.y == code].mean(axis=0) for code in range(5)])
    np.testing.assert_allclose(np.linalg.norm(np.diff(means, axis=0), axis=1), 4, atol=0.2)


def test_the_wave_has_its_noise():
    split = whole("wave", task=Task.REGRESSION, options={"noise": 0.3})
    x = split.X[:, 0]
    assert (split.y - np.sin(2 * x) - x / 2).std() == pytest.approx(0.3, rel=0.1)


def test_outliers_lie_outside_the_normal_rows():
    split = whole("outliers", task=Task.NOVELTY)
    distances = np.linalg.norm(split.X, axis=1)
    assert (split.y < 0).sum() == 20
    assert distances[split.y < 0].min() > distances[split.y > 0].max()


def test_the_published_plane_classifies_33_test_rows_of_the_worked_example():
    split = whole("worked_example")
    decisions = split.X_test @ [0.7635887702, 0.5606764940] - 0.1983831047
    assert split.X.shape == (20, 2)
    assert (np.sign(decisions) == split.y_test).sum() == 33


def test_generators_follow_the_seed():
    np.testing.assert_array_equal(whole("moons", 1).X, whole("moons", 1).X)
    assert not np.array_equal(whole("moons", 1).X, whole("moons", 2).X)


@pytest.mark.parametrize(("name", "expected"), [("separable", True), ("overlapping", False)])
def test_separability(name, expected):
    split = whole(name, options={"rows": 100, "features": 3})
    assert is_separable(formulate(split.X, split.y, kernel="linear", C=np.inf)) is expected


def test_ill_conditioned_has_its_condition_number():
    X = whole("ill_conditioned", options={"condition": 1e8}).X
    assert 2e7 < np.linalg.cond(X.T @ X) < 5e8


def test_sparse_has_unit_rows_and_its_density():
    X = whole("sparse", options={"features": 1000, "density": 0.02}).X
    assert sparse.issparse(X)
    assert X.nnz == pytest.approx(0.02 * 1000 * builtin_options("sparse")["rows"], rel=0.05)
    np.testing.assert_allclose(X.multiply(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"row": 5}, "Did you mean 'rows'"),
        ({"rows": -5}, "whole number from 2"),
        ({"rows": 10**6, "features": 10**6}, "limit"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        whole("separable", options=options)


def test_loading_and_scaling_import_no_scikit_learn(tmp_path):
    (file := tmp_path / "rows.svm").write_text("1 1:2\n-1 2:3\n")
    code = (
        "import sys; from svmbench.datasets import Source, load;"
        "load(Source('iris', builtin='iris', scale='standard')).split();"
        "load(Source('rows', path=sys.argv[1])).split();"
        "print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, file], text=True).strip() == "False"
