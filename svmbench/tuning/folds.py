"""One fold's rows, prepared once for all the tasks that use them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from svmbench.formulation import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to score, which candidates and threads share and must not modify.

    ``copy_input`` returns a new copy of ``X`` as it was before the steps of a pipeline. Only
    user-defined scorers need it.
    """

    X: Any
    y: Any
    weights: Array | None = None
    copy_input: Callable[[], Any] | None = None


@dataclass(frozen=True, eq=False)
class Fold:
    """What the SVM is fitted on, and the rows that score it, by "test" and "train".

    ``around`` puts a fitted SVM back after its pipeline's fitted steps.
    """

    X: Any
    y: Any
    sample_weight: Any
    scored: dict[str, Rows]
    around: Callable[[Any], Any] | None = None


@dataclass(eq=False)
class LazyFold:
    """The first task to ask prepares it, and it is freed with the last."""

    prepare: Callable[[], Fold]
    _fold: Fold | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self) -> Fold:
        with self._lock:
            self._fold = self._fold or self.prepare()
            return self._fold
