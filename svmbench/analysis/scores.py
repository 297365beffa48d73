"""How well a model predicts. The reports, the gate and `recommend` take their scores from here."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from svmbench._util.wording import MISSING, format_share
from svmbench.formulation import FORMULATIONS


@dataclass(frozen=True)
class Score:
    """A measure in the columns ``train_NAME`` and ``test_NAME``, empty where it does not suit.

    Larger is better, and the gate's ``limit`` is a fall. For an error, which is in the labels'
    own unit, smaller is better and the limit is a ratio. A score that ``follows`` another takes
    that one's limit, unless it is given its own.
    """

    name: str
    title: str
    format: Callable[[float], str]
    limit: float = 0.01
    is_error: bool = False
    follows: str = ""

    @property
    def train(self) -> str:
        return f"train_{self.name}"

    @property
    def test(self) -> str:
        return f"test_{self.name}"

    def of(self, trials: pd.DataFrame) -> pd.Series:
        """On the test rows, or on the training rows where there are none."""
        return trials[self.test].fillna(trials[self.train])


def _written(pattern: str) -> Callable[[float], str]:
    return lambda value: MISSING if math.isnan(value) else format(value, pattern)


def _four_digits(value: float) -> str:
    return _written(".0f" if 1e3 <= value < 1e9 else ".4g")(value)


ACCURACY = Score("accuracy", "accuracy", format_share)
ROC_AUC = Score("roc_auc", "ROC AUC", _written(".3f"), follows="accuracy")
R2 = Score("r2", "R²", _written("z.3f"))
RMSE = Score("rmse", "RMSE", _four_digits, limit=1.01, is_error=True)
SCORES = (
    ACCURACY,
    Score("balanced_accuracy", "balanced accuracy", format_share, follows="accuracy"),
    Score("f1", "F1", _written(".3f"), follows="accuracy"),
    ROC_AUC,
    R2,
    RMSE,
)
"""The first that a trial has is one for which larger is better."""


def tasks_of(trials: pd.DataFrame) -> pd.Series:
    return trials["formulation"].map({name: kind.task for name, kind in FORMULATIONS.items()})
