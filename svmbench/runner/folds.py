"""The folds of a cross-validation, the same for a timed grid as for `svmbench tune`."""

import warnings

import numpy as np

from svmbench._util.wording import count_of
from svmbench.errors import InputError
from svmbench.formulation import Array


def fold_rows(y: Array, classifying: bool, folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Each fold's training and held-out rows: scikit-learn's, shuffled, and stratified for classes.

    A class's only row is never held out, since no model could then know its class.
    """
    from sklearn.model_selection import KFold, StratifiedKFold  # slow, and seldom needed

    _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    if (most := counts.max() if classifying else y.size) < folds:
        whole = "the largest class" if classifying else "the data"
        raise InputError(
            f"There cannot be {folds} folds, as {whole} "
            f"has only {count_of(most, 'row')}. Lower folds (--folds)."
        )
    if not classifying:
        return list(KFold(folds, shuffle=True, random_state=seed).split(y))
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of small classes, which the caller names
        held_out = [rows[counts[labels[rows]] > 1] for _, rows in splitter.split(y, labels)]
    return [(np.setdiff1d(np.arange(y.size), rows), rows) for rows in held_out if rows.size]
