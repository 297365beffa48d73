"""Each command and public function, from small input to ten times the usual size."""

import compileall
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import sklearn.svm
from publishing import ROOT, publish, run_parts, shown
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from timing import Cost, call_cost, python_cost, seconds

import svmbench
from tests.repositories import CONFIG, Repo, solver

ROWS, FEATURES = (500, 5000, 50_000), 20
SEARCHED_SHARE, DENSE_SHARE = 5, 10
PREDICTED_ROWS, TRIALS, COMMITS = (5, 100_000, 1_000_000), (10, 100, 1000), (2, 10)
LEAST_S = 0.2

DATA = f"""
The data is generated for this table alone. It has {FEATURES} correlated, heavy-tailed features and
a noisy, curved target. As a table, it also has a column of text and some gaps. Settings are the
defaults, so the kernel is RBF unless a row says otherwise. A search gets 1/{SEARCHED_SHARE} of the
rows, and a dense matrix 1/{DENSE_SHARE}. Predictions are from a model fitted to {ROWS[1]:,} rows.
"""
COMMANDS = """
Each row is one run of the command in a new process, with its compiled code already cached.
`memory_mb` is that process's peak, without any workers. Files are CSV, and are standardised.
The trials of a run are tiny problems, so those rows show svmbench's own cost.
A row with no figures is a command that failed. `scripts/measure_bisect.py` times `bisect`.
"""
FUNCTIONS = f"""
A first call shows how much it adds to the process's peak memory. The time is the median of the
calls that then fit in {LEAST_S} s, or that of one longer call. `sklearn_s` is the same job
in scikit-learn at its default tolerance, where that is quick enough to time.
"""
STARTUP = """
Each row is the median of three runs, each in a new process. `memory_mb` leaves out any workers.
With empty caches, numba compiles the native solvers and the report bundles its chart library,
as they do after an installation. The fit is `SVC().fit` on 500 rows, imports included.
"""
FIRST_FIT = """
import numpy as np
from {} import SVC
X = np.random.default_rng(0).normal(size=(500, 10))
SVC().fit(X, X[:, 0] > 0)
"""

Call = Callable[[], Any]


