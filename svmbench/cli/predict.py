"""``svmbench predict``: a saved model's predictions for new rows."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from svmbench._util.wording import count_of, printable
from svmbench.cli.options import option
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.datasets.new_rows import NewRows
    from svmbench.models import SavedModel

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that --save or save_model wrote.")
]

_STDOUT_DESCRIPTOR = 1
_PROGRESS_FROM_ROWS = 100_000
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".mat", ".npz", ".json", ".gz", ".zip")


@dataclass(frozen=True)
class ReadingOptions:
    encoding: Annotated[
        str | None, option("NAME", "Of a text file, such as cp1252. Default: detected.")
    ] = None
    spellings: Annotated[
        str | None, option("HOW", "auto, exact or merge. Default: as in training.")
    ] = None

    def read(self, saved: "SavedModel", data: str, out: Path | None, **columns: Any) -> "NewRows":
        """The rows of DATA, unless ``out`` would replace them. ``columns`` are as in `Source`."""
        from svmbench.datasets import Source, default_name
        from svmbench.datasets.locations import places_of
        from svmbench.datasets.new_rows import read_new_rows
        from svmbench.store.files import check_destination

        if data == "-":
            with TemporaryDirectory() as folder:
                (piped := Path(folder, "stdin")).write_bytes(sys.stdin.buffer.read())
                return self.read(saved, str(piped), out, **columns)
        place = places_of(data) | columns
        spellings = (self.spellings or saved.recipe.spellings).lower()
        source = Source(default_name(data), encoding=self.encoding, spellings=spellings, **place)
        if out:
            check_destination(out, source.path)
        rows = read_new_rows(replace(saved.recipe, spellings=spellings), source)
        notes = "".join(f"; {note}" for note in rows.notes)
        print(f"{source.name}: {count_of(rows.features.shape[0], 'row')}{notes}.", file=sys.stderr)
        return rows


def predict(
    model: ModelFile,
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A file, a URL, or - for standard input. It needs no label."
        ),
    ],
    reading: ReadingOptions,
    out: Annotated[
        Path | None, option("FILE", "The CSV file to write. Default: standard output.")
    ] = None,
    keep: Annotated[
        list[str] | None, option("COLUMN", "A column to copy to the output; repeat for several.")
    ] = None,
    label: Annotated[
        str | None, option("COLUMN", "The column to score against. Default: as in training.")
    ] = None,
) -> None:
    """Predict for each row of DATA, and score the predictions if it has the label."""
    from svmbench.models import load_model
    from svmbench.models.predicting import predict_rows
    from svmbench.store.files import check_destination, csv_text, find_descriptor, write_output

    saved = load_model(model)
    if out:
        check_destination(out, model)
        if out.suffix.lower() in _NOT_CSV:
            raise InputError(f"--out: predict writes CSV, not {out.suffix}. End the name in .csv.")
        if find_descriptor(out) == _STDOUT_DESCRIPTOR:
            out = None  # so that the scores go to standard error, and not into the CSV
    rows = reading.read(saved, data, out, label=label, keep=tuple(keep or ()))
    predicted = predict_rows(saved, rows, _progress(rows.features.shape[0]))
    if out:
        write_output(out, csv_text(predicted.table))
        print(f"Wrote {out}.", file=sys.stderr)
    else:
        _print_table(csv_text(predicted.table))
    for name, score in predicted.scores.items():
        print(f"{name}: {score:.6g}", file=sys.stdout if out else sys.stderr)


def _print_table(text: str) -> None:
    """A file gets the very bytes of --out. A terminal is not given control characters to obey."""
    if sys.stdout.isatty():
        print(*map(printable, text.splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(text.encode())


def _progress(total: int) -> Callable[[int], None]:
    """Reports each tenth of many rows."""
    tenths: set[int] = set()

    def report(done: int) -> None:
        if total >= _PROGRESS_FROM_ROWS and (tenth := 10 * done // total) not in tenths:
            tenths.add(tenth)
            print(f"Predicted {done:,} of {total:,} rows ({done / total:.0%}).", file=sys.stderr)

    return report
