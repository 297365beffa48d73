"""The model file: a zip archive of ``model.json`` and NumPy arrays. docs/shipping.md has more.

Every release must open the files of every earlier one. A change that an earlier release would
misread needs a new `FORMAT`, and a way to read the old. A new field with a default does not.
"""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    GetCoreSchemaHandler,
    ValidationError,
)
from scipy import sparse

from svmbench.datasets.categories import Vocabulary
from svmbench.datasets.locations import shown_path
from svmbench.datasets.preprocessing import Preprocessing
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.schemas import Indexing, Roles
from svmbench.datasets.targets import Classes, Novelty, target_of
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS, KERNEL_NAMES, Kernel, Model
from svmbench.formulation.matrices import all_finite
from svmbench.models import archive
from svmbench.models.saved import SavedModel
from svmbench.store.files import stage_output

FORMAT = 1

_MODEL_ARRAYS = ("support", "counts", "vectors", "weights", "biases", "squared_norms", "planes")
_FITTED_ARRAYS = ("fills", "centre", "spread")
_RECIPE_FIELDS = ("width", "vocabularies", "scale", "had_gaps", "spellings", "encoding")
_SAVED_FIELDS = ("settings", "gap", "versions", "break_ties", "is_gap_certified", "rounding_error")
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


class _Manifest(BaseModel):
    """``labels`` are those of each class, or the normal ones, as written.

    The ``arrays`` are listed because no checksum covers a zip archive's own list.
    """

    model_config = ConfigDict(ser_json_inf_nan="strings")

    format: Literal[1]
    arrays: list[str]
    versions: dict[str, str]
    formulation: str
    settings: dict[str, float]
    gap: float
    is_gap_certified: bool = False
    rounding_error: float | None = None
    kernel: Kernel
    break_ties: bool
    classes: list[bool | int | FiniteFloat | str]
    labels: tuple[tuple[str, ...], ...]
    table: Roles | None
    index_base: Literal[0, 1] | None
    width: int = Field(ge=0)
    vocabularies: tuple[Vocabulary, ...]
    scale: str
    had_gaps: bool
    spellings: Literal["auto", "exact", "merge"]
    encoding: str | None

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        """Stop at a collection's first invalid item, since each error takes about 400 bytes."""
        nodes: list[Any] = [schema := handler(source)]
        while nodes:
            if isinstance(node := nodes.pop(), list):
                nodes += node
            elif isinstance(node, dict):
                if node.get("type") == "definition-ref":
                    node = handler.resolve_ref_schema(node)
                if node.get("type") in ("list", "tuple", "dict"):
                    node["fail_fast"] = True
                nodes += node.values()
        return schema


def write_model(saved: SavedModel, path: str | os.PathLike[str]) -> None:
    """Write a model file, unless `load_model` would reject it."""
    with stage_output(Path(path)) as temporary_path:
        try:
            _write_file(_drop_training_rows(saved), temporary_path)
            with temporary_path.open("rb") as file:
                _read_file(file)
        except ValueError as error:
            raise InputError(
                f"A model file cannot hold this model: {_describe_error(error)}."
            ) from error


def _drop_training_rows(saved: SavedModel) -> SavedModel:
    """Return a linear model without its support vectors, since it predicts with w alone."""
    model = saved.model
    if model.planes is None:
        return saved
    empty_arrays = {
        "support": model.support[:0],
        "counts": np.zeros_like(model.counts),
        "vectors": model.vectors[:0],
        "weights": model.weights[:, :0],
    }
    model = Model.from_arrays(model.arrays() | empty_arrays)
    return replace(saved, model=model, rounding_error=saved.estimate_rounding_error())


def _write_file(saved: SavedModel, path: Path) -> None:
    model, recipe, target = saved.model, saved.recipe, saved.recipe.target
    indexing = recipe.schema if isinstance(recipe.schema, Indexing) else None
    normal = (target.normal,) if isinstance(target, Novelty) else ()
    arrays = _arrays(model, recipe)
    manifest = _Manifest(
        format=1,
        arrays=list(arrays),
        versions=dict(saved.versions),
        formulation=model.formulation,
        settings=dict(saved.settings),
        gap=saved.gap,
        is_gap_certified=saved.is_gap_certified,
        rounding_error=saved.rounding_error,
        kernel=model.kernel,
        break_ties=saved.break_ties,
        classes=model.classes.tolist(),
        labels=target.groups if isinstance(target, Classes) else normal,
        table=recipe.roles,
        index_base=None if indexing is None else 1 if indexing.base else 0,
        **{name: getattr(recipe, name) for name in _RECIPE_FIELDS},
    )
    archive.write_archive(path, manifest.model_dump_json(indent=1), arrays)


def _arrays(model: Model, recipe: Recipe) -> dict[str, Any]:
    """Those that this model has, with each sparse matrix in its parts."""
    arrays = {name: getattr(model, name) for name in _MODEL_ARRAYS}
    arrays |= {name: getattr(recipe.preprocessing, name) for name in _FITTED_ARRAYS}
    arrays |= {f"categories.{at}": v for at, v in enumerate(recipe.preprocessing.categories)}
    arrays["row_numbers"] = getattr(recipe.schema, "row_numbers", None)
    for name in [name for name, value in arrays.items() if sparse.issparse(value)]:
        matrix = arrays.pop(name)
        arrays |= {f"{name}.{part}": getattr(matrix, part) for part in _SPARSE_PARTS}
    return {name: value for name, value in arrays.items() if value is not None}


