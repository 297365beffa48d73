"""One entry under ``kernels``, ``solvers`` or ``datasets``, as it is written."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from svmbench._util.redaction import redact
from svmbench.config import fields as f
from svmbench.config import values
from svmbench.config.document import Fault
from svmbench.config.fields import Several, Sweep, raise_faults
from svmbench.config.settings import KernelSettings, kernel_parameters
from svmbench.config.solver_checks import refused_options
from svmbench.config.sweeping import Axes, combinations, distinct, qualified, shared_name
from svmbench.datasets import BUILTIN_NAMES, Source, builtin_options, default_name, is_url
from svmbench.datasets.builtin.catalog import option_fault
from svmbench.datasets.locations import locate, origin_of
from svmbench.datasets.source import ORIGINS
from svmbench.errors import InputError
from svmbench.formulation import KERNEL_NAMES
from svmbench.formulation.building import check_kernel
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import AUTOMATIC_SOLVER, COMMAND, DEFAULT_SOLVERS, create_solver

GENERATOR_KEYS = tuple(
    dict.fromkeys(key for name in BUILTIN_NAMES for key in builtin_options(name))
)
"""Options that may stand beside ``builtin`` as well as under ``options``."""

# The keys of a data set that are passed to its `Source` under the same names.
_SWEPT_SETTINGS = ("test", "test_fraction", "label", "scale")
_COMMAND_KEYS = ("command", "answer", "formulations", "kernels")
_FIXED_SETTINGS = ("checksum", "version", "y", "positive", "drop", "keep", "encoding", "spellings")


class Section(BaseModel):
    """A mapping in a config. A key with no value counts as left out."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)
    shorthands: ClassVar[tuple[str, ...]] = ()
    """Names that can stand for the whole mapping, which editors offer."""

    @model_validator(mode="before")
    @classmethod
    def _as_mapping(cls, written: Any, info: ValidationInfo) -> Any:
        if cls.shorthands and isinstance(written, str | Path):
            written = cls.from_shorthand(written, f.config_folder(info))
        if not isinstance(written, Mapping):
            keys = ", ".join(list(cls.model_fields)[:4])
            either = "a name, or " if cls.shorthands else ""
            raise InputError(f"Expected {either}'key: value' pairs with keys such as {keys}.")
        return {
            str(key): value
            for key, value in written.items()
            if value is not None or key not in cls.model_fields
        }

    @classmethod
    def from_shorthand(cls, written: str | Path, folder: Path) -> dict[str, Any]:
        return {"name": written}


class KernelEntry(Section):
    """A kernel. Its parameters mean what they mean in scikit-learn."""

    shorthands = KERNEL_NAMES

    name: Sweep[f.KernelName]
    gamma: Sweep[f.Gamma] = Field([KernelSettings.gamma])
    """For rbf and poly: scale, auto or a number."""
    degree: Sweep[f.Degree] = Field([KernelSettings.degree])
    """For poly."""
    coef0: Sweep[f.Coefficient] = Field([KernelSettings.coef0])
    """For poly."""

    @model_validator(mode="after")
    def _convex(self) -> Self:
        for name in self.name:
            check_kernel(name, 1.0, max(self.degree), min(self.coef0))
        return self

    def expand(self) -> Iterator[KernelSettings]:
        for name in distinct(self.name):
            axes = {key: getattr(self, key) for key in kernel_parameters(name)}
            yield from (KernelSettings(name, **chosen) for chosen in combinations(axes))


