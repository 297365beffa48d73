"""Where a data set comes from, and how to read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from svmbench.datasets.categories import SPELLINGS, folded
from svmbench.errors import InputError, suggestion
from svmbench.formulation import Task

SCALES = ("none", "standard", "minmax", "maxabs", "global")
CENTRING_SCALES = ("standard", "minmax")
ORIGINS = ("builtin", "path", "url", "openml", "X")


@dataclass(frozen=True)
class Source:
    """One data set. Exactly one of ``builtin``, ``path``, ``url``, ``openml`` and ``X`` is set.

    The other fields are a config's keys for a data set, which docs/data.md describes. ``options``
    are a generator's settings. With ``precomputed``, the features are a kernel matrix, whose
    columns follow the training rows. ``task`` decides how the label is read.
    """

    name: str
    builtin: str | None = None
    path: Path | None = None
    url: str | None = field(default=None, repr=False)
    checksum: str | None = None
    openml: str | int | None = None
    X: Any = field(default=None, repr=False)
    y: Any = field(default=None, repr=False)
    test: Path | str | None = field(default=None, repr=False)
    test_fraction: float = 0.25
    label: str | None = None
    positive: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    scale: str = "none"
    options: Mapping[str, Any] = field(default_factory=dict)
    precomputed: bool = False
    keep: tuple[str, ...] = ()
    encoding: str | None = None
    spellings: str = "auto"
    task: Task = Task.CLASSIFICATION
    version: int | None = None

    @property
    def unlabelled(self) -> bool:
        """Whether the user has said that no column is a label."""
        return self.task is Task.NOVELTY and folded(self.label or "") == "none"

    def __post_init__(self) -> None:
        if sum(getattr(self, origin) is not None for origin in ORIGINS) != 1:
            raise InputError(f"A data set needs exactly one of: {', '.join(ORIGINS)}.")
        if self.version is not None and (self.openml is None or str(self.openml).isdecimal()):
            raise InputError("version goes with an openml name. An OpenML id needs none.")
        for key, valid in (("scale", SCALES), ("spellings", SPELLINGS)):
            if (value := getattr(self, key)) not in valid:
                raise InputError(f"Unknown {key} {value!r}. {suggestion(value, valid)}")
        if not 0 <= self.test_fraction < 1:
            raise InputError(
                f"test_fraction must be at least 0 and below 1, not {self.test_fraction}."
            )
        if self.precomputed and self.scale != "none":
            raise InputError("A precomputed kernel cannot be scaled. Leave out scale.")
