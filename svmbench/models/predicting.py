"""A file's rows through a saved model: the table of predictions, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from svmbench.datasets.new_rows import NewRows
from svmbench.datasets.targets import Classes
from svmbench.formulation import Array, Model, Task
from svmbench.models.saved import SavedModel
from svmbench.store.scores import scores

_OWN_COLUMNS = ("prediction", "decision")
_WHOLE_NUMBER = r"0|-?[1-9]\d{0,17}"


@dataclass(frozen=True, eq=False)
class Predicted:
    """``table`` has the rows' ids, ``prediction`` and, unless it is a regression, ``decision``."""

    table: pd.DataFrame
    scores: dict[str, float]


def predict_rows(saved: SavedModel, rows: NewRows, progress: Callable[[int], None]) -> Predicted:
    target, model = saved.recipe.target, saved.model
    if isinstance(target, Classes):
        model = Model.from_arrays(model.arrays() | {"classes": np.array(target.codes)})
    coded = replace(saved, model=model)
    both = coded.summarised(
        rows, lambda v: np.column_stack([coded.predictions(v), model.decisions(v)]), progress
    )
    predicted, values = both[:, 0], both[:, 1] if model.biases.size == 1 else both[:, 1:]
    columns: dict[str, Any] = {"prediction": predicted}
    if model.task is Task.NOVELTY:
        columns = {"prediction": predicted.astype(int), "decision": values}
    elif isinstance(target, Classes):
        places = model.classes.searchsorted(predicted)
        decisions = values if values.ndim == 1 else values[np.arange(len(values)), places]
        columns = {"prediction": _as_written(target, saved.classes_)[places], "decision": decisions}
    ids = [_id_column(name, cells) for name, cells in rows.ids]
    table = pd.concat([*ids, pd.DataFrame(columns)], axis=1)
    if rows.y is None:
        return Predicted(table, {})
    known = np.isfinite(rows.y)
    return Predicted(table, scores(model, rows.y[known], predicted[known], values[known]))


def _as_written(target: Classes, classes: Array) -> Array:
    """Signed numbers stay numbers: as text, they would be guarded like formulas."""
    signed = classes.dtype.kind in "if" and any(name[0] in "+-" for name in target.names)
    return classes if signed else np.array(target.names, object)


def _id_column(name: str, cells: Any) -> pd.Series:
    column = cells.to_pandas().astype("string").fillna("")
    if column.str.fullmatch(_WHOLE_NUMBER).all():
        column = column.astype("int64[pyarrow]").astype(np.int64)
    return column.rename(f"{name} (input)" if name in _OWN_COLUMNS else name)
