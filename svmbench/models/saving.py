"""From a solved problem or a fitted estimator to a model file."""

import os
import platform
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from svmbench import __version__
from svmbench.datasets import Dataset, Split
from svmbench.datasets.examples import as_categories
from svmbench.datasets.preprocessing import Preprocessing
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.schemas import Roles
from svmbench.datasets.targets import Classes, Target, target_of
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS, Array, Certificate, Model
from svmbench.formulation.certificate.primal import PrimalCertificate
from svmbench.models.file import write_model
from svmbench.models.rounding import estimate_rounding_error
from svmbench.models.saved import SavedModel
from svmbench.store.columns import model_of


def save_trained(
    path: str | os.PathLike[str],
    certificate: Certificate | PrimalCertificate,
    dataset: Dataset,
    split: Split,
) -> None:
    """Save the model of a certificate for a problem that was posed on this split.

    The file calls the gap certified, so ``certificate`` must not be a native solver's own estimate.
    """
    recipe, model = dataset.recipe(split), model_of(certificate)
    arrays, has_vectors = model.arrays(), model.kernel.name not in ("linear", "precomputed")
    if isinstance(recipe.target, Classes):
        arrays["classes"] = recipe.target.typed
    if (columns := split.preprocessing.columns) is not None:
        arrays |= {"support": columns[arrays["support"]], "width": recipe.width}
    saved = SavedModel(
        Model.from_arrays(arrays),
        recipe,
        certificate.qp.formulation.settings,
        certificate.gap,
        _versions(),
        is_gap_certified=True,
        rounding_error=None if has_vectors else estimate_rounding_error(model, split.X),
    )
    write_model(saved, path)


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file of plain data, which `load_model` and ``svmbench predict`` open.

    Parameters
    ----------
    model
        One of svmbench's fitted estimators, a search that refitted one, or a loaded model. The
        estimator may end a ``Pipeline``, after svmbench's `Preprocessor`, or after a
        ``SimpleImputer`` and one of scikit-learn's scalers.
    path : str or Path
        An existing file is replaced whole or not at all, and keeps its permissions.
    """
    write_model(model if isinstance(model, SavedModel) else _from_estimator(model), path)


def _from_estimator(given: Any) -> SavedModel:
    given = getattr(given, "best_estimator_", given)
    *steps, estimator = [step for _, step in getattr(given, "steps", [("", given)])]
    if type(estimator).__name__ == "TransformedTargetRegressor":
        raise InputError(
            "A model file cannot hold a transformed target. In place of standardising it, "
            "multiply C and epsilon by its standard deviation, which gives the same model."
        )
    if not isinstance(model := getattr(estimator, "model_", None), Model):
        raise InputError(
            f"save_model takes one of svmbench's estimators, fitted. This "
            f"{type(estimator).__name__} is not fitted, or is not svmbench's."
        )
    if callable(estimator.kernel):
        raise InputError("A callable kernel is code, which a model file never holds. Use pickle.")
    recipe = _recipe(
        [step for step in steps if step not in (None, "passthrough")], estimator, model
    )
    settings = {key: getattr(estimator, key) for key in FORMULATIONS[model.formulation].parameters}
    gap, break_ties = float(np.max(estimator.gap_)), getattr(estimator, "break_ties", False)
    return SavedModel(model, recipe, settings, gap, _versions(), break_ties)


def _recipe(steps: list[Any], estimator: Any, model: Model) -> Recipe:
    if len(steps) == 1 and isinstance(own := getattr(steps[0], "recipe_", None), Recipe):
        return replace(own, target=_target(model))
    fitted = _preprocessing(steps, model.width)
    names = getattr([*steps, estimator][0], "feature_names_in_", None)
    roles = None if names is None else Roles.of_numbers(names.tolist(), None)
    return Recipe(model.width, _target(model), fitted, roles, had_gaps=fitted.fills is not None)


def _preprocessing(steps: list[Any], width: int) -> Preprocessing:
    fitted = Preprocessing()
    for step in steps:
        kind = type(step).__name__
        if kind == "SimpleImputer" and step is steps[0] and _only_fills(step, width):
            fitted = Preprocessing(fills=step.statistics_.astype(np.float64))
        elif (affine := _centre_and_spread(step)) and fitted.spread is None:
            fitted = replace(fitted, centre=affine[0], spread=affine[1] * np.ones(width))
        else:
            raise InputError(
                f"A model file cannot hold this pipeline's {kind}. It holds a SimpleImputer of "
                "NaN, then one StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler. Or use "
                "svmbench.Preprocessor alone, which also encodes text."
            )
    return fitted


def _only_fills(imputer: Any, width: int) -> bool:
    plain = not imputer.add_indicator and imputer.missing_values != imputer.missing_values
    return plain and imputer.statistics_.size == width


def _centre_and_spread(scaler: Any) -> tuple[Array | None, Array | float] | None:
    spread = 1.0 if getattr(scaler, "scale_", None) is None else scaler.scale_
    match None if getattr(scaler, "clip", False) else type(scaler).__name__:
        case "StandardScaler":
            return scaler.mean_.astype(np.float64) if scaler.with_mean else None, spread
        case "RobustScaler":
            return scaler.center_.astype(np.float64) if scaler.with_centering else None, spread
        case "MaxAbsScaler":
            return None, spread
        case "MinMaxScaler":
            return -scaler.min_.astype(np.float64) / spread, 1 / spread
    return None


def _target(model: Model) -> Target:
    """An estimator's classes are its labels. Of one class, +1 is normal."""
    written = tuple(as_categories(np.array([label])).values for label in model.classes)
    return target_of(model.task, written or (("1",),))


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")}
    return {"svmbench": __version__, "python": platform.python_version(), **libraries}
