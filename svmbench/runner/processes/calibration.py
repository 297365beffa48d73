"""A fixed workload whose time says how fast the machine is at this moment.

It uses no other part of svmbench, so no change to a solver can move it. Changing it makes saved
runs incomparable with new ones.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from svmbench._util.stopwatch import Stopwatch
from svmbench.formulation import Array

# Saved runs hold the time of 72 rounds, about 15 ms. Fewer are timed, after one for the caches.
_REPORTED_ROUNDS, _TIMED_ROUNDS = 72, 16
_INTERPRETER_STEPS = 2500
_PRODUCTS = 10
_MATRIX_ROWS = 48  # too small for BLAS to start threads
_VECTOR_ENTRIES = 2**15


def calibrate(core: int | None = None) -> float:
    """The seconds that the workload takes now, on one thread, and on ``core`` if it is given."""
    arrays = _arrays()
    with _held_to(core):
        _work(*arrays)
        stopwatch = Stopwatch()
        for _ in range(_TIMED_ROUNDS):
            _work(*arrays)
        return stopwatch.stop().time_s * _REPORTED_ROUNDS / _TIMED_ROUNDS


@contextmanager
def _held_to(core: int | None) -> Iterator[None]:
    if sys.platform != "linux" or core not in (allowed := os.sched_getaffinity(0)):
        yield
        return
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@cache
def _arrays() -> tuple[Array, Array, Array, Array]:
    """Return the inputs and the outputs."""
    matrix = np.linspace(-1, 1, _MATRIX_ROWS**2).reshape(_MATRIX_ROWS, _MATRIX_ROWS)
    vector = np.linspace(-8, 0, _VECTOR_ENTRIES)
    return matrix, np.empty_like(matrix), vector, np.empty_like(vector)


def _work(matrix: Array, product: Array, vector: Array, values: Array) -> None:
    """What solvers spend time on: the interpreter, matrix products and passes over arrays."""
    total = 0
    for step in range(_INTERPRETER_STEPS):
        total += step * step % 7
    for _ in range(_PRODUCTS):
        np.matmul(matrix, matrix, out=product)
    np.exp(vector, out=values)
    np.multiply(values, vector, out=values)
    np.sqrt(np.abs(values, out=values), out=values)
