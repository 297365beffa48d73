"""A whole config as it is written, and the settings that it resolves to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from svmbench.config import fields as f
from svmbench.config.document import Fault, Key
from svmbench.config.entries import DatasetEntry, KernelEntry, Section, SolverEntry
from svmbench.config.fields import Sweep, raise_faults
from svmbench.config.settings import (
    DEFAULT_FORMULATION,
    DEFAULT_TOLERANCE,
    Config,
    DatasetSettings,
    Limits,
    unused_setting,
)
from svmbench.config.sweeping import bounded, check_size, combinations, distinct, qualified
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS, Formulation, Task
from svmbench.solvers.registry import DEFAULT_SOLVERS


class LimitsEntry(Section):
    """What one solve may take."""

    time: f.Duration = Limits.time
    """Seconds, or a time such as 5min."""
    memory: f.Size = None
    """A size such as 4GB or 512MiB. By default, most of the free memory."""


class SweepFile(Section):
    """An svmbench config. Wherever one value stands, a list sweeps it."""

    name: f.FolderName = None
    """The run's folder under results/. By default, the config's file name."""
    seed: Sweep[f.Seed] = Field([0])
    """Seeds the generators, the test split and the samples."""
    datasets: Sweep[DatasetEntry]
    """Built-in names, files, URLs, or mappings that say more."""
    kernels: Sweep[KernelEntry] = Field(["rbf"], validate_default=True)
    formulation: Sweep[f.FormulationName] = Field([DEFAULT_FORMULATION.name])
    """The kind of SVM: for classes, for a quantity, or for novelty."""
    C: Sweep[f.Penalty] = Field([Formulation.C])
    """The penalty on violations, except in nu_svc and one_class. inf is c_svc's hard margin."""
    nu: Sweep[f.Nu] = Field([Formulation.nu])
    """For nu_svc, nu_svr and one_class: the most rows, as a share, that may violate the margin."""
    epsilon: Sweep[f.Epsilon] = Field([Formulation.epsilon])
    """For epsilon_svr: the error, in the target's units, that costs nothing."""
    class_weight: Sweep[f.ClassWeight] = Field([None])
    """Multiplies C for each class: balanced, or a weight for each label."""
    folds: f.Folds = None
    """Time each grid of C, nu, epsilon and kernel settings as one problem, on this many folds."""
    solvers: Sweep[SolverEntry] = Field(list(DEFAULT_SOLVERS), validate_default=True)
    tolerance: Sweep[f.Tolerance] = Field([DEFAULT_TOLERANCE])
    """The relative gap to certify. default runs a back end at its own settings."""
    threads: Sweep[f.Threads] = Field([1])
    repeats: f.Repeats = 5
    """Timed solves in a trial. Slow ones are repeated less."""
    trace: bool = False
    """Also record the gap against time within one solve."""
    limits: LimitsEntry = Field(default_factory=LimitsEntry)

    @field_validator("solvers", "datasets")
    @classmethod
    def _unique_names(cls, entries: list[Any], info: ValidationInfo) -> list[Any]:
        """No name may stand for two different things, since results are told apart by it."""
        kind, key = ("solvers", "label") if info.field_name == "solvers" else ("data sets", "name")
        first: dict[str, Any] = {}
        raise_faults(
            Fault((at,), f"Two {kind} are called {name!r}. Give each its own {key}.")
            for at, one in bounded((at, one) for at, e in enumerate(entries) for one in e.expand())
            # The same solver may be listed twice. A data set's other settings could differ.
            if (earlier := first.setdefault(name := getattr(one, key), one)) is not one
            and (key == "name" or earlier != one)
        )
        return entries

    @model_validator(mode="after")
    def _settings_are_used(self) -> Self:
        """A formulation is never guessed, so a setting of another one is a mistake."""
        uses = [entry.formulation or self.formulation for entry in self.datasets]
        sections: list[tuple[Key, Any, list[str]]] = [
            ((), self, [name for names in uses for name in names]),
            *((("datasets", at), entry, uses[at]) for at, entry in enumerate(self.datasets)),
        ]
        raise_faults(
            Fault((*place, key), fault)
            for place, section, names in sections
            for key in ("nu", "epsilon", "class_weight")
            if key in section.model_fields_set
            and getattr(section, key) != [None]
            and (fault := unused_setting(key, names))
        )
        return self

    def resolve(self, default_name: str) -> Config:
        solvers = distinct(one for entry in self.solvers for one in entry.expand())
        seeds, tolerances, threads = map(distinct, (self.seed, self.tolerance, self.threads))
        datasets, trials = [], 0
        for data in (one for entry in self.datasets for one in self._expand(entry, seeds)):
            problems = (data.samples, data.kernels, data.formulations, data.class_weights)
            check_size(trials := trials + prod(map(len, (*problems, solvers, tolerances, threads))))
            datasets.append(data)
        return Config(
            name=self.name or default_name,
            seed=seeds[0],
            repeats=self.repeats,
            limits=Limits(self.limits.time, self.limits.memory),
            tolerances=tolerances,
            threads=threads,
            solvers=solvers,
            datasets=tuple(datasets),
            trace=self.trace,
        )

    def _expand(self, entry: DatasetEntry, seeds: Sequence[int]) -> Iterator[DatasetSettings]:
        kernels = distinct(one for each in entry.kernels or self.kernels for one in each.expand())
        precomputed = any(kernel.name == "precomputed" for kernel in kernels)
        if precomputed and len(kernels) > 1:
            raise InputError("A data set with a precomputed kernel cannot have other kernels too.")
        samples, by_task = distinct(entry.samples), self._formulations(entry)
        weights = distinct(entry.class_weight or self.class_weight)
        for source in entry.expand():
            for seed, (task, formulations) in product(seeds, by_task.items()):
                name = qualified(source.name, {"seed": seed}, {"seed": seeds})
                classifies = task is Task.CLASSIFICATION
                if len(by_task) > 1 and not classifies:
                    name += f" ({task})"
                named = replace(source, name=name, precomputed=precomputed, task=task)
                weighted = weights if classifies else (None,)
                yield DatasetSettings(
                    named, samples, kernels, formulations, weighted, seed, entry.folds or self.folds
                )

    def _formulations(self, entry: DatasetEntry) -> dict[Task, tuple[Formulation, ...]]:
        """Each sweeps only the settings that it reads. Each task reads the label in its own way."""
        by_task: dict[Task, tuple[Formulation, ...]] = {}
        for kind in map(FORMULATIONS.__getitem__, distinct(entry.formulation or self.formulation)):
            axes = {key: getattr(entry, key) or getattr(self, key) for key in kind.parameters}
            swept = (kind(**chosen) for chosen in combinations(axes))
            by_task[kind.task] = (*by_task.get(kind.task, ()), *swept)
        return by_task
