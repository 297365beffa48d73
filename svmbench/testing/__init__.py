"""The contract that every solver is held to, for plug-in authors to run on their own.

::

    from svmbench.testing import check_solver

    def test_contract():
        check_solver("my_solver.py:solve")
"""

from svmbench.testing.cases import ALL_CASES, CASES, Case
from svmbench.testing.contract import Outcome, run_case
from svmbench.testing.isolation import Contract, check_solver

__all__ = ["ALL_CASES", "CASES", "Case", "Contract", "Outcome", "check_solver", "run_case"]
