"""The settings that `svmbench tune` tries: the user's, or a default placed by the data's scale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from svmbench.config.problem import Problem
from svmbench.config.settings import kernel_parameters
from svmbench.datasets import Split
from svmbench.formulation import Task
from svmbench.formulation.building import KernelSettings, resolve_kernel
from svmbench.formulation.matrices import squared_norms
from svmbench.formulation.outliers import compute_robust_std

Setting = dict[str, Any]

_STEP = 4.0
_PENALTIES = 2.0 ** np.arange(-3, 12, 2)
_GAMMAS = _STEP ** np.arange(-3, 3)
_NUS = np.array([0.05, 0.1, 0.2, 0.4, 0.6, 0.8])


@dataclass(frozen=True)
class Axis:
    """One parameter's values, ascending. Only a default one ``widens``."""

    values: tuple[Any, ...]
    widens: bool = False

    def edge(self, value: Any) -> str | None:
        """ "smallest" or "largest" if it is, and a value beyond it could exist."""
        numbers = [each for each in self.values if not isinstance(each, str)]
        if len(numbers) < 2 or value in (0, np.inf):
            return None
        return {numbers[0]: "smallest", numbers[-1]: "largest"}.get(value)

    def beyond(self, edge: str) -> Self:
        if edge == "smallest":
            return replace(self, values=(_rounded(self.values[0] / _STEP), *self.values))
        return replace(self, values=(*self.values, _rounded(self.values[-1] * _STEP)))


@dataclass(frozen=True)
class Grid:
    """For each kernel, the axes of the parameters that it and the formulation read."""

    axes: Mapping[str, Mapping[str, Axis]]

    def __iter__(self) -> Iterator[Setting]:
        for kernel, axes in self.axes.items():
            for values in product(*(axis.values for axis in axes.values())):
                yield {"kernel": kernel, **dict(zip(axes, values, strict=True))}

    def edges(self, setting: Setting) -> dict[str, str]:
        """The parameters for which a setting is at the grid's edge."""
        axes = self.axes[setting["kernel"]]
        found = {name: axis.edge(setting[name]) for name, axis in axes.items()}
        # No ν is above 1, and no degree that matters is below 1.
        natural = {"nu": setting.get("nu") == 1, "degree": setting.get("degree") == 1}
        return {name: edge for name, edge in found.items() if edge and not natural.get(name)}

    def widened(self, best: Setting) -> Self | None:
        """One step beyond ``best`` wherever it is at a default axis's edge, if it is."""
        axes = self.axes[kernel := best["kernel"]]
        wider = {
            name: axes[name].beyond(edge)
            for name, edge in self.edges(best).items()
            if axes[name].widens and (name, edge) != ("nu", "largest")
        }
        return replace(self, axes={**self.axes, kernel: {**axes, **wider}}) if wider else None


def make_grid(problem: Problem, split: Split, given: Mapping[str, Sequence[Any]]) -> Grid:
    """``given`` has the values that the user chose, by parameter, and always ``kernel``."""
    axes: dict[str, dict[str, Axis]] = {}
    for kernel in given["kernel"]:
        defaults = _default_values(problem, split, kernel)
        axes[kernel] = {
            name: Axis(tuple(sorted(set(given[name]), key=lambda v: (isinstance(v, str), v))))
            if name in given
            else Axis(tuple(defaults[name]), widens=True)
            for name in (*problem.formulation.parameters, *kernel_parameters(kernel))
        }
    return Grid(axes)


def _default_values(problem: Problem, split: Split, kernel: str) -> dict[str, Sequence[Any]]:
    """C goes with the target's spread and against the kernel's, so no unit changes the models."""
    X, svm = split.X, problem.formulation
    spread = compute_robust_std(split.y) if svm.is_regression else 1.0
    size = 1.0
    gammas: list[Any] = ["scale"]  # a polynomial's γ does little that C does not
    if kernel == "linear":
        mean = np.asarray(X.mean(axis=0)).ravel()
        size = (
            squared_norms(X - mean).mean()
            if isinstance(X, np.ndarray)
            else squared_norms(X).mean() - mean @ mean
        )
    elif kernel == "precomputed":
        size = X.diagonal().mean() - X.mean()
    elif kernel == "rbf":
        scale = resolve_kernel(X, KernelSettings(), None)
        gammas = [_rounded(gamma) for gamma in scale.gamma * _GAMMAS]
    largest_nu = 1.0
    if svm.task is Task.CLASSIFICATION and problem.class_weight != "balanced":
        counts = np.unique(split.y, return_counts=True)[1]
        largest_nu = 2 * counts.min() / (counts.min() + counts.max())
    # A regression's fits slow down most at a large C, so it gets there only by widening.
    penalties = _PENALTIES[:6] if svm.is_regression else _PENALTIES
    return {
        "C": [_rounded(C) for C in penalties * spread / (size if size > 0 else 1.0)],
        "nu": [_rounded(nu) for nu in _NUS * largest_nu],
        "epsilon": [_rounded(0.1 * spread)],
        "gamma": gammas,
        "degree": [problem.kernel.degree],
        "coef0": [problem.kernel.coef0],
    }


def _rounded(value: float) -> float:
    """So that the value printed is the value tried."""
    return float(f"{value:.4g}")
