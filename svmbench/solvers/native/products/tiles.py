"""Kernel values in one fused pass: dot products, the kernel function and the weighted sum.

A few dozen target rows are transposed into a panel, one in each SIMD lane. Source rows stream
past it, so a tile of K lives and dies in registers. Dense sources go four at a time. A sparse
source goes alone past a wider panel, and reads only the lines for its non-zeros.

Points come scaled so that K = f(x·z + term(x) + term(z)), where f is 2ˣ or a whole power.
"""

from typing import Any, NamedTuple

import numpy as np

from svmbench.formulation import Array
from svmbench.solvers.native.jit.compiling import compiled, inlined
from svmbench.solvers.native.jit.rows import by_layout
from svmbench.solvers.native.jit.simd import (
    accumulate,
    add_pair_products,
    exp2,
    filled,
    load,
    pair_totals,
    store,
    wide_filled,
    wide_load,
    wide_width,
    width,
)
from svmbench.solvers.native.products.packing import PAIRS_A_SUM

EXPONENTIAL = -1
"""In place of a degree, for the RBF kernel."""

# Sums move to float64 this often, so that float32 rounding does not build up.
SOURCES_PER_SUM = 32


class ScaledRows(NamedTuple):
    """Rows as `compiled_view` gives them, with each one's term and the kernel's degree.

    Dense rows may be ``packed``, as `packing` makes them. Those in float64 may be the user's own,
    whose dot products have yet to be multiplied by ``factor``.
    """

    rows: Any
    terms: Array
    degree: int
    packed: bool
    factor: float


class Scratch(NamedTuple):
    """The panel, and for sparse rows each column's line in it. Both start as zeros."""

    panel: Array
    lines: Array


class Output(NamedTuple):
    """With ``weights``, K @ weights is added to ``sums``. With none, each source fills a row of
    ``block``. Both start at ``column`` and are padded to whole lanes, and ``weights`` to fours.
    """

    weights: Array
    sums: Array
    block: Array
    column: int


def summation_depth(sources: int) -> int:
    """The most additions between a kernel value and its sum in `sweep`."""
    return min(sources, SOURCES_PER_SUM) + sources // SOURCES_PER_SUM + 2


@inlined
def _kernel_values(dots: Any, degree: int) -> Any:
    if degree == EXPONENTIAL:
        return exp2(dots)
    power = dots * 0 + 1
    for _ in range(degree):
        power = power * dots
    return power


@inlined
def _packed_dots(panel: Array, first: Array, second: Array, third: Array, fourth: Array) -> Any:
    """The panel's dot products with four packed rows."""
    lanes, end = width(panel), first.size - 1
    a = b = c = d = zero = filled(panel, 0)
    for start in range(0, end, PAIRS_A_SUM):
        e = f = g = h = zero
        for k in range(np.uint64(start), np.uint64(min(start + PAIRS_A_SUM, end))):
            line = load(panel, (np.int64(k) + 1) * lanes)
            e, f = add_pair_products(e, line, first[k]), add_pair_products(f, line, second[k])
            g, h = add_pair_products(g, line, third[k]), add_pair_products(h, line, fourth[k])
        a, b, c, d = a + pair_totals(e), b + pair_totals(f), c + pair_totals(g), d + pair_totals(h)
    unit = load(panel, (end + 1) * lanes)
    return (
        a * unit * first[end],
        b * unit * second[end],
        c * unit * third[end],
        d * unit * fourth[end],
    )


def _dense_band(
    X: Any, points: ScaledRows, targets: Array, sources: Array, out: Output, scratch: Scratch
) -> None:
    panel, lanes, last = scratch.panel, width(scratch.panel), sources.size - 1
    Z, terms, degree, packed, factor = points
    weights, sums, block, column = out
    for lane in range(targets.size):
        for k in range(X.shape[1]):
            value = X[targets[lane], k]
            if X.itemsize == 4:
                panel[k + 1, lane] = value  # any arithmetic would spoil a packed one
            else:
                panel[k + 1, lane] = value * factor
    for start in range(0, sources.size, SOURCES_PER_SUM):
        total = filled(panel, 0)
        for s in range(start, min(start + SOURCES_PER_SUM, sources.size), 4):
            # A last group of under four repeats its last source.
            t, u, v = min(s + 1, last), min(s + 2, last), min(s + 3, last)
            i, j, m, n = sources[s], sources[t], sources[u], sources[v]
            base = load(panel, 0)
            a, b, c, d = base + terms[i], base + terms[j], base + terms[m], base + terms[n]
            if packed and Z.itemsize == 4:
                e, f, g, h = _packed_dots(panel, Z[i], Z[j], Z[m], Z[n])
                a, b, c, d = a + e, b + f, c + g, d + h
            else:
                for k in range(Z.shape[1]):
                    line = load(panel, (k + 1) * lanes)
                    a, b = a + line * Z[i, k], b + line * Z[j, k]
                    c, d = c + line * Z[m, k], d + line * Z[n, k]
            if degree == EXPONENTIAL:  # side by side, so that their latencies overlap
                a, b, c, d = exp2(a), exp2(b), exp2(c), exp2(d)
            else:
                a, b = _kernel_values(a, degree), _kernel_values(b, degree)
                c, d = _kernel_values(c, degree), _kernel_values(d, degree)
            if weights.size:
                total = total + a * weights[s] + b * weights[s + 1]
                total = total + c * weights[s + 2] + d * weights[s + 3]
            else:
                store(block, s * block.shape[1] + column, a)
                store(block, t * block.shape[1] + column, b)
                store(block, u * block.shape[1] + column, c)
                store(block, v * block.shape[1] + column, d)
        if weights.size:
            accumulate(sums, column, total)


