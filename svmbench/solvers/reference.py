"""How a solver is named, from the config to its process and its row."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

from svmbench._util.redaction import redact


class Origin(Enum):
    """Where a solver's code is found."""

    REGISTERED = auto()
    MODULE = auto()
    FILE = auto()


@dataclass(frozen=True)
class SolverRef:
    """A solver with its options, before any of its code is loaded.

    ``name`` is a registered name, ``package.module:member`` or ``file.py:member``. ``label`` is
    what the results call it.
    """

    name: str
    label: str = ""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def place(self) -> str:
        """The module or the file, or "" for a registered name."""
        return self.name.rpartition(":")[0]

    @property
    def member(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def origin(self) -> Origin:
        if ":" not in self.name:
            return Origin.REGISTERED
        return Origin.FILE if self.place.endswith(".py") else Origin.MODULE

    @property
    def file(self) -> Path | None:
        return Path(self.place) if self.origin is Origin.FILE else None

    @cached_property
    def shareable(self) -> "SolverRef":
        """The same without secrets or absolute paths."""
        return SolverRef(redact(self.name), self.label, redact(self.options))

    @cached_property
    def options_text(self) -> str:
        """The options as JSON, secrets included."""
        return json.dumps(dict(self.options), sort_keys=True, default=repr)
