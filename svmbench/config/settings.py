"""A sweep's settings, with every default filled in and every list expanded."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from svmbench._util.redaction import redact
from svmbench.datasets import Source
from svmbench.formulation import FORMULATIONS, ClassWeight, Formulation, Kernel, Task
from svmbench.formulation.building import KernelSettings
from svmbench.solvers.reference import SolverRef

DEFAULT_TOLERANCE = 1e-6
DEFAULT_FORMULATION = FORMULATIONS["c_svc"]()


def unused_setting(key: str, formulations: Iterable[str]) -> str | None:
    """What to say if none of these formulations reads ``nu``, ``epsilon`` or ``class_weight``."""
    users = [
        name
        for name, kind in FORMULATIONS.items()
        if key in kind.parameters or (key == "class_weight" and kind.task is Task.CLASSIFICATION)
    ]
    if set(given := list(dict.fromkeys(formulations))) & set(users):
        return None
    return (
        f"There is no {key} in {' or '.join(given)}. Leave it out, or set formulation "
        f"(--formulation) to {' or '.join(users)}."
    )


def kernel_parameters(name: str) -> tuple[str, ...]:
    """Those of `KernelSettings` that a kernel uses."""
    return {"rbf": ("gamma",), "poly": ("gamma", "degree", "coef0")}.get(name, ())


def parameter_values(kernel: "Kernel | KernelSettings") -> dict[str, Any]:
    return {name: getattr(kernel, name) for name in kernel_parameters(kernel.name)}


@dataclass(frozen=True)
class Limits:
    """What one solve may take: seconds, and bytes (None is most of the free memory)."""

    time: float = 60.0
    memory: int | None = None


@dataclass(frozen=True)
class DatasetSettings:
    """One data set, the seed to load it with, and the problems to pose on it.

    The ``formulations`` all have the source's task. With ``folds``, they and the kernels are grids.
    """

    source: Source
    samples: tuple[int | None, ...] = (None,)
    kernels: tuple[KernelSettings, ...] = (KernelSettings(),)
    formulations: tuple[Formulation, ...] = (DEFAULT_FORMULATION,)
    class_weights: tuple[ClassWeight, ...] = (None,)
    seed: int = 0
    folds: int | None = None


@dataclass(frozen=True)
class Config:
    """A whole sweep. A tolerance of None runs a back end at its own settings.

    ``seed`` is the first seed given. Each data set carries the one that it is loaded with.
    ``written`` is the `saved_form` that a run keeps.
    """

    name: str
    seed: int
    repeats: int
    limits: Limits
    tolerances: tuple[float | None, ...]
    threads: tuple[int, ...]
    solvers: tuple[SolverRef, ...]
    datasets: tuple[DatasetSettings, ...]
    trace: bool = False
    written: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    def as_json(self) -> dict[str, Any]:
        """The settings as strict JSON values.

        Runs get shared, so this leaves out arrays, the folders that files are in, and the parts
        of a URL that can hold a secret.
        """
        text = json.dumps(self, default=_plain)
        record = json.loads(text, parse_constant=lambda infinity: str(float(infinity)))
        for solver in record["solvers"]:
            solver["name"] = Path(solver["name"]).name
        return redact(record)


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return value.name
    if isinstance(value, Formulation):
        return {"name": value.name, **value.settings}
    return {
        one.name: getattr(value, one.name)
        for one in fields(value)
        if one.name not in ("X", "y", "written")
    }
