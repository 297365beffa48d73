"""``probability=True``."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics.pairwise import rbf_kernel

from svmbench import SVC, NuSVC
from svmbench.estimator.probabilities import calibration_folds
from tests.estimator.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_probabilities_are_those_of_a_calibrated_classifier(kind, classes):
    X, y = blobs(classes=classes)
    settings, weights = {"gamma": 0.01, "class_weight": {0: 1.5}}, 1 + np.arange(150) % 2
    model = kind(**settings, probability=True, decision_function_shape="ovo").fit(X, y, weights)
    folds = calibration_folds(y, None)
    expected = CalibratedClassifierCV(kind(**settings), cv=folds, ensemble=False).fit(X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_the_sigmoid_has_scikit_learns_signs():
    X, y = blobs(1500)
    ours, theirs = (
        kind(probability=True, class_weight={0: 4}, random_state=0).fit(X, y)
        for kind in (SVC, svm.SVC)
    )
    np.testing.assert_allclose([ours.probA_, ours.probB_], [theirs.probA_, theirs.probB_], 0.2)


@pytest.mark.parametrize("kernel", ["rbf", rbf_kernel])
def test_a_class_of_one_row_or_no_weight_is_calibrated(kernel):
    X, y = blobs(classes=3)
    y[0] = 3
    model = SVC(kernel=kernel, probability=True).fit(X / 8, y, y != 1)
    assert model.classes_.tolist() == [0, 2, 3]
    np.testing.assert_allclose(model.predict_proba(X / 8) @ np.ones(3), 1)


def test_a_nu_at_its_limit_is_calibrated():
    X, y = blobs()[0][:44], np.arange(44) < 11
    assert NuSVC(gamma=1, probability=True).fit(X, y).predict_proba(X).shape == (44, 2)
