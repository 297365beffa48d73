"""From a config to its problems and trials, each with a name and a digest of what it asks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Any

import joblib
import numpy as np

from svmbench._util.redaction import redact
from svmbench._util.wording import assignments, count_of, value_text
from svmbench.config import Config, DatasetSettings, KernelSettings, Limits
from svmbench.config.problem import formulate_keywords
from svmbench.config.settings import parameter_values
from svmbench.datasets import Dataset, Split, load
from svmbench.datasets.targets import Classes
from svmbench.errors import InputError
from svmbench.formulation import Family, Formulation, formulate
from svmbench.runner.fingerprint import digest
from svmbench.runner.folds import fold_rows
from svmbench.runner.task import GridPath, PosedProblem, Task
from svmbench.solvers.reference import SolverRef
from svmbench.store.columns import DEFAULT_SETTINGS, Row, problem_columns

# Problems beyond this much are posed again when they are due, so that memory holds one large set.
_KEPT_BYTES = 2**29
_BYTES_A_VARIABLE = 40  # of a problem's own vectors


@dataclass(frozen=True, eq=False)
class PlannedTrial:
    """``row`` has what is known beforehand. ``series`` names what stays as the sample grows."""

    key: str
    series: str
    row: Row

    @property
    def name(self) -> str:
        return self.row.trial


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a data set, with a digest of what they held when the run was planned."""

    settings: DatasetSettings
    size: int | None
    contents: str

    def read(self) -> Split:
        source = self.settings.source
        split = load(source, self.settings.seed).split(self.size)
        if _contents(split) != self.contents:
            raise InputError(f"{source.name} changed during the run. Run the command again.")
        return split