def load_model(path: str | os.PathLike[str]) -> SavedModel:
    """Open a file that ``--save`` or `save_model` wrote. Nothing in it is executed.

    Raises
    ------
    InputError
        If the file is missing, damaged, no model, beyond a size limit, or from a newer release.
    """
    path = Path(path)
    name = shown_path(path)
    try:
        with archive.open_seekable(path) as file:
            return _read_file(file)
    except _NewerFormatError as error:
        raise InputError(
            f"{name} is from a newer svmbench: it has format {error}, and this release reads up "
            f"to {FORMAT}. Upgrade svmbench."
        ) from None
    except archive.LimitError as error:
        raise InputError(f"Cannot load the model {name}: {error}.") from None
    except MemoryError:
        raise InputError(f"Cannot load the model {name}: it does not fit in memory.") from None
    except Exception as error:  # zipfile, NumPy and pydantic each have their own classes
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read the model {name}: {error.strerror}.") from error
        raise InputError(
            f"{name} is damaged, or is not an svmbench model ({_describe_error(error)}). "
            "Save the model again."
        ) from None


class _NewerFormatError(Exception):
    """Its argument is the file's format number."""


def _read_file(file: IO[bytes]) -> SavedModel:
    with archive.open_archive(file) as zip_file:
        fields = archive.read_manifest_json(zip_file)
        if fields["format"] > FORMAT:
            raise _NewerFormatError(fields["format"])
        manifest = _Manifest.model_validate(fields)
        arrays = {
            name: archive.read_array(zip_file, name) for name in dict.fromkeys(manifest.arrays)
        }
    return _checked(_assembled(manifest, arrays))


def _describe_error(error: Exception) -> str:
    if isinstance(error, ValidationError):  # its text would list every invalid value
        return "model.json has a missing field, or a value of an unsupported type"
    return str(error).partition("\n")[0]


def _assembled(manifest: _Manifest, arrays: dict[str, Any]) -> SavedModel:
    for name, array in arrays.items():
        if not all_finite(array):
            raise ValueError(f"{name} does not hold finite numbers")
    for name in ("vectors", "planes"):
        if f"{name}.shape" in arrays:
            *parts, shape = (arrays[f"{name}.{part}"] for part in _SPARSE_PARTS)
            arrays[name] = sparse.csr_matrix(tuple(parts), tuple(shape))
            arrays[name].check_format(full_check=True)
    fitted = Preprocessing(
        categories=tuple(arrays[f"categories.{at}"] for at in range(len(manifest.vocabularies))),
        **{name: arrays.get(name) for name in _FITTED_ARRAYS},
    )
    # NumPy pads every label to the longest one, at 4 bytes a character.
    label_length = max((len(str(label)) for label in manifest.classes), default=0)
    label_bytes = 4 * label_length * len(manifest.classes)
    archive.check_byte_count("its array of labels", label_bytes, archive.MAX_MANIFEST_BYTES)
    model = Model.from_arrays(
        {name: arrays.get(name) for name in _MODEL_ARRAYS}
        | {
            "formulation": manifest.formulation,
            "kernel": asdict(manifest.kernel),
            "classes": np.array(manifest.classes),
            "width": manifest.width + fitted.indicators,
        }
    )
    base = manifest.index_base
    recipe = Recipe(
        target=target_of(FORMULATIONS[manifest.formulation].task, manifest.labels),
        preprocessing=fitted,
        schema=manifest.table if base is None else Indexing(base, arrays.get("row_numbers")),
        **{name: getattr(manifest, name) for name in _RECIPE_FIELDS},
    )
    return SavedModel(model, recipe, **{name: getattr(manifest, name) for name in _SAVED_FIELDS})


def _checked(saved: SavedModel) -> SavedModel:
    """Compiled loops trust a model's shapes, so they must agree."""
    model, recipe, fitted = saved.model, saved.recipe, saved.recipe.preprocessing
    classes, count, kernel = model.classes.size, model.support.size, model.kernel.name
    problems, roles = max(classes * (classes - 1) // 2, 1), recipe.roles
    shapes = [
        (model.vectors, (0, 0) if kernel == "precomputed" else (count, model.width)),
        (model.weights, (max(classes - 1, 1), count)),
        (model.counts, (max(classes, 1),)),
        (model.biases, (problems,)),
    ]
    optional = [
        (model.planes, (model.width, problems)),
        (fitted.fills, (recipe.width,)),
        (fitted.centre, (model.width,)),
        (fitted.spread, (model.width,)),
    ]
    if not (
        kernel in KERNEL_NAMES
        and all(array.shape == shape for array, shape in shapes)
        and all(array is None or array.shape == shape for array, shape in optional)
        and (model.planes is not None) == (kernel == "linear")
        and model.counts.min() >= 0
        and model.counts.sum() == count
        and (
            kernel != "precomputed" or ((model.support >= 0) & (model.support < model.width)).all()
        )
        and classes == (len(recipe.target.names) if isinstance(recipe.target, Classes) else 0)
        and (not roles or len(roles.feature_names) == recipe.width + len(recipe.vocabularies))
    ):
        raise ValueError("its parts do not fit together")
    return saved
