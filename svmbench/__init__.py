"""Benchmark SVM solvers fairly, with a certificate for every answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "GridSearchCV": "tuning",
    "Hyperplane": "formulation.certificate.primal",
    "InputError": "errors",
    "NuSVC": "estimator",
    "NuSVR": "estimator",
    "OneClassSVM": "estimator",
    "Preprocessor": "pipeline",
    "PrimalSVC": "pipeline",
    "PrimalSVR": "pipeline",
    "Request": "solvers.interface",
    "SVC": "estimator",
    "SVR": "estimator",
    "Solution": "solvers.interface",
    "Solver": "solvers.interface",
    "certify": "formulation",
    "formulate": "formulation",
    "load_model": "models",
    "load_results": "api",
    "read_data": "pipeline",
    "run": "api",
    "save_model": "models",
    "solve": "solvers.certified",
}
__all__ = [
    "SVC",
    "SVR",
    "GridSearchCV",
    "Hyperplane",
    "InputError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Preprocessor",
    "PrimalSVC",
    "PrimalSVR",
    "Request",
    "Solution",
    "Solver",
    "certify",
    "formulate",
    "load_model",
    "load_results",
    "read_data",
    "run",
    "save_model",
    "solve",
]

if TYPE_CHECKING:
    from svmbench.api import load_results, run
    from svmbench.errors import InputError
    from svmbench.estimator import SVC, SVR, NuSVC, NuSVR, OneClassSVM
    from svmbench.formulation import certify, formulate
    from svmbench.formulation.certificate.primal import Hyperplane
    from svmbench.models import load_model, save_model
    from svmbench.pipeline import Preprocessor, PrimalSVC, PrimalSVR, read_data
    from svmbench.solvers.certified import solve
    from svmbench.solvers.interface import Request, Solution, Solver
    from svmbench.tuning import GridSearchCV


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'svmbench' has no attribute {name!r}")
    return getattr(import_module(f"svmbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
