"""``svmbench formulate``: write a problem's QP or its rows for another solver."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from svmbench._util.wording import notice
from svmbench.cli.options import Data, option
from svmbench.cli.problem_options import ProblemOptions
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.formulation import Family


def formulate(
    data: Data,
    options: ProblemOptions,
    *,
    out: Annotated[Path, option("FILE", "The QP as .mps, .mat or .npz, or the rows as .svm.")],
) -> None:
    """Write the canonical QP of all of DATA, or its rows, for another solver."""
    from svmbench.solvers.programs.problem_files import QP_FORMATS
    from svmbench.store.files import check_destination

    if (suffix := out.suffix.lower()) not in (suffixes := (*QP_FORMATS, ".svm")):
        raise InputError(f"--out: The name must end in one of {', '.join(suffixes)}.")
    problem = options.problem(data)
    check_destination(out, problem.source.path, problem.source.test)
    print(problem.dataset.description, file=sys.stderr)
    qp = problem.pose(problem.dataset.split())
    written = _write_qp(qp, out) if suffix in QP_FORMATS else _write_rows(qp, out)
    notice(f"Wrote {out}: {written}.")


def _write_qp(qp: "Family", out: Path) -> str:
    from svmbench._util.wording import format_bytes
    from svmbench.solvers.programs.problem_files import qp_bytes, write_qp
    from svmbench.store.files import stage_output
    from svmbench.store.machine import free_memory

    if (needed := qp_bytes(qp)) > free_memory():
        raise InputError(
            f"P is dense, and needs {format_bytes(needed)} for {qp.n:,} variables, which is more "
            "than is free. Use fewer rows."
        )
    with stage_output(out) as temporary_path:
        write_qp(qp, temporary_path, out.suffix.lower())
    return f"{qp.n:,} variables"


def _write_rows(qp: "Family", out: Path) -> str:
    """The file has no place for the settings, so they are told, with γ as a number."""
    from svmbench.config.settings import parameter_values
    from svmbench.solvers.programs.problem_files import number_text, write_svmlight
    from svmbench.solvers.programs.program import row_weights
    from svmbench.store.files import stage_output

    if (row_weights(qp) != 1).any():
        raise InputError("--out: The rows have weights, which .svm cannot hold. Write the QP.")
    with stage_output(out) as temporary_path:
        write_svmlight(qp, temporary_path)
    settings = {**qp.formulation.settings, **parameter_values(qp.kernel)}
    told = ", ".join(f"{name}={number_text(float(value))}" for name, value in settings.items())
    return f"{qp.gram.n:,} rows, to solve with {told}"
