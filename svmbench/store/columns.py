"""The rows of a run's tables. Their columns, in order and with their pandas types, follow."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from svmbench.formulation import Certificate, Family, Model
from svmbench.formulation.certificate.primal import PrimalCertificate
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP
from svmbench.status import Status

DEFAULT_SETTINGS = "default"
"""The ``tolerance`` of a trial that runs a back end at its own settings."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One trial's result. docs/results.md says what each field means.

    A field's default is what a trial has where it has no value, and what a run that was saved
    before the field existed is read as.
    """

    dataset: str = ""
    n_samples: int = 0
    n_features: int = 0
    kernel: str = ""
    gamma: float | None = None
    C: float | None = None
    solver: str = ""
    tolerance: float | str = DEFAULT_SETTINGS
    threads: int = 0
    status: Status = Status.ERROR
    message: str = ""
    solver_status: str = ""
    iterations: int | None = None
    time_s: float | None = None
    setup_s: float | None = None
    solve_s: float | None = None
    peak_memory_mb: float | None = None
    objective: float | None = None
    primal_objective: float | None = None
    gap: float | None = None
    bias: float | None = None
    primal_infeasibility: float | None = None
    dual_infeasibility: float | None = None
    complementarity: float | None = None
    n_support: int | None = None
    sv_jaccard: float | None = None
    sv_conflicts: int | None = None
    prediction_agreement: float | None = None
    train_accuracy: float | None = None
    test_accuracy: float | None = None
    problem: str = ""
    trial: str = ""
    degree: int | None = None
    coef0: float | None = None
    class_weight: str = ""
    sparse: bool = False
    solver_name: str = ""
    solver_options: str = ""
    solver_version: str = ""
    licence: str = ""
    install: str = ""
    form: str = ""
    setting: float | None = None
    claimed_success: bool = False
    repeats: int = 0
    time_limit_s: float | None = None
    machine: str = ""
    jobs: int = 0
    formulation: str = "c_svc"
    nu: float | None = None
    epsilon: float | None = None
    n_classes: int | None = None
    train_balanced_accuracy: float | None = None
    test_balanced_accuracy: float | None = None
    train_f1: float | None = None
    test_f1: float | None = None
    train_roc_auc: float | None = None
    test_roc_auc: float | None = None
    train_rmse: float | None = None
    test_rmse: float | None = None
    train_r2: float | None = None
    test_r2: float | None = None
    primal: bool = False
    clock: str = "solve"
    reported_time_s: float | None = None
    folds: int | None = None
    fits: int | None = None
    cpu_time_s: float | None = None


class StepRow(NamedTuple):
    """A setting that a trial tried."""

    setting: float | None
    time_s: float | None
    gap: float
    error: float
    certified: bool


class TimingRow(NamedTuple):
    """A timed repeat, and the time of the calibration workload at that moment.

    ``time_s`` is ``wall_time_s`` less the time spent waiting for a processor.
    """

    time_s: float
    calibration_s: float
    cpu_time_s: float | None = None
    wall_time_s: float | None = None


class TraceRow(NamedTuple):
    """How far a solve had come at one moment. The score is accuracy, or R² for a regression."""

    time_s: float
    iterations: int | None
    gap: float
    test_score: float | None


def _columns(row: type) -> dict[str, str | None]:
    """A count that may be missing is a real number, so that it can be NaN."""
    types = {str: "str", Status: "str", int: "int64", bool: "bool", float | str: None}
    return {name: types.get(kind, "float64") for name, kind in row.__annotations__.items()}


TRIALS = _columns(Row)
STEPS = {"trial": "str", **_columns(StepRow)}
TIMINGS = {"trial": "str", **_columns(TimingRow)}
TRACES = {"trial": "str", "solver": "str", **_columns(TraceRow)}


def model_of(certificate: Certificate | PrimalCertificate) -> Model:
    return certificate.model if isinstance(certificate, PrimalCertificate) else Model(certificate)


def problem_columns(qp: Family) -> dict[str, Any]:
    """The result columns that describe a posed problem, but for its kernel."""
    return {
        "n_samples": qp.gram.n,
        "n_features": qp.X.shape[1],
        "formulation": qp.formulation.name,
        "n_classes": qp.classes.size or None,
        **qp.formulation.settings,
    }


def answer_columns(
    certificate: Certificate | PrimalCertificate, model: Model | None = None
) -> dict[str, Any]:
    """The result columns that follow from a certificate alone. Pairs have no one bias."""
    model = model or model_of(certificate)
    shared = {
        "primal_objective": certificate.primal_objective,
        "gap": certificate.gap,
        "bias": model.bias if len(certificate.qp) == 1 else None,
    }
    if isinstance(certificate, PrimalCertificate):
        return shared
    return {
        "objective": certificate.objective,
        **shared,
        "primal_infeasibility": certificate.primal_infeasibility,
        "dual_infeasibility": certificate.dual_infeasibility,
        "complementarity": certificate.complementarity,
        "n_support": int(certificate.support.sum()),
    }


def gap_asked(tolerance: float | str) -> float:
    """The gap that a value of the ``tolerance`` column has to certify."""
    return DEFAULT_SETTINGS_GAP if isinstance(tolerance, str) else float(tolerance)