def _sparse_band(
    X: Any, points: ScaledRows, targets: Array, sources: Array, out: Output, scratch: Scratch
) -> None:
    """Only the columns in use get a line. The others point at line 1, which stays zero."""
    (panel, lines), lanes, used = scratch, wide_width(scratch.panel), 0
    Z, terms, degree, _, _ = points
    weights, sums, block, column = out
    for lane in range(targets.size):
        for k in range(X.starts[targets[lane]], X.starts[targets[lane] + 1]):
            line = lines[X.columns[k]]
            used += line == 0
            line = used if line == 0 else line
            lines[X.columns[k]] = line
            panel[line + 1, lane] = X.values[k]
    for start in range(0, sources.size, SOURCES_PER_SUM):
        total = wide_filled(panel, 0)
        for s in range(start, min(start + SOURCES_PER_SUM, sources.size)):
            i = np.uint64(sources[s])
            dots = wide_load(panel, 0) + terms[i]
            for k in range(Z.starts[i], Z.starts[i + np.uint64(1)]):
                dots = dots + wide_load(panel, (lines[Z.columns[k]] + 1) * lanes) * Z.values[k]
            values = _kernel_values(dots, degree)
            if weights.size:
                total = total + values * weights[s]
            else:
                store(block, s * block.shape[1] + column, values)
        if weights.size:
            accumulate(sums, column, total)
    for line in range(used):
        store(panel, (line + 2) * lanes, wide_filled(panel, 0))
    for lane in range(targets.size):
        for k in range(X.starts[targets[lane]], X.starts[targets[lane] + 1]):
            lines[X.columns[k]] = 0


_band = by_layout(_dense_band, _sparse_band)


@compiled
def sweep(
    target_points: ScaledRows,
    targets: Array,
    source_points: ScaledRows,
    sources: Array,
    out: Output,
    scratch: Scratch,
) -> None:
    """K(targets, sources), summed or stored as ``out`` says."""
    lanes = scratch.panel.shape[1]
    for first in range(0, targets.size, lanes):
        members = targets[first : first + lanes]
        for lane in range(members.size):
            scratch.panel[0, lane] = target_points.terms[members[lane]]
        place = Output(out.weights, out.sums, out.block, out.column + first)
        _band(target_points.rows, source_points, members, sources, place, scratch)


@compiled
def add_rows(matrix: Array, rows: Array, weights: Array, first: int, sums: Array) -> None:
    """Add weights @ matrix[rows, first : first + len(sums)] to ``sums``, in float64."""
    columns, last = slice(first, first + sums.size), rows.size - 1
    for r in range(0, rows.size, 4):  # four streams keep memory busier than one
        s, t, u = min(r + 1, last), min(r + 2, last), min(r + 3, last)
        a, b = matrix[rows[r], columns], matrix[rows[s], columns]
        c, d = matrix[rows[t], columns], matrix[rows[u], columns]
        p, q, v, w = weights[r], weights[s] * (s > r), weights[t] * (t > s), weights[u] * (u > t)
        for k in range(sums.size):
            sums[k] += p * a[k] + q * b[k] + v * c[k] + w * d[k]


@compiled
def gather(matrix: Array, rows: Array, columns: Array, out: Array) -> None:
    """out[:] = matrix[rows][:, columns], with no copy of the whole rows."""
    for r in range(rows.size):
        row, place = matrix[rows[r]], out[r]
        for k in range(columns.size):
            place[k] = row[np.uint64(columns[k])]


@compiled
def mirror(K: Array, start: int, stop: int, size: int) -> None:
    """Copy the part of columns ``start`` to ``stop`` that is below them to the same rows."""
    for first in range(stop, size, 16):
        for i in range(np.uint64(start), np.uint64(stop)):
            for j in range(np.uint64(first), np.uint64(min(first + 16, size))):
                K[i, j] = K[j, i]
