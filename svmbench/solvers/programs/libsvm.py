"""LIBSVM's own ``svm-train``.

It caches Q in float32, so its gap has a floor near 1e-7. Debian's build also reads C, γ, ν and ε
as float32, where upstream's reads them as float64.
"""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from svmbench.errors import UnsupportedError
from svmbench.formulation import Family
from svmbench.solvers.interface import Request
from svmbench.solvers.programs.problem_files import svmlight_labels
from svmbench.solvers.programs.program import Program, class_weights

SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
KERNEL_TYPES = {"linear": 0, "poly": 1, "rbf": 2, "precomputed": 4}
_FLAGS = {"C": "-c", "nu": "-n", "epsilon": "-p"}
_CACHE_BYTES = 2000 * 2**20
# Below this, rounding in the gradient can keep the stopping test from ever passing.
LEAST_TOLERANCE = 1e-13


def cache_megabytes(request: Request) -> float:
    """The size of LIBSVM's kernel cache, which is the same in the program as in scikit-learn."""
    return max((_CACHE_BYTES if request.cache_bytes is None else request.cache_bytes) / 2**20, 1.0)


class Libsvm(Program):
    summary = "LIBSVM's svm-train program, timed as a whole process"
    licence = "BSD-3-Clause"
    formulations = SVM_TYPES
    executable, answer = "svm-train", "libsvm_model"
    install = "apt-get install libsvm-tools"
    hard_margin = False

    def option_names(self) -> Collection[str]:
        return "shrinking", "cache_size"

    def check_supports(self, qp: Family) -> None:
        super().check_supports(qp)
        weights = class_weights(qp)
        if weights is None or (qp.formulation.name != "c_svc" and set(weights) - {1}):
            raise UnsupportedError("The solver takes only weights by class, and only for c_svc.")

    def as_written(self, family: Family) -> Family:
        # A model keeps eight digits of a row, too few to tell rows apart far from the origin.
        return family.centred

    def arguments(self, family: Family, request: Request, files: dict[str, Path]) -> list[str]:
        kernel, svm = family.kernel, family.formulation
        flags = {
            "-s": SVM_TYPES.index(svm.name),
            "-t": KERNEL_TYPES[kernel.name],
            "-g": kernel.gamma,
            "-d": kernel.degree,
            "-r": kernel.coef0,
            "-m": self.options.get("cache_size", cache_megabytes(request)),
            "-h": int(self.options.get("shrinking", True)),
            **{_FLAGS[name]: value for name, value in svm.settings.items()},
        }
        if request.tolerance:
            flags["-e"] = max(request.tolerance, LEAST_TOLERANCE)
        if svm.name == "c_svc":
            weights = zip(
                np.unique(svmlight_labels(family)), class_weights(family) or (), strict=True
            )
            flags |= {f"-w{label}": weight for label, weight in weights if weight != 1}
        words = [word for flag in flags.items() for word in flag]
        return [str(word) for word in (*words, files["train"], files["answer"])]
