"""``svmbench export``: a saved model in another program's format."""

import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from svmbench.cli.options import option
from svmbench.cli.predict import ModelFile, ReadingOptions
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.models import SavedModel


class Format(StrEnum):
    LIBSVM = "libsvm"
    ONNX = "onnx"


def export(
    model: ModelFile,
    format: Annotated[Format, option("NAME", "libsvm or onnx.", case_sensitive=False)],
    out: Annotated[Path, option("FILE", "The file to write.")],
    reading: ReadingOptions,
    rows: Annotated[
        str | None, option("DATA", "For libsvm: rows to transform as the model needs them.")
    ] = None,
    rows_out: Annotated[
        Path | None, option("FILE", "Where those rows go. Default: --out, with .rows added.")
    ] = None,
) -> None:
    """Write a saved model for LIBSVM or for an ONNX runtime."""
    from svmbench.models import load_model
    from svmbench.store.files import check_destination, is_stream, write_output

    if rows_out and not rows:
        raise InputError("--rows-out needs --rows, the data to transform.")
    if rows and format is Format.ONNX:
        raise InputError("An ONNX graph does its own preprocessing. Leave out --rows.")
    saved = load_model(model)
    check_destination(out, model, rows)
    if rows and not rows_out and is_stream(out):
        raise InputError("--rows needs --rows-out when --out is a pipe or a device.")
    files: dict[Path, str | bytes] = {}
    if format is Format.ONNX:
        files[out] = _onnx(saved)
    else:
        from svmbench.models.exports.libsvm import model_text, rows_text

        files[out] = model_text(saved)
        if rows:
            rows_out = rows_out or Path(f"{out}.rows")
            check_destination(rows_out, model)
            if rows_out.resolve() == out.resolve():
                raise InputError("--rows-out and --out need different files.")
            files[rows_out] = rows_text(saved, reading.read(saved, rows, rows_out))
        _explain_libsvm(saved, has_rows=bool(rows))
    for path, content in files.items():
        write_output(path, content)
        print(f"Wrote {path}.", file=sys.stderr)


def _onnx(saved: "SavedModel") -> bytes:
    if not find_spec("onnx"):
        raise InputError("The ONNX export needs its extra: pip install 'svmbench[onnx]'.")
    from svmbench.models.exports.onnx import onnx_bytes

    return onnx_bytes(saved)


def _explain_libsvm(saved: "SavedModel", has_rows: bool) -> None:
    from svmbench.models.exports.libsvm import libsvm_labels

    labels = libsvm_labels(saved).tolist()
    if labels != saved.classes_.tolist():
        pairs = zip(labels, saved.recipe.target.names, strict=True)
        meanings = ", ".join(f"{label} is {name!r}" for label, name in pairs)
        print(f"LIBSVM's labels are whole numbers: {meanings}.", file=sys.stderr)
    if steps := saved.recipe.steps:
        offer = "" if has_rows else " Add --rows DATA to write the transformed rows as well."
        print(
            f"The model has preprocessing, which LIBSVM's file cannot hold: it {', '.join(steps)}. "
            f"Raw rows would get wrong predictions.{offer}",
            file=sys.stderr,
        )
