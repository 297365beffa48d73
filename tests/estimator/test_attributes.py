"""Fitted attributes, against scikit-learn's."""

import re

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from svmbench import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from svmbench.formulation.matrices import to_dense
from tests.estimator.data import blobs


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_attributes_match_scikit_learns(kernel, classes, layout):
    X, y = blobs(classes=classes)
    X, y = layout(X / 8), np.array(["d", "b", "c", "a"])[y]
    settings = {"kernel": kernel, "coef0": 1, "class_weight": "balanced", "tol": 1e-10}
    weights = np.ones(150)
    ours, theirs = (kind(**settings).fit(X, y, weights) for kind in (SVC, svm.SVC))
    for name in ("classes_", "support_", "n_support_", "shape_fit_", "fit_status_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), name)
    names = ["dual_coef_", "intercept_", "support_vectors_", "class_weight_"]
    for name in names + ["coef_"] * (kernel == "linear"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert sparse.issparse(found) == sparse.issparse(expected)
        np.testing.assert_allclose(to_dense(found), to_dense(expected), atol=2e-3, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    for shape in ("ovo", "ovr"):
        found, expected = (
            model.set_params(decision_function_shape=shape).decision_function(X)
            for model in (ours, theirs)
        )
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize(
    ("kind", "classes"), [(NuSVC, 2), (NuSVC, 4), (SVR, 2), (NuSVR, 2), (OneClassSVM, 2)]
)
def test_the_other_estimators_match_scikit_learns(kind, classes, kernel, layout):
    X, y = blobs(classes=classes)
    y = y if kind is NuSVC else np.sin(X[:, 0] / 4) + 3 * y
    X, weights = layout(X / 8 + (kind is OneClassSVM)), 1 + np.arange(150) % 3 / 2
    settings = {"kernel": kernel, "coef0": 1, "gamma": 0.3, "tol": 1e-10}
    settings |= {"nu": 0.7} if kind is NuSVC else {}
    ours, theirs = (k(**settings).fit(X, y, weights) for k in (kind, getattr(svm, kind.__name__)))
    assert theirs.get_params().keys() <= ours.get_params().keys()
    names = [name for name in dir(theirs) if re.fullmatch("(?!prob)[a-z].*_", name)]
    for name in names:
        assert hasattr(ours, name) == hasattr(theirs, name), name
        if not hasattr(theirs, name):
            continue
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert sparse.issparse(found) == sparse.issparse(expected), name
        assert np.shape(found) == np.shape(expected), name
        if sparse.issparse(found):
            found, expected = found.toarray(), expected.toarray()
        if name != "n_iter_":
            np.testing.assert_allclose(found, expected, 2e-3, 5e-3, err_msg=name)
    method = "decision_function" if hasattr(theirs, "decision_function") else "predict"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-3, 2e-3)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["coef_", "dual_coef_", "intercept_", "support_vectors_"])
def test_writing_into_an_attribute_raises(name, classes, layout):
    X, y = blobs(classes=classes)
    model = SVC(kernel="linear").fit(layout(X / 8), y)
    shown = getattr(model, name)
    place = tuple(indices[0] for indices in shown.nonzero())
    with pytest.raises(ValueError, match=r"(?i)read-only|writeable"):
        shown[place] = 7
    with pytest.raises(ValueError, match="read-only"):
        shown *= 2
    with pytest.raises(AttributeError):
        setattr(model, name, shown)


@pytest.mark.parametrize("solver", ["auto", "smo", "gradient", "lowrank", "newton", "coordinate"])
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_no_support_vector_is_a_residue_of_rounding(kind, solver):
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = random.normal(size=(30 + 40 * seed, 3)).round(seed % 3)
        y = (X[:, 0] + random.normal(size=len(X)) > 0) * 1.0
        for kernel in ["linear", "rbf"][: 2 if solver in ("auto", "smo", "gradient") else 1]:
            model = kind(kernel=kernel, C=0.3, solver=solver).fit(X, y)
            assert np.abs(model.dual_coef_).min() > 1e-13, (seed, kernel)