class SolverEntry(Section):
    """A solver."""

    shorthands = (AUTOMATIC_SOLVER, *DEFAULT_SOLVERS)
    _program: SolverRef | None = None

    name: Sweep[f.SolverName] = Field(default_factory=list)
    """A name from `svmbench solvers`, file.py:name or package.module:name."""
    label: f.Text = None
    """What the results call it."""
    options: dict[str, Sweep[f.OptionValue]] = Field(default_factory=dict)
    """The solver's own options. To pass a list as one value, write [[1, 2]]."""
    command: list[f.Argument] = Field(default_factory=list, min_length=1)
    """In place of a name: a program and its arguments, such as [./mine, "{train}", "{answer}"]."""
    answer: f.Answer = "alpha"
    """What the command writes."""
    formulations: Several[f.FormulationName] = ()
    """Those that the command takes. By default, all."""
    kernels: Several[f.KernelName] = ()
    """Those that the command takes. By default, all."""

    @field_validator("command", mode="before")
    @classmethod
    def _no_shell(cls, command: Any) -> Any:
        if isinstance(command, str):
            raise InputError('No shell runs it, so write a list: [./mine, "{train}", "{answer}"].')
        return command

    @model_validator(mode="before")
    @classmethod
    def _no_name_for_a_program(cls, entry: Any) -> Any:
        """Before the name is looked up, which would only call it unknown."""
        if isinstance(entry, dict) and entry.get("command") and entry.get("name"):
            raise_faults([Fault(("name",), "This does not go with command. Write label instead.")])
        return entry

    @model_validator(mode="after")
    def _name_or_command(self, info: ValidationInfo) -> Self:
        if not (self.name or self.command):
            raise InputError("The key 'name' is required, or 'command' for a program.")
        own = ["options"] if self.command else list(_COMMAND_KEYS)
        reason = "This does not go with command." if self.command else "This goes with command."
        raise_faults(Fault((key,), reason) for key in own if key in self.model_fields_set)
        if self.command:
            given = {key: getattr(self, key) for key in _COMMAND_KEYS if getattr(self, key)}
            options = given | {"folder": str(f.config_folder(info))}
            create_solver(COMMAND, options)
            label = self.label or redact(Path(self.command[0]).name)
            self._program = SolverRef(COMMAND, label, options)
        return self

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: Axes, info: ValidationInfo) -> Axes:
        if options:
            first = {key: axis[0] for key, axis in options.items()}
            others = [first | {key: value} for key, axis in options.items() for value in axis[1:]]
            raise_faults(
                Fault((key,) if key else (), redact(f"{solver.label}: {reason}", options))
                for solver in info.data.get("name", [])
                for key, reason in refused_options(solver, [first, *others]).items()
            )
        return options

    def expand(self) -> Iterator[SolverRef]:
        if self._program:
            yield self._program
        for solver in distinct(self.name):
            label = shared_name(self.label, solver.label, self.name)
            for chosen in combinations(self.options):
                yield SolverRef(solver.name, qualified(label, chosen, self.options), chosen)