def arrays(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Features and a quantity, whose sign is the class."""
    random = np.random.default_rng(2027)
    mixing = (np.eye(FEATURES) + 0.15 * random.normal(size=(FEATURES, FEATURES))) / 1.5
    X = (random.standard_t(5, (rows, FEATURES)) @ mixing).round(4)
    return X, np.sin(X[:, 0]) + np.tanh(X[:, 1] * X[:, 2]) / 2 + 0.2 * random.normal(size=rows)


def table(rows: int) -> pd.DataFrame:
    X, z = arrays(rows)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.loc[3::20, "x5"] = np.nan
    region = np.resize(["north", "east", "south", "west"], rows)
    return frame.assign(region=region, label=np.where(z > 0, "yes", "no"))


def csv_file(folder: Path, rows: int) -> Path:
    if not (path := folder / f"{rows}.csv").exists():
        table(rows).to_csv(path, index=False)
    return path


def tiny_sweep(trials: int) -> dict[str, Any]:
    problems = {"datasets": [{"builtin": "moons", "samples": 40}], "solvers": ["smo", "quadprog"]}
    return problems | {"C": [1 + step / trials for step in range(trials // 2)]}


def command_lines(folder: Path) -> Iterator[tuple[str, str, tuple[object, ...]]]:
    """Each command's words, the size of its input, and its arguments, in the order to run them."""
    yield "--help", "", ()
    yield "solvers", "", ()
    for rows in ROWS:
        size, data = f"{rows:,} rows", (csv_file(folder, rows), "--scale", "standard")
        model, alpha = folder / f"{rows}.model", folder / "alpha.npy"
        yield "solve --save", size, (model, *data)
        yield "solve --plot", size, (folder / "plot.png", *data)
        X, y, *_ = svmbench.read_data(data[0], test_fraction=0)
        qp = svmbench.formulate(svmbench.Preprocessor("standard").fit_transform(X), y)
        np.save(alpha, svmbench.solve(qp).alpha)
        yield "certify", size, (*data, "--alpha", alpha)
        if rows != ROWS[1]:  # it spends much of its budget at any size
            yield "recommend", size, data
        for kind in ("libsvm", "onnx"):
            yield f"export --format {kind}", size, (model, "--out", folder / f"model.{kind}")
        few = rows // SEARCHED_SHARE
        yield "tune", f"{few:,} rows", (csv_file(folder, few), *data[1:])
        few = rows // DENSE_SHARE
        dense = csv_file(folder, few), *data[1:], "--out", folder / "qp.npz"
        yield "formulate", f"{few:,} rows", dense
    for rows in PREDICTED_ROWS:
        files = folder / f"{ROWS[1]}.model", csv_file(folder, rows), "--out", folder / "out.csv"
        yield "predict", f"{rows:,} rows", files
    for trials in TRIALS:
        size, config, run = f"{trials:,} trials", folder / "tiny.yaml", folder / f"run-{trials}"
        config.write_text(json.dumps(tiny_sweep(trials)))
        yield "run", size, (config, "--fresh", "--out", run)
        yield "report", size, (run,)
        yield "compare", size, (run, run)
        yield "recommend", size, (run,)
    for count in COMMITS:
        repo, files = Repo(folder / f"repo-{count}"), {"ci.yaml": CONFIG, "mine.py": solver()}
        first, *_ = [repo.commit(f"Change {number}", files) for number in range(count)]
        span = "--commits", f"{first}..HEAD", "--out", folder / f"history-{count}"
        yield "history", f"{count} commits", (repo.root / "ci.yaml", *span)


def calls(folder: Path, rows: int) -> Iterator[tuple[str, int, Call, Call | None]]:
    """Each function's name, its rows, a call of it, and scikit-learn's like it."""
    (X, z), raw = arrays(rows), table(rows)
    y, labels = z > 0, raw.pop("label")
    for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"):
        ours, peer = (
            partial(getattr(library, name)().fit, X, z if "SVR" in name else y)
            for library in (svmbench, sklearn.svm)
        )
        yield f"{name}.fit", rows, ours, peer if rows <= ROWS[1] else None
    yield "SVC.fit, linear", rows, partial(svmbench.SVC(kernel="linear").fit, X, y), None
    yield "SVR.fit, linear", rows, partial(svmbench.SVR(kernel="linear").fit, X, z), None
    yield "PrimalSVC.fit", rows, partial(svmbench.PrimalSVC().fit, X, y), None
    yield "PrimalSVR.fit", rows, partial(svmbench.PrimalSVR().fit, X, z), None
    K = rbf_kernel(X[: (few := rows // DENSE_SHARE)])
    both = (kind(kernel="precomputed").fit for kind in (svmbench.SVC, sklearn.svm.SVC))
    yield "SVC.fit, precomputed", few, *(partial(fit, K, y[:few]) for fit in both)
    search = svmbench.GridSearchCV(svmbench.SVC(), {"C": [0.1, 1, 10], "gamma": [0.01, 0.03, 0.1]})
    few = rows // SEARCHED_SHARE
    yield "GridSearchCV.fit, 3 × 3", few, partial(search.fit, X[:few], y[:few]), None

    qp = svmbench.formulate(X, y)
    alpha = svmbench.solve(qp).alpha
    yield "formulate", rows, partial(svmbench.formulate, X, y), None
    yield "solve", rows, lambda: svmbench.solve(qp.fresh()), None
    yield "certify", rows, lambda: svmbench.certify(qp.fresh(), alpha), None

    model = make_pipeline(svmbench.Preprocessor("standard"), svmbench.SVC()).fit(raw, labels)
    yield "read_data", rows, partial(svmbench.read_data, csv_file(folder, rows)), None
    yield "Preprocessor.fit_transform", rows, partial(model[0].fit_transform, raw), None
    yield "save_model", rows, partial(svmbench.save_model, model, folder / "model"), None
    yield "load_model", rows, partial(svmbench.load_model, folder / "model"), None


def predictions(
    folder: Path, sizes: tuple[int, ...]
) -> Iterator[tuple[str, int, Call, Call | None]]:
    X, z = arrays(ROWS[1])
    ours, peer = (kind().fit(X, z > 0) for kind in (svmbench.SVC, sklearn.svm.SVC))
    svmbench.save_model(ours, folder / "model")
    models = {
        "SVC.predict": ours,
        "A loaded model's predict": svmbench.load_model(folder / "model"),
    }
    for rows in sizes:
        new = arrays(rows)[0]
        for name, model in models.items():
            beside = partial(peer.predict, new) if rows == 1 else None
            yield name, rows, partial(model.predict, new), beside


def row(name: str, size: str, cost: Cost, **more: Any) -> dict[str, Any]:
    return shown({"interface": name, "size": size, **cost._asdict(), **more})


def grouped(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Each interface's sizes together."""
    return pd.concat(own for _, own in pd.DataFrame(rows).groupby("interface", sort=False))


def command_cost(*arguments: object) -> Cost:
    """A command's cost. It is run again if it added to numba's cache."""
    cached = partial((ROOT / "svmbench").rglob, "*.nbc")
    before = set(cached())
    try:
        cost = python_cost("-m", "svmbench", *arguments)
        return cost if set(cached()) <= before else python_cost("-m", "svmbench", *arguments)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return Cost(np.nan, np.nan)


def commands(out: Path) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = [
            row(words, size, command_cost(*words.split(), *arguments))
            for words, size, arguments in command_lines(folder)
        ]
    publish("commands", "Every command", COMMANDS + DATA, grouped(rows), out)


def functions(out: Path) -> None:
    rows = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        warm_up = (
            calls(folder, ROWS[0]),
            calls(folder, ROWS[1]),
            predictions(folder, PREDICTED_ROWS[1:2]),
        )
        for _, _, call, _ in chain(*warm_up):  # so that no row pays for compiling
            seconds(call, 1e-9)
        for group in (
            *(calls(folder, size) for size in ROWS),
            predictions(folder, (1, *PREDICTED_ROWS[1:])),
        ):
            for title, size, call, peer in group:
                cost, beside = call_cost(call, LEAST_S), peer and seconds(peer, LEAST_S)
                counted = f"{size:,} rows" if size > 1 else "1 row"
                rows.append(row(title, counted, cost, sklearn_s=beside))
        for trials in TRIALS:
            size, run = f"{trials:,} trials", folder / "run"
            sweep = partial(svmbench.run, tiny_sweep(trials), run, fresh=True, progress=False)
            rows.append(row("run", size, call_cost(sweep, LEAST_S)))
            loading = partial(svmbench.load_results, run)
            rows.append(row("load_results", size, call_cost(loading, LEAST_S)))
    publish("functions", "Every function and estimator", FUNCTIONS + DATA, grouped(rows), out)


def cold_cost(*arguments: object) -> Cost:
    with TemporaryDirectory() as empty:
        return python_cost(*arguments, NUMBA_CACHE_DIR=empty, XDG_CACHE_HOME=empty)


def startup(out: Path) -> None:
    rows = []
    with TemporaryDirectory() as name:
        sweep = "-m", "svmbench", "run", ROOT / "configs/sweep.yaml", "--fresh", "--out", name
        for title, caches, arguments in [
            ("The README's sweep", "empty", sweep),
            ("svmbench's first fit", "empty", ("-c", FIRST_FIT.format("svmbench"))),
            ("svmbench's first fit", "full", ("-c", FIRST_FIT.format("svmbench"))),
            ("scikit-learn's first fit", "", ("-c", FIRST_FIT.format("sklearn.svm"))),
        ]:
            if caches != "empty":
                python_cost(*arguments)
            measure = cold_cost if caches == "empty" else python_cost
            cost = sorted(measure(*arguments) for _ in range(3))[1]
            rows.append(shown({"job": title, "caches": caches, **cost._asdict()}))
    publish("startup", "The first run", STARTUP, pd.DataFrame(rows), out)


if __name__ == "__main__":
    compileall.compile_dir(ROOT / "svmbench", quiet=1)  # as pip does when it installs a package
    run_parts([commands, functions, startup], __doc__)
