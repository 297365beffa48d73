"""Opens an `SVC` that svmbench 0.1 pickled, which names the class below."""

from dataclasses import asdict
from typing import Any

import numpy as np


class Ensemble:
    """Receives the arrays of such a pickle."""


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's state, with its model as `Model.arrays` gives it."""
    if "_ensemble" not in state:
        return state
    arrays = vars(state.pop("_ensemble"))
    state["_model"] = arrays | {
        "formulation": "c_svc",
        "kernel": asdict(arrays["kernel"]),
        "classes": state["classes_"],
        "width": state["n_features_in_"],
        "squared_norms": np.full(arrays["biases"].size, np.nan),  # it was never stored
    }
    return state
