"""Spreads work that releases the GIL over threads, in pieces short enough that Ctrl-C is prompt."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

_Result = TypeVar("_Result")

# Waking a thread costs tens of microseconds, so shorter work stays on the caller's.
_SHORTEST_PIECE_NS = 100_000
_LONGEST_PIECE_NS = 3_000_000


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="svmbench")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)  # threads do not survive a fork


def spread(
    work: Callable[[int, int], _Result],
    size: int,
    nanoseconds: float,
    threads: int,
    unit: int = 1,
    pieces: int = 1,
) -> list[_Result]:
    """``work(start, stop)`` for pieces of ``range(size)`` that start at multiples of ``unit``.

    ``nanoseconds`` is a rough cost of the whole, and ``pieces`` the fewest that are wanted if it
    is large enough. The results are in order, whichever thread
    made them.
    """
    count = min(threads, int(nanoseconds / _SHORTEST_PIECE_NS))
    count *= 1 + int(nanoseconds / _LONGEST_PIECE_NS / threads)
    count = max(count, min(pieces, int(nanoseconds / _SHORTEST_PIECE_NS)))
    if count <= 1 or size <= unit:
        return [work(0, size)]
    step = -(-size // (count * unit)) * unit
    starts = range(0, size, step)
    waiting = iter(starts)
    results: dict[int, _Result] = {}

    def drain() -> None:
        for start in waiting:
            results[start] = work(start, min(start + step, size))

    # NumPy keeps its handling of floating-point errors in the context.
    helpers = range(min(threads, len(starts)) - 1)
    others = [_executor().submit(copy_context().run, drain) for _ in helpers]
    try:
        drain()
    finally:
        for _ in waiting:  # after an interrupt, leave the other threads nothing to start
            pass
        for other in others:
            if not other.cancel():
                other.result()
    return [results[start] for start in starts]
