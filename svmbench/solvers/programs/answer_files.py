"""Answers as other programs write them. A file that holds none raises `SolverError`."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from svmbench._util.wording import count_of
from svmbench.errors import SolverError
from svmbench.formulation import Array, Family
from svmbench.formulation.certificate.primal import Hyperplane
from svmbench.formulation.svms.variables import class_pairs
from svmbench.solvers.programs.problem_files import stored_entries, svmlight_labels


def read_numbers(path: Path) -> Array:
    """The numbers of a text file, with spaces, commas or line ends between them."""
    words = path.read_text("utf-8-sig", "replace").replace(",", " ").split()
    try:
        return np.array(words, np.float64)
    except ValueError as error:
        raise SolverError(f"The answer must hold only numbers, but {str(error)[:80]}.") from error


def read_alpha(path: Path, family: Family) -> Array:
    """α, without the mistakes of layout that a certificate would show only as a gap of 1."""
    alpha, regression = read_numbers(path), family.formulation.is_regression
    if alpha.size != family.n:
        layout = "α for each row and then α*" if regression else "α for each row"
        layout += " of each pair of classes" if len(family) > 1 else ""
        raise SolverError(
            f"The answer has {count_of(alpha.size, 'number')}, but needs {family.n:,}: {layout}, "
            "with the zeros, and nothing else."
        )
    # Only a regression can have α = 0 as its optimum, where rounding may leave any signs.
    if not regression and (alpha < 0).any():
        signed = alpha * np.concatenate([qp.y for qp in family])
        if (alpha <= 0).all() or (signed >= 0).all() or (signed <= 0).all():
            raise SolverError(
                "The answer looks like yα or −α, but α is never negative. Write it without a sign."
            )
    return alpha


def read_hyperplane(path: Path, width: int) -> Hyperplane:
    numbers = read_numbers(path)
    if numbers.size != width + 1:
        raise SolverError(
            f"The answer has {numbers.size} numbers, but needs {width} weights and then the bias."
        )
    return Hyperplane(numbers[:-1], numbers[-1])


class LibsvmModelReader:
    """Turns a LIBSVM model into α. It has no row numbers, so its vectors are matched to rows.

    ``first_index`` is the index of the first feature in the model's training file, and
    ``row_numbers`` are that file's serial numbers for a precomputed kernel. The defaults are those
    of `write_svmlight`.
    """

    def __init__(
        self, family: Family, first_index: int = 1, row_numbers: Array | None = None
    ) -> None:
        self._family = family
        self._rows: dict[int, list[int]] = defaultdict(list)
        if family.kernel.name == "precomputed":
            numbers = range(1, family.gram.n + 1) if row_numbers is None else row_numbers
            rows: Iterable[Iterable[tuple[int, float]]] = ([(0, number)] for number in numbers)
        else:
            rows = stored_entries(family.X, first_index)
        for row, entries in enumerate(rows):
            self._rows[_signature(entries)].append(row)

    def read(self, path: Path, positions: dict[float, int] | None = None) -> Array:
        """``positions`` has each label's class. Other labels are as in `svmlight_labels`."""
        header, body = _model_parts(path)
        if (kind := header["svm_type"][0]) != (name := self._family.formulation.name):
            raise SolverError(f"The model is of {kind}, but the problem is {name}.")
        try:
            vectors = [line.split() for line in body.splitlines() if line.strip()]
            if len(vectors) != int(header["total_sv"][0]):
                raise ValueError("it does not have total_sv vectors")
            return self._alpha(vectors, *self._classes(header, len(vectors), positions))
        except (ValueError, LookupError) as error:
            raise SolverError(f"The LIBSVM model is damaged ({error!r:.100}).") from error

    def _classes(
        self, header: dict[str, list[str]], count: int, positions: dict[float, int] | None
    ) -> tuple[Array, Array]:
        """The classes in the model's order, and each vector's place in that order."""
        family = self._family
        if not family.classes.size:
            return np.zeros(1, int), np.zeros(count, int)
        written = {label: at for at, label in enumerate(np.unique(svmlight_labels(family)))}
        for known in (positions or {}, written):
            order = [known.get(float(label), -1) for label in header["label"]]
            if sorted(order) == list(range(family.classes.size)):
                break
        else:
            labels = " ".join(header["label"])
            raise SolverError(f"The model's labels, {labels}, are not the data's.")
        return np.array(order), np.repeat(np.arange(len(order)), np.array(header["nr_sv"], int))

    def _alpha(self, vectors: list[list[str]], order: Array, places: Array) -> Array:
        family, others = self._family, max(order.size - 1, 1)
        weights = np.array([words[:others] for words in vectors], np.float64).reshape(-1, others)
        keys = [_signature(map(_entry, words[others:])) for words in vectors]
        rows = self._match(keys, order[places], weights[:, 0])
        if not family.classes.size:
            coefficients = np.bincount(rows, weights[:, 0], family.gram.n)
            return family.formulation.alpha_from(family[0], coefficients)
        # A vector has a weight against each other class, in the model's order.
        against = np.zeros((family.gram.n, order.size))
        opponents = order[np.arange(others) + (np.arange(others) >= places[:, None])]
        against[rows[:, None], opponents] = np.abs(weights)
        parts = []
        for k, (qp, *pair) in enumerate(zip(family, *class_pairs(order.size), strict=True)):
            sizes = against[family.rows[family.variables(k)], np.where(qp.y > 0, *pair)]
            parts.append(family.formulation.alpha_from(qp, qp.y * sizes))
        return np.concatenate(parts)

    def _match(self, keys: list[int], classes: Array, weights: Array) -> Array:
        """Each vector's row. Of equal rows, the best choice gives high targets the high weights."""
        family, rows = self._family, np.empty(len(keys), np.intp)
        alike = defaultdict(list)
        for vector in weights.argsort(kind="stable"):
            alike[keys[vector], classes[vector]].append(vector)
        for (key, label), vectors in alike.items():
            found = sorted(self._rows.get(key, ()), key=family.labels.__getitem__)
            if family.classes.size:
                found = [row for row in found if family.labels[row] == label]
            if len(found) < len(vectors):
                raise SolverError(
                    f"The model's support vector {vectors[0] + 1} is no row of its class in the "
                    "data. It was trained on other rows, or on rows that were scaled otherwise."
                )
            negative = np.count_nonzero(weights[vectors] < 0)
            rows[vectors] = found[:negative] + found[len(found) - len(vectors) + negative :]
        return rows


def kernel_of_model(path: Path) -> str:
    """A LIBSVM model's kernel, in its own words."""
    header, keys = _model_parts(path)[0], ("kernel_type", "gamma", "degree", "coef0")
    return ", ".join(" ".join([key, *header[key]]) for key in keys if key in header)


def _model_parts(path: Path) -> tuple[dict[str, list[str]], str]:
    head, found, body = path.read_text("utf-8", "replace").partition("\nSV\n")
    header = {words[0]: words[1:] for line in head.splitlines() if (words := line.split())}
    if not (found and header.get("svm_type")):
        raise SolverError("The answer is not a LIBSVM model.")
    return header, body


def _entry(word: str) -> tuple[int, float]:
    column, _, value = word.partition(":")
    return int(column), float(value)


def _signature(entries: Iterable[tuple[int, float]]) -> int:
    """LIBSVM prints eight digits of each feature."""
    return hash(" ".join([f"{column}:{value:.8g}" for column, value in entries if value]))
