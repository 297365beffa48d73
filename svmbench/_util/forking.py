"""What keeps a forked child from waiting for a lock that another of its parent's threads held."""

import logging  # noqa: F401  (so that a fork takes its lock after the ones below, as imports do)
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached_property(Generic[_Value]):
    """``functools.cached_property`` without the lock that Python 3.11 keeps for each class."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


def fork_waits_for(lock: Any) -> Any:
    """Make a fork wait until no other thread holds this re-entrant lock."""
    if hasattr(os, "register_at_fork"):
        release = lock.release
        os.register_at_fork(before=lock.acquire, after_in_parent=release, after_in_child=release)
    return lock


importing = fork_waits_for(threading.RLock())
"""Held round an import that happens during a fit. A child could never finish such an import."""
