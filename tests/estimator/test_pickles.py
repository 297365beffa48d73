"""Pickles, new and from version 0.1.0."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from svmbench import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from tests.estimator.data import blobs


def test_a_pickle_holds_no_prepared_arrays():
    X, y = blobs(600)
    model = SVC().fit(X, y)
    before, values = len(pickle.dumps(model)), model.decision_function(X)
    assert len(pickle.dumps(model)) == before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), values)


STORED = Path(__file__).parent / "pickled_by_0_1"


@pytest.mark.parametrize("name", ["two_classes", "ten_classes", "linear_csr", "precomputed"])
def test_a_pickle_from_0_1_opens_whole(name):
    """Each holds the estimator, its data, and what 0.1.0 itself gave for every attribute."""
    opened, X, y, parameters, attributes, decisions, labels = pickle.loads(
        (STORED / f"{name}.pickle").read_bytes()
    )
    assert opened.get_params() == SVC(**parameters).get_params()
    assert len(attributes) >= 12
    for model in (opened, pickle.loads(pickle.dumps(opened))):
        for attribute, expected in attributes.items():
            found = getattr(model, attribute)
            assert sparse.issparse(found) == sparse.issparse(expected)
            if sparse.issparse(found):
                found, expected = found.toarray(), expected.toarray()
            np.testing.assert_array_equal(found, expected, attribute)
        np.testing.assert_allclose(model.decision_function(X), decisions, 0, 1e-10)
        np.testing.assert_array_equal(model.predict(X), labels)
    cold = clone(model).fit(X, y).n_iter_.sum()
    assert model.set_params(warm_start=True).fit(X, y).n_iter_.sum() < cold / 3


class NotingNames(pickle.Unpickler):
    def find_class(self, module, name):
        self.names.add((module, name))
        return super().find_class(module, name)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(kernel="linear", probability=True), NuSVC(), SVR(), NuSVR(), OneClassSVM()],
    ids=repr,
)
def test_a_pickle_names_only_its_public_class_and_arrays(model):
    X, y = blobs(classes=3)
    model.fit(sparse.csr_matrix(X), y).predict(X)
    reader = NotingNames(io.BytesIO(pickle.dumps(model)))
    reader.names = set()
    np.testing.assert_array_equal(reader.load().predict(X), model.predict(X))
    others = {each for each in reader.names if not each[0].startswith(("numpy", "scipy.sparse"))}
    assert others == {("svmbench", type(model).__name__)}
