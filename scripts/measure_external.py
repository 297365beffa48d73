"""`liblinear` and `libsvm` through the framework, beside direct calls."""

import subprocess
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
from publishing import publish, run_parts, shown
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import LinearSVC

import svmbench
from svmbench._util.threads import blas_threads
from svmbench.config import load_config
from svmbench.runner.plan import make_plan
from svmbench.solvers.adapters.sklearn import as_int32_csr
from svmbench.solvers.certified import Prover
from svmbench.solvers.programs.answer_files import LibsvmModelReader

FILES = ("svmguide1.svm.gz", "mushrooms.svm.gz", "spambase.svm.gz", "phishing.svm.gz")
GAP, REPEATS = 1e-3, 5
METHOD = f"""
C is 1, and features are scaled by `maxabs`. Each time is the median of {REPEATS} calls on one
thread. The framework's time is that of the loosest setting that certifies a gap of
{GAP:g}. The direct call has the same stopping tolerance: `svm-train` with the RBF kernel and the
same cache on a file that scikit-learn wrote, or `LinearSVC` with the hinge loss and its own
`intercept_scaling`. Both answers are certified, since a direct call that is quicker may have solved
another problem.
"""


def seconds(call: Callable[[], Any]) -> float:
    with blas_threads(1), warnings.catch_warnings(action="ignore"):
        return median(repeat(call, number=1, repeat=REPEATS))


def direct_libsvm(qp: Any, setting: float, folder: Path) -> tuple[float, Any]:
    train, model = folder / "train.svm", folder / "model"
    dump_svmlight_file(narrow(qp.X), qp.y, str(train), zero_based=False)
    words = ["svm-train", "-q", "-m", 2000, "-g", qp.kernel.gamma, "-e", setting, train, model]
    taken = seconds(lambda: subprocess.run(list(map(str, words)), check=True))
    return taken, LibsvmModelReader(qp).read(model)


def direct_liblinear(qp: Any, setting: float, folder: Path) -> tuple[float, Any]:
    model, X = LinearSVC(loss="hinge", tol=setting, max_iter=10**6, random_state=0), narrow(qp.X)
    return seconds(lambda: model.fit(X, qp.y)), svmbench.Hyperplane(model.coef_, model.intercept_)


def narrow(X: Any) -> Any:
    return X if isinstance(X, np.ndarray) else as_int32_csr(X)


def compare(file: str, solver: str) -> dict[str, Any]:
    kernel, direct = {"libsvm": ("rbf", direct_libsvm), "liblinear": ("linear", direct_liblinear)}[
        solver
    ]
    dataset = {"path": file, "test_fraction": 0, "scale": "maxabs", "kernels": kernel}
    config = {"datasets": dataset, "solvers": solver, "tolerance": GAP, "repeats": REPEATS}
    qp = make_plan(load_config(config)).problems[0].posed.qp
    with TemporaryDirectory() as folder:
        row = svmbench.run(config, out=Path(folder, "run")).iloc[0]
        found = {"data": row.dataset, "solver": solver, "status": row.status}
        if pd.isna(row.setting):
            return found
        taken, answer = direct(qp, row.setting, Path(folder))
    return found | {
        "setting": row.setting,
        "framework s": row.time_s,
        "direct s": taken,
        "framework ÷ direct": row.time_s / taken,
        "framework gap": row.gap,
        "direct gap": Prover(qp).certify(answer, GAP).gap,
    }


def external(out: Path) -> None:
    rows = [shown(compare(file, solver)) for solver in ("libsvm", "liblinear") for file in FILES]
    title = "LIBSVM and LIBLINEAR, through the framework and directly"
    publish("external", title, METHOD, pd.DataFrame(rows), out)


if __name__ == "__main__":
    run_parts([external], __doc__)
