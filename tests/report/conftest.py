import pytest

from tests.synthetic_runs import stored_run, sweep_rows, trial

MARKUP = (
    "</script><img src=x onerror=window.obeyed=1> [red]*b*|`c` [l](http://x.invalid) \x1b[2J{{7*7}}"
)


@pytest.fixture
def run_of(tmp_path):
    """Makes a run of rows, in a folder of its own."""
    return lambda rows, **info: stored_run(rows, tmp_path, **info)


@pytest.fixture
def markup_run(run_of):
    """A run with markup of every kind wherever a user or a solver supplies text."""
    rows = []
    for row in sweep_rows(2, solvers=2):
        solver = MARKUP if row.pop("solver") == "smo" else "plain"
        rows.append(trial(solver, MARKUP + row.pop("problem"), **row | {"licence": MARKUP}))
    rows[-1] |= {"status": "inaccurate", "message": MARKUP, "solver_status": MARKUP}
    facts = {MARKUP: MARKUP}
    return run_of(rows, name=MARKUP, commit=MARKUP, machine=facts, versions=facts, datasets=facts)
