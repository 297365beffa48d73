"""Reading a source, and making its test rows agree with its training rows.

Readers are imported when they are needed: built-in data and arrays then spare the half second that
Arrow, pandas and requests take.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from scipy import sparse

from svmbench._util.wording import count_of, listed
from svmbench.datasets.builtin.catalog import read_builtin
from svmbench.datasets.examples import Examples, quoted
from svmbench.datasets.formats.arrays import from_arrays, is_frame
from svmbench.datasets.source import Source
from svmbench.errors import InputError
from svmbench.formulation.matrices import as_matrix, to_dense

if TYPE_CHECKING:
    from svmbench.datasets.tables.table import Table

Part: TypeAlias = "Table | Examples"


def read_parts(source: Source, seed: int) -> list[Examples]:
    """The training rows, and then any test rows."""
    parts = read_origin(source, seed)
    if source.test is not None:
        parts = [
            parts[0],
            _read_location(source.test, source, parts[0].names or ())[-1],
        ]
    tables = [part for part in parts if not isinstance(part, Examples)]
    matrices = [part for part in parts if isinstance(part, Examples)]
    if not matrices:
        from svmbench.datasets.tables.features import from_tables

        return from_tables(tables, source)
    if tables:
        raise InputError(
            f"{tables[0].origin} is a table and {matrices[0].origin} is not, so their columns "
            "cannot be matched. Save the training and test rows in the same format."
        )
    if any(part.indexed for part in matrices):
        from svmbench.datasets.formats.svmlight import settle_columns

        settled = settle_columns([part for part in matrices if part.indexed], source.precomputed)
        matrices = [settled.pop(0) if part.indexed else part for part in matrices]
    if any(test.count_gaps().any() for test in matrices[1:]):
        # Only an array can mark the gaps, and the two parts are stored alike.
        matrices[0] = replace(matrices[0], numbers=to_dense(matrices[0].numbers))
    return [
        matrices[0],
        *(_stored_like(matrices[0], in_order(test, matrices[0].names)) for test in matrices[1:]),
    ]


def read_origin(source: Source, seed: int, known: Sequence[str] = ()) -> Sequence[Part]:
    """What the source holds, as its format's reader gives it."""
    if source.builtin:
        return read_builtin(source.builtin, source.options, seed)
    if location := source.path or source.url:
        return _read_location(location, source, known, source.checksum)
    return [_in_memory(source)]


def in_order(part: Examples, names: Sequence[str] | None) -> Examples:
    """The rows with these columns, if both sides have names."""
    if names is None or part.names is None or part.names == tuple(names):
        return part
    places = {name: at for at, name in enumerate(part.names)}
    if missing := [quoted(name) for name in names if name not in places]:
        raise InputError(f"{part.origin} has no column named {listed(missing)}.")
    return replace(part, numbers=as_matrix(part.numbers[:, [places[name] for name in names]]))


def _read_location(
    location: Path | str, source: Source, known: Sequence[str], checksum: str | None = None
) -> list[Part]:
    from svmbench.datasets.formats.detection import read_file

    if isinstance(location, Path) or "://" not in location:
        return read_file(Path(location), source, known)
    from svmbench.datasets.downloads import read_url

    parts, note = read_url(location, checksum, lambda path: read_file(path, source, known))
    return [replace(part, notes=(note, *part.notes)) for part in parts] if note else parts


def _in_memory(source: Source) -> Part:
    X, y = source.X, source.y
    if source.openml is not None:
        from svmbench.datasets.openml import fetch_openml

        X, y = fetch_openml(source.openml, source.version)
    if is_frame(X):
        from svmbench.datasets.formats.frames import from_frame

        return from_frame(source.name, X, y)
    return from_arrays(source.name, X, y)


def _stored_like(training: Examples, test: Examples) -> Examples:
    width, test_width = training.numbers.shape[1], test.numbers.shape[1]
    if width != test_width:
        raise InputError(
            f"The test rows in {test.origin} have {count_of(test_width, 'feature')}, but the "
            f"training rows in {training.origin} have {width:,}. Give both the same features."
        )
    if sparse.issparse(training.numbers):
        return replace(test, numbers=as_matrix(sparse.csr_matrix(test.numbers)))
    return replace(test, numbers=to_dense(test.numbers))
