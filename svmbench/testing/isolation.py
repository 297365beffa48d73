"""Run the contract in another process, so that a solver that hangs or crashes only fails."""

import os
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from typing import Any, Self

# Unlike the standard pool it can kill a busy worker, and never runs the caller's script again.
from joblib.externals import loky

from svmbench._util.watchdog import Watchdog
from svmbench.formulation.svms import formulation_named
from svmbench.status import Status
from svmbench.testing.cases import ALL_CASES, Case
from svmbench.testing.contract import Outcome, run_case

_SECONDS_A_CASE = 60.0


class Contract:
    """A context manager over one worker process, which is replaced when it is lost."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._start_worker()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(
        self,
        solver: str,
        case: Case,
        options: Mapping[str, Any] | None = None,
        seconds: float = _SECONDS_A_CASE,
    ) -> Outcome:
        """`run_case` under a time limit, which includes imports and compilation."""
        try:
            return self._worker.submit(run_case, solver, case, options).result(seconds)
        except TimeoutError:
            outcome = Outcome(case, Status.TIMEOUT, f"No answer in {seconds:g} s.")
        except loky.BrokenProcessPool:
            outcome = Outcome(case, Status.CRASHED, "The solver's process died.")
        self._cleanup.close()
        self._start_worker()
        return outcome

    def _start_worker(self) -> None:
        watchdog = self._cleanup.enter_context(Watchdog())
        self._worker = loky.ProcessPoolExecutor(max_workers=1)
        self._cleanup.callback(self._worker.shutdown, kill_workers=True)
        watchdog.register(self._worker.submit(os.getpid).result())


def check_solver(
    solver: str,
    options: Mapping[str, Any] | None = None,
    *,
    formulations: Collection[str] = ("c_svc",),
    strict: bool = False,
    seconds: float = _SECONDS_A_CASE,
) -> list[Outcome]:
    """Hold a solver to the contract on every case.

    Parameters
    ----------
    solver : str
        A registered name, ``file.py:name`` or ``package.module:name``.
    options : mapping, optional
        The solver's own options.
    formulations : collection of str
        Those whose cases to run.
    strict : bool
        Require every valid case to certify, the badly scaled and the unsupported ones too.
    seconds : float
        The limit on each case, imports and compilation included.

    Raises
    ------
    AssertionError
        With a line for each breach.
    InputError
        If the solver is unknown or not installed, or refuses the options.
    """
    names = [formulation_named(name).name for name in formulations]
    cases = [case for case in ALL_CASES if case.formulation in names]
    with Contract() as contract:
        outcomes = [contract.run(solver, case, options, seconds) for case in cases]
    breaches = [breach for outcome in outcomes for breach in outcome.breaches(strict=strict)]
    if not any(outcome.status == Status.CERTIFIED for outcome in outcomes):
        breaches.append("No case is certified.")
    if breaches:
        raise AssertionError("\n".join([f"{solver} breaks the contract:", *breaches]))
    return outcomes
