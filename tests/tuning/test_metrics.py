"""The quick scorers give exactly scikit-learn's values."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from svmbench.tuning.metrics import quick_score


class Regressor(RegressorMixin, BaseEstimator):
    def predict(self, X):
        return X[:, 0]


class Classifier(ClassifierMixin, BaseEstimator):
    def predict(self, X):
        return self.classes_[np.abs(X[:, 0] * 3).astype(int) % self.classes_.size]

    def decision_function(self, X):
        return X[:, 0].round(X.shape[0] % 4)  # with ties


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        *("accuracy", "balanced_accuracy", "f1", "f1_macro", "roc_auc", "r2"),
        *("neg_mean_absolute_error", "neg_mean_squared_error", "neg_root_mean_squared_error"),
    ],
)
def test_exactly_scikit_learns_value(name):
    random, quick = np.random.default_rng(0), 0
    for trial in range(90):
        rows = int(random.choice([2, 5, 33, 150, 1003]))
        X, weights = random.normal(size=(rows, 1)), None if trial % 4 else random.random(rows)
        if name == "r2" or name.startswith("neg"):
            model = Regressor()
            y = (X[:, 0] + random.normal(size=rows)).astype(["f8", "f4", "i8"][trial % 3])
        else:
            model = Classifier()
            labels = [[0, 1], [-1.0, 1.0], [1, 2], ["a", "b"], [False, True], range(11), "xyz"]
            model.classes_ = np.array(list(labels[trial % 7]))
            y = random.choice(model.classes_, rows)
        if (score := quick_score(name, model, X, y, weights)) is not None:
            assert score == get_scorer(name)(model, X, y, sample_weight=weights), trial
            quick += 1
    assert quick > 25
