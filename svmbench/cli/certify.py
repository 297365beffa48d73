"""``svmbench certify``: prove an answer that came from anywhere."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from svmbench.cli.options import AsJson, Data, Tolerance, option
from svmbench.cli.problem_options import ProblemOptions, read_flag
from svmbench.errors import InputError, NotSeparableError, SolverError
from svmbench.status import Status

if TYPE_CHECKING:
    from svmbench.datasets import Dataset
    from svmbench.formulation import Family


def certify(
    data: Data,
    options: ProblemOptions,
    alpha: Annotated[Path | None, option("FILE", "α, as text or .npy, in row order.")] = None,
    model: Annotated[
        Path | None, option("FILE", "A LIBSVM model that was trained on DATA.")
    ] = None,
    tolerance: Tolerance = 1e-6,
    as_json: AsJson = False,
) -> None:
    """Prove how near an answer is to the optimum on all of DATA. Exits 1 if it does not certify."""
    from svmbench import formulation
    from svmbench.solvers.certified import checked_tolerance, shortfall
    from svmbench.solvers.programs.answer_files import kernel_of_model
    from svmbench.store import answer_columns, problem_columns

    file = alpha or model
    if not file or (alpha and model):
        raise InputError("Give the answer with either --alpha or --model.")
    tolerance = read_flag("--tolerance", checked_tolerance, tolerance)
    problem = options.problem(data)
    print(problem.dataset.description, file=sys.stderr)
    qp = problem.pose(problem.dataset.split())
    try:
        alphas = _read_model(file, qp, problem.dataset) if model else [_read_alpha(file, qp)]
        certificates = (formulation.certify(qp, candidate, tolerance) for candidate in alphas)
        proof = min(certificates, key=lambda certificate: certificate.error)
    except (SolverError, OSError) as error:
        raise InputError(f"{file}: {getattr(error, 'strerror', None) or error}") from error
    status, message = Status.CERTIFIED, ""
    if not proof.holds(tolerance):
        status, message = Status.INACCURATE, shortfall(proof, tolerance)
        if formulation.has_no_margin(proof):
            status, message = Status.NOT_SEPARABLE, qp.formulation.no_margin
        elif qp.hard_margin and formulation.is_separable(qp) is False:
            status, message = Status.NOT_SEPARABLE, str(NotSeparableError())
        elif model:
            message += f" The options must be those of its training: {kernel_of_model(file)}."
    figures = answer_columns(proof)
    if as_json:
        from svmbench.presentation.text import strict_json

        record = {"status": status, "message": message, "tolerance": tolerance}
        record |= problem_columns(qp) | figures
        print(strict_json(record))
    else:
        print(f"Not certified. {message}" if message else f"Certified to a gap of {tolerance:g}.")
        for name, value in figures.items():
            if value is not None:
                print(f"  {name.replace('_', ' '):22}{value:z.10g}")
    if message:
        raise typer.Exit(1)


def _read_alpha(file: Path, qp: "Family") -> Any:
    import numpy as np

    from svmbench.solvers.programs.answer_files import read_alpha

    if file.suffix != ".npy":
        return read_alpha(file, qp)
    try:
        return np.load(file).ravel()
    except (ValueError, EOFError, AttributeError) as error:
        raise SolverError("It is not a NumPy array of numbers.") from error


def _read_model(file: Path, qp: "Family", dataset: "Dataset") -> list[Any]:
    """Return α for each numbering of the features under which the support vectors match rows.

    The model was trained either on DATA itself or on the rows that ``formulate`` wrote.
    """
    from svmbench.datasets.schemas import Indexing
    from svmbench.solvers.programs.answer_files import LibsvmModelReader

    positions = {}
    with suppress(ValueError):  # labels that are words are none of LIBSVM's
        groups = enumerate(getattr(dataset.target, "groups", ()))
        positions = {float(label): at for at, group in groups for label in group}
    indexings, schema = [Indexing(base=1)], dataset.examples.schema
    if isinstance(schema, Indexing) and not schema.is_libsvms:
        indexings.insert(0, schema)
    alphas, errors = [], []
    for indexing in indexings:
        reader = LibsvmModelReader(qp, indexing.base, indexing.row_numbers)
        try:
            alphas.append(reader.read(file, positions))
        except SolverError as error:
            errors.append(error)
    if not alphas:
        raise errors[0]
    return alphas
