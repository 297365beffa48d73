"""Tiny problems with exact answers, each a way in which SVM and QP solvers go wrong."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from typing import Any

import numpy as np
from scipy import sparse

from svmbench.formulation import Family, Matrix, formulate

_BADLY_SCALED = ("tiny_c", "unscaled_separable", "unscaled_overlap", "narrow_margin_separable")


@dataclass(frozen=True, eq=False)
class Case:
    """A problem and its answer.

    Attributes
    ----------
    name, why : str
        ``why`` names the trap.
    X, settings
        The arguments of `svmbench.formulate`.
    expect : mapping
        ``status`` is "certified", "not_separable" or "invalid_input". A certified case has
        ``objective``, and ``bias`` or ``bias_interval``; ``alpha`` only where it is unique.
    badly_scaled : bool
        Whether a sound general-purpose solver may fail to certify it.
    """

    name: str
    why: str = field(repr=False)
    X: Matrix = field(repr=False)
    settings: Mapping[str, Any] = field(repr=False)
    expect: Mapping[str, Any] = field(repr=False)
    badly_scaled: bool = field(default=False, repr=False)

    @property
    def solvable(self) -> bool:
        return self.expect["status"] == "certified"

    @property
    def formulation(self) -> str:
        return self.settings.get("formulation", "c_svc")

    def formulate(self) -> Family:
        return formulate(self.X.copy(), **self.settings)


def _read() -> dict[str, Case]:
    text = resources.files(__package__).joinpath("small.json").read_text("utf-8")
    cases = {}
    for entry in json.loads(text):
        name, why, X, expect = (entry.pop(key) for key in ("name", "why", "X", "expect"))
        settings = entry | {"C": float(entry.get("C", 1))}
        cases[name] = Case(name, why, np.array(X, float), settings, expect, name in _BADLY_SCALED)
    return cases


def _restated(plain: Case, bounded: Case) -> list[Case]:
    """Two of the cases through the other kinds of input, which leave their answers as they are."""
    without_w = {key: value for key, value in bounded.expect.items() if key != "w"}
    return [
        replace(plain, name="sparse_rows", why="X is a CSR matrix.", X=sparse.csr_matrix(plain.X)),
        replace(
            bounded,
            name="precomputed_kernel",
            why="X is the kernel matrix.",
            X=bounded.X @ bounded.X.T,
            settings={**bounded.settings, "kernel": "precomputed"},
            expect=without_w,
        ),
        replace(
            bounded,
            name="row_weights",
            why="The upper bound differs from row to row.",
            settings={**bounded.settings, "C": 0.5, "sample_weight": [1, 2, 2, 2, 2, 7]},
        ),
    ]


def _all_cases() -> tuple[Case, ...]:
    cases = _read()
    return *cases.values(), *_restated(cases["integer_inputs"], cases["bias_from_free_only"])


ALL_CASES = _all_cases()
CASES = tuple(case for case in ALL_CASES if case.formulation == "c_svc")
