"""Tables, labels and settings, good and bad."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import NotFittedError

from svmbench import SVC, SVR, InputError, NuSVC, NuSVR
from tests.estimator.data import blobs


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"C": 0}, "C must be"),
        ({"C": np.inf, "kernel": "linear"}, "finite C"),
        ({"kernel": "sigmoid"}, "semidefinite"),
        ({"solver": "smoo"}, "Did you mean 'smo'"),
        ({"solver": "lowrank"}, "only linear"),
        ({"tol": 0}, "relative gap"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"cache_size": -1}, "cache_size"),
        ({"decision_function_shape": "ova"}, "ovo"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    X = blobs()[0]
    with pytest.raises(InputError, match=cause):
        SVC(**settings).fit(X, np.arange(len(X)) % 2)


def test_columns_in_another_order_are_refused():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        SVC().fit(frame, y).predict(frame[list("dcba")])


def test_a_failed_fit_leaves_no_model():
    model = SVC().fit(*blobs())
    with pytest.raises(InputError, match="one class"):
        model.fit(np.ones((20, 9)), np.zeros(20))
    with pytest.raises(NotFittedError):
        model.predict(np.ones((20, 9)))


def test_repeated_indices_are_summed_even_if_scipy_believes_there_are_none():
    X, y = sparse.random(400, 600, 0.02, "csr", random_state=0), np.arange(400) % 2
    assert X.has_canonical_format
    X.indices = X.indices // 20
    found, expected = (
        SVC(tol=1e-9).fit(data, y).decision_function(data) for data in (X, X.toarray())
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("whole", ["int8", "Int64"])
def test_a_table_of_mixed_number_types_gives_the_model_of_its_array(whole):
    X, y = blobs()
    frame = pd.DataFrame({"a": X[:, 0].astype("f4"), "b": X[:, 1] > 0, "c": X[:, 2].round()})
    frame = frame.astype({"c": whole})
    array = frame.to_numpy(float)
    model = SVC().fit(frame, pd.Series(y, index=frame.index[::-1]))
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    expected = SVC().fit(array, y).decision_function(array)
    np.testing.assert_array_equal(model.decision_function(frame), expected)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(array)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(frame.assign(a=np.nan))
    assert not hasattr(model.fit(array, y), "feature_names_in_")


def test_labels_that_are_all_different_draw_scikit_learn_s_warning(recwarn):
    X, y = blobs()[0][:40], np.arange(40)
    svm.SVC().fit(X, y)
    expected = {str(warning.message) for warning in recwarn}
    recwarn.clear()
    SVC().fit(X, y)
    assert {str(warning.message) for warning in recwarn} == expected


@pytest.mark.parametrize(
    ("model", "labels", "remedy"),
    [
        (NuSVC(), np.arange(150) < 10, "at most 0.133"),
        (NuSVC(class_weight={True: 2}), np.arange(150) < 10, "infeasible"),
        (NuSVC(kernel="linear", nu=0.01), np.arange(150) % 2, "Raise nu"),
        (SVR(epsilon=-1), np.arange(150), "epsilon must be"),
        (SVR(C=np.inf, kernel="linear"), np.arange(150), "finite C"),
        (NuSVR(C=np.inf), np.arange(150), "finite C"),
        (SVR(), np.array(["a", "b"] * 75), "needs numbers"),
        (SVC(kernel=lambda left, right: left), np.arange(150) % 2, "kernel function"),
    ],
)
def test_an_impossible_problem_names_its_remedy(model, labels, remedy):
    with pytest.raises(InputError, match=remedy):
        model.fit(blobs()[0], labels)


@pytest.mark.parametrize(
    ("nu", "sample_weight", "message"),
    [(0.9, None, "nu is infeasible"), (0.1, [1], "sample_weight")],
)
def test_invalid_input_is_rejected_before_a_callable_kernel_runs(nu, sample_weight, message):
    def compute_kernel(left, right):
        pytest.fail("The kernel was called.")

    with pytest.raises(ValueError, match=message):
        NuSVC(kernel=compute_kernel, nu=nu).fit(np.eye(20), np.arange(20) < 2, sample_weight)


def test_an_infeasible_nu_is_reported_before_a_precomputed_kernel_is_factorised():
    with pytest.raises(ValueError, match="nu is infeasible"):
        NuSVC(kernel="precomputed", nu=0.9).fit(-np.eye(20), np.arange(20) < 2)
