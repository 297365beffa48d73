"""A problem as a file for another program: its rows, or its canonical QP."""

from collections.abc import Callable, Iterator
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from svmbench.errors import InputError
from svmbench.formulation import Array, DualQP, Family, Matrix, Task

# MAT version 5 stores the size of an array in 32 bits, and P needs 8n² bytes.
_MAX_MAT_VARIABLES = isqrt(2**32 // 8)


def svmlight_labels(family: Family) -> Array:
    """±1 for two classes, positions from 0 for more, a regression's targets, or else +1."""
    if family.formulation.is_regression or len(family) > 1:
        return family.labels
    return (
        family.y.astype(int)
        if family.formulation.task is Task.CLASSIFICATION
        else np.ones(family.n, int)
    )


def flush_subnormals(values: Array) -> Array:
    """Replace subnormal numbers with 0. ``strtod`` sets ERANGE for them, which LIBSVM rejects."""
    return np.where(np.abs(values) < np.finfo(np.float64).smallest_normal, 0.0, values)


def stored_entries(X: Matrix, first_index: int = 1) -> Iterator[Iterator[tuple[int, float]]]:
    """For each row, its column indices and their values, without zeros and subnormal numbers."""
    for top in range(0, X.shape[0], 1024):
        band = sparse.csr_matrix(X[top : top + 1024]).sorted_indices()
        band.data = flush_subnormals(band.data)
        band.eliminate_zeros()
        columns, values = (band.indices + first_index).tolist(), band.data.tolist()
        for start, stop in zip(band.indptr[:-1], band.indptr[1:], strict=True):
            yield zip(columns[start:stop], values[start:stop], strict=True)


def write_svmlight(family: Family, path: Path) -> None:
    """Every digit that float64 needs, and no more. A kernel's row starts with its own number."""
    if family.kernel.name == "precomputed":
        rows: Any = (
            [(0, number), *enumerate(flush_subnormals(row).tolist(), 1)]
            for number, row in enumerate(family.X, 1)
        )
    else:
        rows = stored_entries(family.X)
    with path.open("w", encoding="ascii", newline="\n") as file:
        for label, entries in zip(svmlight_labels(family).tolist(), rows, strict=True):
            features = (f"{column}:{number_text(value)}" for column, value in entries)
            print(number_text(label), *features, file=file)


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


def write_qp(family: Family, path: Path, suffix: str) -> None:
    """The canonical QP in the format of a suffix in `QP_FORMATS`. Pairs are blocks of one QP."""
    if suffix == ".mat":
        _check_mat_size(family.n)  # before P is computed
    problems = list(family)
    arrays = {
        name: [getattr(qp, name) for qp in problems] for name in ("P", "q", "A", "b", "lb", "ub")
    }
    whole = {name: _end_to_end(parts) for name, parts in arrays.items()}
    QP_FORMATS[suffix](path, whole)


def qp_bytes(family: Family) -> int:
    """The memory that `write_qp` needs at least."""
    return 8 * family.n**2 * (1 if isinstance(family, DualQP) else 2)


def _end_to_end(parts: list[Array]) -> Array:
    from scipy.linalg import block_diag

    if len(parts) == 1:
        return parts[0]
    return block_diag(*parts) if parts[0].ndim == 2 else np.concatenate(parts)


def _write_npz(path: Path, qp: dict[str, Any]) -> None:
    with path.open("wb") as file:
        np.savez(file, **qp)


def _check_mat_size(variable_count: int) -> None:
    if variable_count > _MAX_MAT_VARIABLES:
        raise InputError(
            f"The QP has {variable_count:,} variables, but a .mat file holds P for at most "
            f"{_MAX_MAT_VARIABLES:,}. Use .npz, or fewer rows."
        )


def _write_mat(path: Path, qp: dict[str, Any]) -> None:
    from scipy.io import savemat

    _check_mat_size(len(qp["P"]))
    with path.open("wb") as file:
        savemat(file, qp, oned_as="column")


def _write_mps(path: Path, qp: dict[str, Any]) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in _mps_lines(qp))


def _mps_lines(qp: dict[str, Any]) -> Iterator[str]:
    """Free MPS. QUADOBJ holds one triangle of P, for the objective qᵀα + ½αᵀPα."""
    yield from ("NAME svm", "ROWS", " N objective")
    yield from (f" E total{row}" for row in range(1, qp["b"].size + 1))
    yield "COLUMNS"
    for at, (cost, entries) in enumerate(
        zip(qp["q"].tolist(), stored_entries(qp["A"].T), strict=True), 1
    ):
        yield f" alpha{at} objective {cost!r}"
        yield from (f" alpha{at} total{row} {value!r}" for row, value in entries)
    yield "RHS"
    yield from (f" rhs total{row} {total!r}" for row, total in enumerate(qp["b"].tolist(), 1))
    yield "BOUNDS"
    caps = enumerate(qp["ub"].tolist(), 1)
    yield from (f" UP bound alpha{at} {cap!r}" for at, cap in caps if cap < np.inf)
    yield "QUADOBJ"
    for at, entries in enumerate(stored_entries(qp["P"]), 1):
        yield from (f" alpha{at} alpha{other} {value!r}" for other, value in entries if other >= at)
    yield "ENDATA"


QP_FORMATS: dict[str, Callable[[Path, dict[str, Any]], None]] = {
    ".mps": _write_mps,
    ".mat": _write_mat,
    ".npz": _write_npz,
}
