"""What every adapter does alike: merging settings, and turning failures into `SolverError`."""

import warnings
from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, TypeAlias

from svmbench.errors import InputError, SolverError, suggestion
from svmbench.formulation import FORMULATIONS, DualQP
from svmbench.formulation.certificate.primal import checked_answer
from svmbench.solvers.interface import Request, Solution, Solver

Settings: TypeAlias = dict[str, Any]

INTEL_LICENCE = "LicenseRef-Intel-Simplified-Software-License"
"""The proprietary licence of oneDAL's and MKL's binaries."""


class Adapter(Solver):
    """A third-party back end. Its options are the adapter's `choices` and its own settings."""

    formulations: ClassVar[tuple[str, ...]] = tuple(FORMULATIONS)
    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Options that the adapter acts on itself, with the values that each takes besides "auto"."""
    iteration_limit: ClassVar[str] = "max_iter"
    """The setting that `Request.max_iter` goes to."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, values in self.choices.items():
            valid = ("auto", *values)
            if (value := self.choice(name)) not in valid:
                raise InputError(f"Unknown {name} {value!r}. {suggestion(str(value), valid)}")

    @abstractmethod
    def run(self, qp: DualQP, request: Request) -> Solution:
        """Call the back end."""

    @abstractmethod
    def setting_names(self) -> Collection[str]:
        """The back end's settings that users may give."""

    @abstractmethod
    def accuracy(self, tolerance: float) -> Settings:
        """The settings that aim for this relative gap."""

    def resources(self, request: Request) -> Settings:
        """The settings for threads, memory and output, which hold at any tolerance."""
        return {}

    def option_names(self) -> Collection[str]:
        return [*self.choices, *self.setting_names()]

    def choice(self, name: str) -> Any:
        return self.options.get(name, "auto")

    def settings(self, request: Request) -> Settings:
        """All that the back end is told, with the user's options having the last word."""
        settings = self.resources(request)
        if request.tolerance is not None:
            settings |= self.accuracy(request.tolerance)
        if request.max_iter is not None:
            settings[self.iteration_limit] = request.max_iter
        return settings | {k: v for k, v in self.options.items() if k not in self.choices}

    def solve(self, qp: DualQP, request: Request) -> Solution:
        try:
            # The status and the certificate say all that a back end's warnings would.
            with warnings.catch_warnings(action="ignore"):
                solution = self.run(qp, request)
        except (InputError, SolverError, MemoryError):
            raise
        except Exception as error:
            raise self.failure(f"{type(error).__name__}: {error}") from error
        try:
            checked_answer(qp, solution.alpha)
        except SolverError as error:
            raise self.failure(f"it gave no finite α ({solution.status})") from error
        return solution

    def failure(self, cause: str) -> SolverError:
        return SolverError(f"{self.packages[0]} failed: {cause.strip().rstrip('.')}.")


def obey_interrupt(status: str) -> None:
    """OSQP and SCS take Ctrl-C for themselves, and only say so in their status."""
    if "interrupted" in status.lower():
        raise KeyboardInterrupt


def attribute_names(settings: object) -> list[str]:
    """The settings on a back end's settings object."""
    return [
        n for n in dir(settings) if not n.startswith("_") and not callable(getattr(settings, n))
    ]
