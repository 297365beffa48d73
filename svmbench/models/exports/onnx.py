"""An ONNX graph from raw columns to predictions, in plain float64 operators.

ONNX's own SVM operators work in float32, which loses the second decimal at C = 1000.
"""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from scipy import sparse

from svmbench import __version__
from svmbench.datasets.preprocessing import extremes
from svmbench.datasets.recipe import Recipe
from svmbench.formulation import Array, Matrix, Model, Task
from svmbench.formulation.kernels import EPSILON
from svmbench.formulation.matrices import (
    SPARSE_BELOW,
    density,
    row_entries,
    squared_norms,
    to_dense,
)
from svmbench.formulation.svms.variables import class_pairs
from svmbench.models.exports.accuracy import FILE_TOLERANCE, check_accuracy
from svmbench.models.exports.indicators import indicator_lookups
from svmbench.models.exports.kernel_sums import as_kernel_sums
from svmbench.models.exports.onnx_graph import Graph
from svmbench.models.saved import SavedModel

_OPSETS, _IR_VERSION = {"": 20, "ai.onnx.ml": 2}, 9
# A sparse product takes one row at a time, which is slower, so small matrices are stored dense.
_MAX_DENSIFIED_ENTRY_COUNT = 2**12


def onnx_bytes(saved: SavedModel) -> bytes:
    graph, model = Graph(), saved.model
    check_accuracy(model, saved.estimate_rounding_error(), FILE_TOLERANCE)
    values = _decision_values(graph, model, _preprocessed(graph, saved.recipe))
    prediction, decision = _answers(graph, saved, values)
    labels = saved.classes_.dtype if saved.classes_.size else np.dtype(np.int64)
    if model.task is Task.REGRESSION:
        labels = np.dtype(np.float64)
    wide = [saved.classes_.size] if saved.classes_.size > 2 else []
    outputs = [
        helper.make_tensor_value_info(
            graph.apply("Identity", value, output=graph.make_unique_name(name)),
            kind,
            ["rows", *shape],
        )
        for name, value, kind, shape in (
            ("prediction", prediction, helper.np_dtype_to_tensor_dtype(labels), []),
            ("decision", decision, TensorProto.DOUBLE, wide),
        )
    ]
    inputs = list(graph.inputs.values())
    return helper.make_model(
        helper.make_graph(graph.nodes, model.formulation, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="svmbench",
        producer_version=__version__,
    ).SerializeToString()


def _preprocessed(graph: Graph, recipe: Recipe) -> str:
    roles, fitted, do = recipe.roles, recipe.preprocessing, graph.apply
    if roles is None:
        numbers, texts = [graph.add_input("X", TensorProto.DOUBLE, recipe.width)], []
    else:
        kinds = dict.fromkeys(roles.numbers, TensorProto.DOUBLE)
        kinds |= dict.fromkeys(roles.texts, TensorProto.STRING)
        inputs = {at: graph.add_input(roles.names[at], kinds[at], 1) for at in sorted(kinds)}
        numbers, texts = ([inputs[at] for at in part] for part in (roles.numbers, roles.texts))
    parts = [do("Concat", *numbers, axis=1)] if numbers else []
    if numbers and fitted.fills is not None:
        parts = [do("Where", do("IsNaN", *parts), fitted.fills, *parts)]
    for text, lookup, codes in zip(
        texts, indicator_lookups(recipe), fitted.categories, strict=True
    ):
        table: dict[str, Any] = {
            "keys_strings": list(lookup),
            "values_int64s": list(lookup.values()),
        }
        place = do("LabelEncoder", text, domain="ai.onnx.ml", default_int64=-1, **table)
        parts.append(_floats(graph, do("Equal", place, np.arange(codes.size))))
    X = do("Concat", *parts, axis=1)
    X = X if fitted.centre is None else do("Sub", X, fitted.centre)
    return X if fitted.spread is None else do("Div", X, fitted.spread)


def _decision_values(graph: Graph, model: Model, X: str) -> str:
    """A column for each problem, as `Model.decision_values` has."""
    do = graph.apply
    if model.planes is not None:
        return do("Add", _multiply(graph, X, model.planes), model.biases)
    model = as_kernel_sums(model)
    K, weights = _kernel_values(graph, model, X), model.weights
    sums = [
        do("MatMul", do("Slice", K, [start], [stop], [1]), weights[:, start:stop].T)
        for start, stop in pairwise(model.group_edges)
    ]
    if len(sums) == 1:
        return do("Add", *sums, model.biases)
    # A pair's value is what each of its two classes' vectors add against the other.
    (first, second), joined = class_pairs(len(sums)), do("Concat", *sums, axis=1)
    places = first * len(weights) + second - 1, second * len(weights) + first
    return do("Add", do("Add", *(do("Gather", joined, at, axis=1) for at in places)), model.biases)


def _kernel_values(graph: Graph, model: Model, X: str) -> str:
    do, kernel = graph.apply, model.kernel
    if kernel.name == "precomputed":
        return do("Gather", X, model.support, axis=1)
    if kernel.name == "poly":
        products = _multiply(graph, X, model.vectors.T)
        inner = do("Add", do("Mul", products, kernel.gamma), kernel.coef0)
        return do("Pow", inner, float(kernel.degree))
    return do("Exp", do("Mul", _compute_squared_distances(graph, model, X), -kernel.gamma))


def _compute_squared_distances(graph: Graph, model: Model, X: str) -> str:
    """Compute ‖x − v‖² for each row and support vector.

    Most columns go through the matrix product in ‖x‖² − 2x·v + ‖v‖². Columns in which those terms
    would cancel are subtracted one at a time.
    """
    do, vectors = graph.apply, model.vectors
    centred_X, centred = X, vectors
    if not _is_stored_sparse(vectors):
        # Measured from the vectors' median, the terms cancel least.
        origin = np.median(vectors := to_dense(vectors), axis=0)
        centred_X, centred = do("Sub", X, origin), vectors - origin
    wide_columns = _find_cancelling_columns(model, centred)
    if wide_columns.size:
        # A product with zero removes the columns from the expansion.
        is_expanded = np.isin(np.arange(model.width), wide_columns, invert=True)
        centred = centred @ sparse.diags(is_expanded.astype(np.float64), format="csr")
        mask = do(
            "ScatterElements",
            _fill(graph, [model.width], 1),
            wide_columns,
            np.zeros(wide_columns.size),
        )
        centred_X = do("Mul", centred_X, mask)
    row_norms = do("ReduceSum", do("Mul", centred_X, centred_X), [1])
    products = _multiply(graph, centred_X, -2 * centred.T)
    distances = do("Add", do("Add", row_norms, squared_norms(centred)), products)
    if not wide_columns.size:
        return distances
    entries = sparse.csc_matrix(vectors[:, wide_columns])

    def add_column(total: str, column: str, start: str, stop: str) -> str:
        indices, values = (
            do("Slice", part, start, stop) for part in (entries.indices, entries.data)
        )
        coordinates = do("ScatterElements", _fill(graph, [vectors.shape[0]], 0), indices, values)
        differences = do("Sub", do("Gather", X, column, axis=1), coordinates)
        return do("Add", total, do("Mul", differences, differences))

    indices = wide_columns, entries.indptr[:-1], entries.indptr[1:]
    sequences = [(part[:, None].astype(np.int64), TensorProto.INT64, 1) for part in indices]
    return graph.fold(add_column, distances, *sequences)


def _find_cancelling_columns(model: Model, vectors: Matrix) -> Array:
    """Return the widest columns, without which the expansion of ‖x − v‖² is accurate enough.

    A kernel value is negligible unless x is near v, so its relative error is a few roundings of
    γ‖v‖² whatever the input. The weights carry that error into the decision value.
    """
    weight_norm = np.linalg.norm(model.weights) + np.abs(model.biases).max()
    error_per_size = 4 * EPSILON * row_entries(vectors) ** 0.5 * weight_norm

    def is_accurate(columns: Array) -> bool:
        # At γ‖v‖² ≤ 1, subtracting first would be no more accurate.
        size = model.kernel.gamma * squared_norms(vectors[:, columns]).max()
        return size <= 1 or size * error_per_size <= FILE_TOLERANCE / 10

    low, high = extremes(vectors)
    order = np.argsort(-np.maximum(-low, high), kind="stable")
    if is_accurate(order):
        return order[:0]
    count = bisect_left(range(order.size), True, key=lambda count: is_accurate(order[count:]))
    return np.sort(order[:count])


def _multiply(graph: Graph, X: str, matrix: Matrix) -> str:
    """Compute X @ matrix. ONNX has no sparse product, so that is a gather and a scatter."""
    do = graph.apply
    if not _is_stored_sparse(matrix):
        return do("MatMul", X, to_dense(matrix))
    entries = matrix.tocoo()

    def multiply_row(row: str) -> str:
        terms = do("Mul", do("Gather", row, entries.row), entries.data)
        zeros = _fill(graph, [matrix.shape[1]], 0)
        return do("ScatterElements", zeros, entries.col, terms, reduction="add")

    return graph.map_rows(multiply_row, X)


def _is_stored_sparse(matrix: Matrix) -> bool:
    return density(matrix) < SPARSE_BELOW and math.prod(matrix.shape) > _MAX_DENSIFIED_ENTRY_COUNT


def _fill(graph: Graph, shape: list[int], value: float) -> str:
    return graph.apply("Expand", float(value), shape)


def _answers(graph: Graph, saved: SavedModel, values: str) -> tuple[str, str]:
    """The prediction and the decision, as `SavedModel` makes them."""
    do, classes = graph.apply, saved.classes_
    if classes.size <= 2:
        decision = do("Squeeze", values, [1])
        if saved.model.task is Task.REGRESSION:
            return decision, decision
        above = do("GreaterOrEqual" if classes.size else "Greater", decision, 0.0)
        winner = do("Cast", above, to=TensorProto.INT64)
        return do("Gather", classes if classes.size else [-1, 1], winner), decision
    # Each class's pairs, as indices into the pairs' values for their first and then second class.
    (first, second), pair_count = class_pairs(classes.size), saved.model.biases.size
    indices = np.empty((classes.size, classes.size - 1), np.int32)
    indices[first, second - 1] = np.arange(pair_count)
    indices[second, first] = np.arange(pair_count) + pair_count
    indices_name = graph.add_constant(indices)

    def sum_by_class(for_first: str, for_second: str) -> str:
        by_class = do("Gather", do("Concat", for_first, for_second, axis=1), indices_name, axis=1)
        return do("ReduceSum", by_class, [2], keepdims=0)

    second_wins = _floats(graph, do("GreaterOrEqual", values, 0.0))
    votes = sum_by_class(do("Sub", 1.0, second_wins), second_wins)
    confidence = sum_by_class(do("Neg", values), values)
    squeezed = do("Div", confidence, do("Mul", do("Add", do("Abs", confidence), 1.0), 3.0))
    decision = do("Add", votes, squeezed)
    winner = do("ArgMax", decision if saved.break_ties else votes, axis=1, keepdims=0)
    return do("Gather", classes, winner), decision


def _floats(graph: Graph, truths: str) -> str:
    return graph.apply("Cast", truths, to=TensorProto.DOUBLE)
