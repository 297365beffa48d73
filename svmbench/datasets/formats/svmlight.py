"""The svmlight format of LIBSVM: ``label index:value ...``, with comments and ``qid``.

Arrow's string kernels do the parsing. scikit-learn's reader takes twice as long (0.56 s against
0.28 s for 100,000 rows) after 0.6 s to import it, and names no line in its errors.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from svmbench.datasets.examples import SEVERAL_LABELS, Examples, quoted
from svmbench.datasets.schemas import Indexing
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array

MAX_FEATURE_INDEX = 100_000_000

_SUFFIXES = {".svm", ".svmlight", ".libsvm"}
_DENSE_FROM_SHARE = 2 / 3  # where a dense array is the smaller of the two
_BLOCK_BYTES = 2**22
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_UNLABELLED = re.compile(rb"(?:\s|#[^\n]*+)*+\d+:")
_PAIRS = re.compile(rb"([-+.,\w]+|\d+:[-+.\w]+)(\s+(qid|-?\d+):[-+.\w]*)+")


def is_svmlight(content: bytes, path: Path) -> bool:
    """By its name, or if at least half of the first lines that hold more than a label say so."""
    lines = (line.partition(b"#")[0].split(maxsplit=4)[:4] for line in islice(BytesIO(content), 99))
    votes = [bool(_PAIRS.fullmatch(b" ".join(words))) for words in lines if len(words) > 1]
    named = _SUFFIXES.intersection(map(str.lower, path.suffixes))
    return bool(named) or 2 * sum(votes) >= max(len(votes), 1)


def read_svmlight(content: bytes, origin: str) -> Examples:
    """The rows, with each value in the column of its index. `settle_columns` finishes the job."""
    if unlabelled := _UNLABELLED.match(content):
        content = re.sub(rb"(?m)^(?=[ \t]*\d+:)", b"0 ", content)
    blocks = [_parse(text, first_line, origin) for text, first_line in _blocks(content)]
    labels, lines, counts, indices, values = map(np.concatenate, zip(*blocks, strict=True))
    if not labels.size:
        raise _no_features(origin)
    starts = np.append(0, np.cumsum(counts))
    X = sparse.csr_matrix(
        (values, indices, starts), shape=(labels.size, int(indices.max(initial=0)) + 1)
    )
    X.sort_indices()
    if not X.has_canonical_format:
        rows = np.repeat(np.arange(labels.size), counts)
        at = np.argmax((np.diff(X.indices) == 0) & (np.diff(rows) == 0))
        raise InputError(
            f"{origin}, line {lines[rows[at]]}: index {X.indices[at]} appears twice. Keep one."
        )
    return Examples(origin, X, None if unlabelled else labels, indexed=True)


def _no_features(origin: str) -> InputError:
    return InputError(f"{origin} has no features: expected lines like '1 3:0.5 7:2'.")


def _blocks(content: bytes) -> Iterator[tuple[bytes, int]]:
    """Runs of whole lines, so that the temporary strings stay small."""
    start, line = 0, 1
    while start < len(content):
        end = content.find(b"\n", start + _BLOCK_BYTES) + 1 or len(content)
        yield (text := content[start:end]), line
        start, line = end, line + text.count(b"\n")


def _parse(text: bytes, first_line: int, origin: str) -> tuple[Array, ...]:
    """Each row's label, line and number of entries, and each entry's index and value."""
    if b"#" in text or b"qid:" in text:
        text = re.sub(rb"#[^\n]*|[ \t]qid:\d+", b"", text)
    rows = pc.utf8_trim_whitespace(pa.array(text.split(b"\n"), pa.string()))
    filled = pc.not_equal(rows, "")
    lines = np.flatnonzero(filled.to_numpy(zero_copy_only=False)) + first_line
    words = pc.utf8_split_whitespace(rows.filter(filled))
    counts = pc.list_value_length(words).to_numpy() - 1
    heads, pairs = pc.list_element(words, 0), pc.list_slice(words, 1).flatten()

    def require(good: Array | pa.Array, among: pa.Array, complaint: str) -> None:
        if not (good := np.asarray(good)).all():
            at = int(good.argmin())
            line = lines[at] if among is heads else np.repeat(lines, counts)[at]
            raise InputError(f"{origin}, line {line}: {quoted(among[at].as_py())} {complaint}.")

    require(
        pc.invert(pc.match_substring_regex(heads, "^[0-9]+,[0-9,]*$")),
        heads,
        f"is a list, but {SEVERAL_LABELS} Keep one, or write any decimal comma as a point",
    )
    require(pc.match_substring_regex(heads, f"^{_NUMBER}$"), heads, "is not a number for a label")
    labels = heads.cast(pa.float64()).to_numpy()
    require(np.isfinite(labels), heads, "is not a finite label")
    halves = pc.split_pattern(pairs, ":", max_splits=1)
    try:
        indices = pc.list_element(halves, 0).cast(pa.uint32()).to_numpy()
        values = pc.list_element(halves, 1).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        require(
            pc.match_substring_regex(pairs, f"^[0-9]+:{_NUMBER}$"),
            pairs,
            "is not index:value with a finite value. The line is cut short or mistyped",
        )
        # Well-formed pairs fail only on an index beyond 32 bits, which is refused next.
        indices, values = halves.flatten().cast(pa.float64()).to_numpy().reshape(-1, 2).T
    require(
        indices <= MAX_FEATURE_INDEX,
        pairs,
        f"has an index above the limit of {MAX_FEATURE_INDEX:,}. Renumber the features",
    )
    require(np.isfinite(values), pairs, "has a value that is not finite. Correct or remove it")
    return labels, lines, counts, indices.astype(np.int32), values


def settle_columns(parts: list[Examples], precomputed: bool) -> list[Examples]:
    """Give the training and test files one index base, one width and one storage."""
    if not parts[0].numbers.nnz:
        raise _no_features(parts[0].origin)
    training, end = parts[0].numbers, max(part.numbers.shape[1] for part in parts)
    numbered = precomputed and training.shape[1] > training.shape[0] and not training.indices.all()
    base = int(numbered or all(part.numbers.indices.all() for part in parts))
    indexing = Indexing(base, _row_numbers(parts[0]) if numbered else None)
    matrices = [indexing.columns(part.numbers, end - base) for part in parts]
    dense = matrices[0].nnz >= _DENSE_FROM_SHARE * matrices[0].shape[0] * matrices[0].shape[1]
    notes = () if base else ("indices count from 0",)
    return [
        replace(
            part,
            numbers=X.toarray() if dense else X,
            notes=part.notes + notes,
            indexed=False,
            schema=indexing,
        )
        for part, X in zip(parts, matrices, strict=True)
    ]


def _row_numbers(kernel: Examples) -> Array:
    """LIBSVM's precomputed kernels keep at index 0 the index under which other rows list a row."""
    numbers, last = kernel.numbers[:, 0].toarray().ravel(), kernel.numbers.shape[1] - 1
    if (wrong := ~np.isin(numbers, np.arange(1, last + 1))).any():
        raise InputError(
            f"{kernel.origin}, row {wrong.argmax() + 1}: a precomputed kernel needs the row's "
            f"number at index 0, from 1 to {last:,}, not {numbers[wrong][0]:g}."
        )
    return numbers.astype(int)