@dataclass(frozen=True, eq=False)
class PlannedProblem:
    """``settings`` are the keywords of `formulate`. ``posed`` is None if it was too big to keep.

    A grid has no ``settings``, and is always kept.
    """

    key: str
    row: Row
    sample: Sample
    settings: dict[str, Any]
    posed: PosedProblem | None
    trials: tuple[PlannedTrial, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    """The problems, with smaller samples first, and what `RunInfo` keeps of the data sets."""

    problems: tuple[PlannedProblem, ...]
    datasets: dict[str, str]
    classes: dict[str, list[list[str]]]
    weighted: list[str]

    @property
    def trials(self) -> list[PlannedTrial]:
        return [trial for problem in self.problems for trial in problem.trials]


def make_plan(config: Config) -> Plan:
    """Read all the data and pose every problem, so that bad input stops a run before it starts."""
    problems: dict[str, PlannedProblem] = {}
    descriptions, classes, weighted, held = {}, {}, [], 0
    for settings in config.datasets:
        dataset = load(settings.source, settings.seed)
        descriptions[dataset.name] = redact(dataset.description)
        if isinstance(dataset.target, Classes):
            classes[dataset.name] = [list(group) for group in dataset.target.groups]
        if dataset.examples.weights is not None:
            weighted.append(dataset.name)
        for samples in sorted(settings.samples, key=lambda size: size or dataset.training_rows):
            split = dataset.split(samples)
            sample = Sample(settings, samples, _contents(split))
            held += sum(X.data.nbytes for X in (split.X, split.X_test) if X is not None)
            if settings.folds:
                for grid in _grids(config, dataset, sample, split):
                    problems.setdefault(grid.row.problem, grid)
                continue
            for problem in _problems(config, dataset, sample, split):
                assert problem.posed
                qp = problem.posed.qp
                held += _BYTES_A_VARIABLE * qp.n + (0 if qp.X is split.X else qp.X.data.nbytes)
                kept = problem if held <= _KEPT_BYTES else replace(problem, posed=None)
                problems.setdefault(problem.row.problem, kept)
    return Plan(tuple(problems.values()), descriptions, classes, weighted)


def pose(split: Split, settings: dict[str, Any]) -> PosedProblem:
    return PosedProblem(_formulated(split, settings), split.X_test, split.y_test, split.y)


def make_task(row: Row, problem: PosedProblem, solver: SolverRef, limits: Limits) -> Task:
    """Return the task of a planned trial's ``row``."""
    tolerance = None if isinstance(row.tolerance, str) else row.tolerance
    return Task(problem, solver, tolerance, row.threads, limits)


def _formulated(split: Split, settings: dict[str, Any]) -> Any:
    return formulate(split.X, split.y, sample_weight=split.weights, **settings)


def _problems(
    config: Config, dataset: Dataset, sample: Sample, split: Split
) -> Iterator[PlannedProblem]:
    data = sample.settings
    for kernel, svm, class_weight in product(data.kernels, data.formulations, data.class_weights):
        asked = f"{_kernel_text(kernel)}, {_formulation_text(svm)}"
        name, series = _names(dataset, sample, asked, class_weight)
        settings = formulate_keywords(kernel, svm, dataset.coded_weights(class_weight))
        with _naming_errors(name):
            problem = pose(split, settings)
        row = _row(config, dataset, name, problem.qp, class_weight)
        row = replace(row, **parameter_values(problem.qp.kernel))
        key = digest(name, sample.contents, settings)
        trials = tuple(_trials(config, row, key, series))
        yield PlannedProblem(key, row, sample, settings, problem, trials)


def _grids(
    config: Config, dataset: Dataset, sample: Sample, split: Split
) -> Iterator[PlannedProblem]:
    """One problem for each kind of kernel, formulation and class weight, over all their values."""
    data = sample.settings
    kernels = dict.fromkeys(one.name for one in data.kernels)
    formulations = dict.fromkeys(one.name for one in data.formulations)
    for kernel, formulation, class_weight in product(kernels, formulations, data.class_weights):
        svms = sorted(
            (svm for svm in data.formulations if svm.name == formulation),
            key=lambda svm: (-svm.epsilon, svm.nu, svm.C),
        )
        coded = dataset.coded_weights(class_weight)
        grid = [
            [formulate_keywords(one, svm, coded) for svm in path]
            for one in data.kernels
            if one.name == kernel
            for path in (list(same) for _, same in groupby(svms, lambda svm: svm.epsilon))
        ]
        count = sum(map(len, grid))
        asked = f"{kernel}, {formulation}, {count_of(count, 'setting')} × {data.folds} folds"
        name, series = _names(dataset, sample, asked, class_weight)
        with _naming_errors(name):
            paths = tuple(_paths(dataset, split, data, grid))
        problem = PosedProblem(paths[0].families[0], paths=paths)
        own: dict[str, Any] = dict.fromkeys(svms[0].parameters)  # no one value stands for a grid
        own |= {
            "n_samples": split.rows.size,
            "folds": paths[-1].fold + 1,
            "fits": len(problem.fits),
        }
        row = replace(_row(config, dataset, name, problem.qp, class_weight), **own)
        key = digest(name, sample.contents, grid, data.seed)
        yield PlannedProblem(
            key, row, sample, {}, problem, tuple(_trials(config, row, key, series))
        )


def _names(dataset: Dataset, sample: Sample, asked: str, class_weight: Any) -> tuple[str, str]:
    """A problem's name, and the same without the size of its sample."""
    weights = weights_text(class_weight)
    asked += weights and f", class_weight={weights}"
    size = f"n={sample.size}, " if sample.size else ""
    return f"{dataset.name}, {size}{asked}", f"{dataset.name}, {asked}"


@contextmanager
def _naming_errors(problem: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{problem}: {error}") from error


def _row(config: Config, dataset: Dataset, name: str, qp: Family, class_weight: Any) -> Row:
    return Row(
        problem=name,
        dataset=dataset.name,
        sparse=not isinstance(qp.X, np.ndarray),
        kernel=qp.kernel.name,
        class_weight=weights_text(class_weight),
        time_limit_s=config.limits.time,
        **problem_columns(qp),
    )


def _paths(
    dataset: Dataset, split: Split, data: DatasetSettings, grid: list[list[dict[str, Any]]]
) -> Iterator[GridPath]:
    """Each fold fits its own preprocessing, and its own γ where that is "scale"."""
    assert data.folds
    classifying = isinstance(dataset.target, Classes)
    folds = fold_rows(split.y if classifying else split.rows, classifying, data.folds, data.seed)
    for number, (train, held_out) in enumerate(folds):
        fold = dataset.fold(split.rows[train], split.rows[held_out])
        for path in grid:
            families = tuple(_formulated(fold, settings) for settings in path)
            yield GridPath(number, families, fold.X_test, fold.y_test).fresh()


def _trials(config: Config, problem: Row, key: str, series: str) -> Iterator[PlannedTrial]:
    for tolerance, threads, solver in product(config.tolerances, config.threads, config.solvers):
        target = value_text(tolerance or DEFAULT_SETTINGS)
        entry = f"{solver.label}, tolerance={target}, threads={threads}"
        row = replace(
            problem,
            trial=f"{problem.problem} / {entry}",
            solver=solver.label,
            solver_name=solver.shareable.name,
            solver_options=solver.shareable.options_text,
            tolerance=tolerance or DEFAULT_SETTINGS,
            threads=threads,
        )
        asked = entry, solver.name, solver.options_text, config.repeats, vars(config.limits)
        yield PlannedTrial(digest(key, *asked, config.trace), f"{series} / {entry}", row)


def _kernel_text(kernel: KernelSettings) -> str:
    return " ".join([kernel.name, *assignments(parameter_values(kernel))])


def _formulation_text(svm: Formulation) -> str:
    """C-SVC goes unnamed, so that its trials match those of a baseline in format 1."""
    values = assignments(svm.settings)
    return ", ".join(values if svm.name == "c_svc" else [svm.name, *values])


def weights_text(class_weight: Any) -> str:
    if not isinstance(class_weight, Mapping):
        return class_weight or ""
    pairs = sorted(f"{label}: {value_text(weight)}" for label, weight in class_weight.items())
    return f"{{{', '.join(pairs)}}}"


def _contents(split: Split) -> str:
    return joblib.hash((split.X, split.y, split.X_test, split.y_test, split.weights), "sha1")