class DatasetEntry(Section):
    """A data set: one of builtin, path, url and openml, and how to read it."""

    shorthands = tuple(BUILTIN_NAMES)

    name: f.Text = None
    """What the results call it. Alone, it names a built-in data set."""
    builtin: Sweep[f.BuiltinName] = Field(default_factory=list)
    path: Sweep[f.File] = Field(default_factory=list)
    """A file, relative to the config or else to $SVMBENCH_DATA."""
    otherwise: dict[str, Any] = Field(default_factory=dict)
    """Keys, such as a url, that take the place of path where there is no such file."""
    url: Sweep[f.Url] = Field(default_factory=list)
    checksum: f.Text = None
    """Of the file at url: a SHA-256 digest, or algorithm:digest."""
    openml: Sweep[f.Text] = Field(default_factory=list)
    """An OpenML name or id."""
    version: f.Version = None
    """Of the OpenML name. By default, the oldest that is active."""
    X: SkipJsonSchema[Any] = None
    y: SkipJsonSchema[Any] = None
    test: Sweep[f.File] = Field([None])
    """A file or URL with the test rows."""
    test_fraction: Sweep[f.Fraction] = Field([Source.test_fraction])
    """The share of rows held out if there is no test file. 0 is none."""
    label: Sweep[f.Text] = Field([None])
    """The label column, by name or by number from 1."""
    positive: Several[f.Text] = ()
    """The label or labels of the positive class. none makes each label a class."""
    drop: Several[f.Text] = ()
    """Columns to leave out."""
    keep: Several[f.Text] = ()
    """Columns that are features although they look like identifiers."""
    encoding: f.Text = None
    """Of text files, such as cp1252. By default, it is detected."""
    spellings: f.Spellings = Source.spellings
    """Whether labels and categories that differ only in case or spacing are one value."""
    scale: Sweep[f.Scale] = Field([Source.scale])
    """Fitted on the training rows. minmax maps to [-1, 1]."""
    options: dict[str, Sweep[f.GeneratorValue]] = Field(default_factory=dict)
    """A built-in generator's settings, such as rows and features."""
    samples: Sweep[f.SampleCount] = Field([None])
    """Sizes of seeded, stratified training subsets."""
    folds: f.Folds = None
    """Replaces the config's folds for this data set."""
    kernels: Sweep[KernelEntry] = Field(default_factory=list)
    """Replaces the config's kernels for this data set."""
    formulation: Sweep[f.FormulationName] = Field(default_factory=list)
    """Replaces the config's formulation for this data set."""
    C: Sweep[f.Penalty] = Field(default_factory=list)
    """Replaces the config's C for this data set."""
    nu: Sweep[f.Nu] = Field(default_factory=list)
    """Replaces the config's nu for this data set."""
    epsilon: Sweep[f.Epsilon] = Field(default_factory=list)
    """Replaces the config's epsilon for this data set."""
    class_weight: Sweep[f.ClassWeight] = Field(default_factory=list)
    """Replaces the config's class_weight for this data set."""

    @classmethod
    def from_shorthand(cls, written: str | Path, folder: Path) -> dict[str, Any]:
        return {origin_of(written, folder): written}

    @model_validator(mode="before")
    @classmethod
    def _fall_back(cls, written: Any, info: ValidationInfo) -> Any:
        if not (isinstance(written, Mapping) and isinstance(written.get("otherwise"), Mapping)):
            return written
        if not isinstance(path := written.get("path"), str | Path):
            raise InputError("otherwise goes with one path.")
        try:
            locate(path, f.config_folder(info))
        except InputError:
            kept = {key: value for key, value in written.items() if key != "path"}
            return {"name": default_name(path), **kept, **written["otherwise"]}
        return written

    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, written: Any) -> Any:
        if not (isinstance(written, Mapping) and any(key in written for key in GENERATOR_KEYS)):
            return written
        if "options" in written:
            raise InputError("Put the generator's settings all under options, or all beside it.")
        others = dict(written)
        options = {key: others.pop(key) for key in written if key in GENERATOR_KEYS}
        return others | {"options": options}

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: Axes, info: ValidationInfo) -> Axes:
        if any(info.data.get(origin) for origin in ("path", "url", "openml")):
            reason = "Only a built-in data set takes this. For fewer rows, use 'samples'."
            raise_faults(Fault((key,), reason) for key in options)
        raise_faults(
            Fault((key,), fault)
            for name in info.data.get("builtin") or [info.data.get("name")]
            if name in BUILTIN_NAMES
            for key, axis in options.items()
            for value in axis
            if (fault := option_fault(name, key, value))
        )
        return options

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        given = [origin for origin in ORIGINS if origin in self.model_fields_set]
        if not given and self.name:
            self.builtin = [values.choice(self.name, BUILTIN_NAMES, "built-in data set")]
        elif len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise InputError(f"A data set needs one of builtin, path, url and openml{found}.")
        if {"test", "test_fraction"} <= self.model_fields_set:
            raise InputError("Give test or test_fraction, not both.")
        if self.checksum and not any(is_url(place) for place in [*self.url, *self.path]):
            raise InputError("A checksum goes with a url.")
        if self.y is not None and self.X is None:
            raise InputError("y goes with X. To name a file's label column, use 'label'.")
        return self

    def expand(self) -> Iterator[Source]:
        """Sizes and the SVM's settings make no data sets of their own, as the other lists do."""
        origins: list[Any] = [(key, place) for key in ORIGINS[:-1] for place in getattr(self, key)]
        axes = {key: getattr(self, key) for key in _SWEPT_SETTINGS} | self.options
        for origin, place in distinct(origins or [("X", "data")]):
            own_name = default_name(place) if origin in ("path", "url") else place
            name = shared_name(redact(self.name), own_name, origins)
            for chosen in combinations(axes):
                yield Source(
                    qualified(name, chosen, axes),
                    options={key: chosen[key] for key in self.options},
                    **{key: chosen[key] for key in _SWEPT_SETTINGS},
                    **{key: getattr(self, key) for key in _FIXED_SETTINGS},
                    **{"url" if is_url(place) else origin: self.X if origin == "X" else place},
                )
