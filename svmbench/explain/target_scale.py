"""A regression's C and ε, which are in the target's units."""

from dataclasses import replace

from svmbench._util.wording import notice, value_text
from svmbench.analysis.scores import RMSE
from svmbench.config.problem import Problem
from svmbench.formulation.outliers import compute_robust_std

_NEAR_ONE = (1 / 3, 3)


def suited_settings(spread: float, parameters: tuple[str, ...]) -> dict[str, float]:
    """What the usual defaults are to a target whose standard deviation is 1, to one digit."""
    suited = {"C": spread, "epsilon": spread / 10}
    return {name: float(f"{value:.1g}") for name, value in suited.items() if name in parameters}


def as_flags(settings: dict[str, float]) -> str:
    flags = {"C": "-C", "epsilon": "--epsilon"}
    return " ".join(f"{flags[name]} {value_text(value)}" for name, value in settings.items())


def units_remark(spread: float) -> str:
    return f"C and ε are in the target's units, and its standard deviation is {RMSE.format(spread)}"


def suited_to_target(problem: Problem) -> Problem:
    """With C = 1, a model of house prices is all but constant. Says so if it changes anything."""
    svm, (low, high) = problem.formulation, _NEAR_ONE
    if not svm.is_regression:
        return problem
    spread = compute_robust_std(problem.dataset.split().y)
    if low <= spread <= high or not 0 < spread < float("inf"):
        return problem
    settings = suited_settings(spread, svm.parameters)
    notice(f"Using {as_flags(settings)}, since {units_remark(spread)}.")
    suited = replace(problem, formulation=type(svm)(**svm.settings | settings))
    vars(suited)["dataset"] = problem.dataset  # A pipe cannot be read a second time.
    return suited
