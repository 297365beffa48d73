"""``svmbench compare``."""

from pathlib import Path
from typing import Annotated

import typer

from svmbench.cli.gate_options import GateOptions


def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The run to compare against.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run to check.")],
    gate: GateOptions,
) -> None:
    """Fail if a run is worse than another.

    Exits 1 if a trial is no longer certified, has vanished, predicts worse, needs more memory
    or is slower beyond noise, and 2 if a run is unfinished, a solver certified nothing in either
    run, or no trial can be judged.
    """
    from svmbench.gate.comparison import compare_runs
    from svmbench.gate.output import print_comparison
    from svmbench.store import open_run

    before, after = open_run(base), open_run(new)
    thresholds = gate.thresholds([*before.frame["solver"], *after.frame["solver"]])
    raise typer.Exit(print_comparison(compare_runs(before, after, thresholds), gate.format))
