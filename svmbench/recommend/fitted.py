"""The winner's model: its scores, and its file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from svmbench._util.wording import notice
from svmbench.config.problem import Problem
from svmbench.datasets import Split, load
from svmbench.errors import InputError
from svmbench.formulation import Array, Certificate, Family
from svmbench.formulation.certificate.primal import Hyperplane, PrimalCertificate
from svmbench.models import save_trained
from svmbench.pipeline.reading import source_of
from svmbench.recommend.choice import Setup
from svmbench.recommend.requirements import Requirements
from svmbench.runner.single import solve_once
from svmbench.solvers.certified import Prover
from svmbench.solvers.interface import Solver
from svmbench.status import Status
from svmbench.store import load_alpha
from svmbench.store.columns import model_of
from svmbench.store.files import check_destination
from svmbench.store.scores import score_answer


def scores_of(proof: Certificate | PrimalCertificate, split: Split) -> dict[str, float]:
    """By their result columns."""
    return score_answer(model_of(proof), proof, split.y, split.X_test, split.y_test)[0]


def solve_whole(
    qp: Family, solver: Solver, tolerance: float, threads: int
) -> Certificate | PrimalCertificate:
    """For a winner that the race did not take as far as all the rows."""
    notice(f"Fitting all {qp.gram.n:,} rows to save, beyond the budget.")
    attempt = solve_once(qp, solver, tolerance, threads)
    if attempt.status is not Status.CERTIFIED:
        raise InputError(
            f"--save: The winner on a sample did not certify all the rows. {attempt.message} "
            "Raise --budget, so that the race reaches them."
        )
    assert attempt.solution and attempt.solution.certificate
    return attempt.solution.certificate


def save_from_run(path: Path, folder: Path, setup: Setup, needs: Requirements) -> None:
    """A run keeps answers but no data, so the data is read and the answer proved again."""
    reading = dict(setup.reading)
    samples, seed = reading.pop("samples", None), reading.pop("seed", 0)
    if not reading.keys() & {"data", "openml"}:
        raise InputError("--save: The run's data was in memory. Fit the code, and use save_model.")
    try:
        source = replace(source_of(**reading), scale=setup.scale)
    except InputError as error:
        raise InputError(f"--save needs the run's data, in the working folder. {error}") from error
    check_destination(path, source.path, source.test)
    problem = Problem(source, setup.kernel, setup.formulation, setup.class_weight)
    dataset = load(source, seed)
    split = dataset.split(samples)
    assert needs.tolerance
    proof = _proved(problem.pose(split), load_alpha(folder, setup.trial), setup, needs.tolerance)
    # Another machine rounds the gap a little differently.
    if not (proof and proof.holds(1.01 * needs.tolerance)):
        raise InputError(
            f"--save: The run's answer does not solve {dataset.name} as it is now, so the data has "
            "changed. Run the config again, or pass the data to recommend."
        )
    save_trained(path, proof, dataset, split)


def _proved(qp: Family, stored: Array, setup: Setup, tolerance: float) -> Any:
    """The certificate of a stored answer, or None if that is for a problem of another size."""
    if stored.size != (len(qp) * (qp.X.shape[1] + 1) if setup.primal else qp.n):
        return None
    if not setup.primal:
        return Prover(qp).certify(stored, tolerance)
    planes = stored.reshape(len(qp), -1)
    return Prover(qp).certify(Hyperplane(planes[:, :-1], planes[:, -1]), tolerance)
