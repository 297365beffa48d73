"""ARFF text as a matrix, by the rules of Weka's ``ArffLoader``.

Commas and spaces both separate values, ``%`` starts a comment, either quotation mark protects a
value, and a last ``{2}`` is the row's weight. No library reads all of that: SciPy's takes no
strings, sparse rows or weights, and liac-arff, last released in 2020, no weights, tabs or comments
after values.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from operator import call, lt

import numpy as np
from scipy import sparse

from svmbench.datasets.examples import quoted
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array, Matrix

_TOKEN = re.compile(rb"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[^\s,%'"{}]+|[^\s,]""")
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
# The padding tells the unquoted signs from values, and `float` ignores it.
_MISSING, _OPEN, _CLOSE = b"\vnan", b"\v{", b"\v}"
_SIGNS = {b"?": _MISSING, b"{": _OPEN, b"}": _CLOSE}


@dataclass(frozen=True, eq=False)
class Attribute:
    """``codes`` gives each value's position, and is None for numbers."""

    name: str
    codes: dict[bytes, float] | None = None
    nominal: bool = False

    @property
    def values(self) -> list[str]:
        return [value.decode() for value in self.codes or () if value != _MISSING]


@dataclass(frozen=True, eq=False)
class Relation:
    """``cells`` holds numbers and codes, or NaN where missing. It is sparse if every row is."""

    name: str
    attributes: list[Attribute]
    cells: Matrix
    weights: Array
    lines: list[int]


def parse_arff(content: bytes, origin: str) -> Relation:
    lines = ((number, line) for number, line in enumerate(content.split(b"\n"), 1))
    name, attributes = _header(lines, origin)
    readers = [float if one.codes is None else one.codes.__getitem__ for one in attributes]
    width, all_sparse = len(attributes), True
    everything = array("i", range(width))
    values, indices, starts, weights, places = array("d"), array("i"), [0], [], []
    for number, line in lines:
        try:
            if not (tokens := _tokens(line)):
                continue
            weights.append(_take_weight(tokens))
            if tokens[0] == _OPEN:
                present = _sparse_indices(tokens, width)
                _extend(values, [readers[at] for at in present], tokens[2:-1:2])
                indices.extend(present)
            else:
                _extend(values, readers, _dense_values(tokens, line, width))
                indices.extend(everything)
                all_sparse = False
        except ValueError as error:
            raise InputError(
                f"{origin}, line {number}: {error}. Correct the line or remove it."
            ) from error
        starts.append(len(values))
        places.append(number)
    if not places:
        raise InputError(f"{origin} has no rows of data. Export it again.")
    cells = sparse.csr_matrix((np.asarray(values), indices, starts), (len(places), width))
    stored = cells if all_sparse else cells.toarray()
    return Relation(name, attributes, stored, np.array(weights), places)


def _header(lines: Iterator[tuple[int, bytes]], origin: str) -> tuple[str, list[Attribute]]:
    name, attributes = "", list[Attribute]()
    for number, line in lines:
        if line.lstrip()[:9].lower() == b"@relation":
            name = line.decode()
            continue
        try:
            keyword, *rest = _tokens(line) or [b""]
            if keyword.lower() == b"@data" and attributes:
                return name, attributes
            if keyword.lower() == b"@attribute" and len(rest) > 1:
                attributes.append(_attribute(*rest))
            elif keyword:
                raise ValueError("expected @attribute with a name and a type")
        except ValueError as error:
            raise InputError(
                f"{origin}, line {number}: the ARFF header is faulty: {error}."
            ) from error
    raise InputError(f"{origin} has no @data line. It is cut short: save it again.")


def _attribute(name: bytes, kind: bytes, *rest: bytes) -> Attribute:
    missing = {_MISSING: np.nan}
    if kind == _OPEN:
        if _CLOSE not in rest:
            raise ValueError("the list of values is never closed")
        listed = dict.fromkeys(rest[: rest.index(_CLOSE)])
        values = (value for value in listed if value != _MISSING)
        return Attribute(name.decode(), dict(zip(values, count())) | missing, nominal=True)
    if kind.lower() in (b"numeric", b"real", b"integer"):
        return Attribute(name.decode())
    if kind.lower() in (b"string", b"date"):
        # Code 0 is what a sparse row leaves out.
        return Attribute(name.decode(), defaultdict(count(1).__next__, {b"": 0} | missing))
    raise ValueError(f"the type {quoted(kind.decode())} is not numeric, nominal, string or date")


def _tokens(line: bytes) -> list[bytes]:
    if len(line.translate(None, b"'\"%{}?")) == len(line):
        return line.replace(b",", b" ").split()
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1].startswith(b"%"):
        tokens.pop()
    return [_unquoted(one) if one[0] in b"'\"" else _SIGNS.get(one, one) for one in tokens]


def _unquoted(token: bytes) -> bytes:
    if len(token) == 1:
        raise ValueError("a quotation mark is never closed")
    if b"\\" not in token:
        return token[1:-1]
    return re.sub(rb"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _take_weight(tokens: list[bytes]) -> float:
    if len(tokens) < 4 or (tokens[-3], tokens[-1]) != (_OPEN, _CLOSE):
        return 1.0
    if not 0 <= (weight := _read(float, tokens[-2])) < np.inf:
        raise ValueError(f"the weight {weight:g} must be finite and not negative")
    del tokens[-3:]
    return weight


def _sparse_indices(tokens: list[bytes], width: int) -> list[int]:
    if tokens[-1] != _CLOSE or len(tokens) % 2 or not all(map(bytes.isdigit, tokens[1:-1:2])):
        raise ValueError("the row is cut short, or is not like {0 1.5, 3 yes}")
    indices = list(map(int, tokens[1:-1:2]))
    if not all(map(lt, indices, [*indices[1:], width])):
        raise ValueError(f"the indices must rise, and lie from 0 to {width - 1}")
    return indices


def _dense_values(tokens: list[bytes], line: bytes, width: int) -> list[bytes]:
    if len(tokens) == width:
        return tokens
    # Other programs leave a missing value empty.
    if len(filled := _tokens(re.sub(rb"(^|,)\s*(?=,)", rb"\1?", line))) == width:
        return filled
    raise ValueError(f"the row's values number {len(tokens)}, but the attributes {width}")


def _extend(values: array, readers: list[Callable[[bytes], float]], tokens: list[bytes]) -> None:
    try:
        values.extend(map(call, readers, tokens))
    except (KeyError, ValueError):
        values.extend(map(_read, readers, tokens))  # which names the value


def _read(reader: Callable[[bytes], float], token: bytes) -> float:
    try:
        return reader(token)
    except (KeyError, ValueError):
        expected = "a number" if reader is float else "among its attribute's declared values"
        raise ValueError(f"{quoted(token.decode().strip())} is not {expected}") from None
