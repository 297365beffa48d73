from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app
from svmbench.cli.problem_options import ProblemOptions
from svmbench.formulation import Model
from svmbench.models import save_trained

TASKS = {
    "two classes": {"label": "churn", "C": 1000},
    "many classes": {"label": "plan", "C": 1000},
    "nu_svc": {"label": "plan", "formulation": "nu_svc", "nu": 0.6},
    "epsilon_svr": {"label": "spend", "formulation": "epsilon_svr", "C": 1000},
    "nu_svr": {"label": "spend", "formulation": "nu_svr"},
    "one_class": {"label": "churn", "formulation": "one_class", "nu": 0.2},
}


def customers(rows, seed):
    """Ids, numbers with gaps, text with gaps and other spellings, and a label for each task."""
    random = np.random.default_rng(seed)
    age, income = random.integers(18, 80, rows), random.normal(50_000, 9_000, rows).round(2)
    town = random.choice(["Ayr", "Ely", "Rye", "RYE", ""], rows)
    score = (
        (age - 50) / 15 + (income - 50_000) / 9_000 + (town == "Ely") + random.normal(0, 0.4, rows)
    )
    return pd.DataFrame(
        {
            "customer_id": [f"{at:05}" for at in random.permutation(rows)],
            "age": age,
            "town": town,
            "income": np.where(random.random(rows) < 0.1, np.nan, income),
            "member": random.random(rows) < 0.5,
            "churn": np.where(score > 0.6, "yes", "no"),
            "plan": np.array(["basic", "gold", "plus", "top"])[np.digitize(score, [-1, 0, 1])],
            "spend": (100 + 3 * score).round(2),
        }
    )


class Trained(NamedTuple):
    """A model's file, its raw test rows as a file and in memory, and what `solve` makes of them."""

    path: object
    test: object
    raw: object
    predictions: object
    decisions: object
    y: object


def train(path, data, test, raw, **options):
    problem = ProblemOptions(test=str(test), **options).problem(str(data))
    split, classes = problem.dataset.split(), problem.dataset.classes
    certificate = svmbench.solve(problem.pose(split), "cvxopt", 1e-6, threads=1).certificate
    save_trained(path, certificate, problem.dataset, split)
    model = Model(certificate)
    predictions, y = model.predict(split.X_test), split.y_test
    if model.classes.size:
        names = np.array([int(name) if name.lstrip("-").isdecimal() else name for name in classes])
        predictions, y = (names[model.classes.searchsorted(codes)] for codes in (predictions, y))
    return Trained(path, test, raw, predictions, model.decision_function(split.X_test), y)


def train_on_table(folder, label, **options):
    files = folder / "train.csv", folder / "test.csv"
    others = {"churn", "plan", "spend"} - {label}
    for file, rows in zip(files, (customers(70, 0), customers(30, 1)), strict=True):
        if file.stem == "test":
            rows.loc[:1, "town"] = ["Bath", "ely"]
        rows.drop(columns=[*others]).to_csv(file, index=False)
    raw = pd.read_csv(files[1])
    return train(folder / "m.model", *files, raw, label=label, scale="standard", **options)


def train_on_numbers(folder, layout, label, **options):
    X, y = [], []
    for rows, seed in ((60, 2), (25, 3)):
        table = customers(rows, seed).fillna(50_000)
        numbers = np.column_stack([table.age / 10, table.income / 1e4, table.member])
        extra = np.eye(12)[table.age % 12] if layout == "sparse" else np.empty((rows, 0))
        X.append(np.hstack([numbers, extra]))
        y.append(table.spend if label == "spend" else 3 * table[label].factorize(sort=True)[0] - 1)
    if layout == "precomputed":
        X = [np.exp(-((rows[:, None] - X[0]) ** 2).sum(axis=2) / 4) for rows in X]
        options["kernel"] = "precomputed"
    files = folder / "train.data", folder / "test.data"
    for file, rows, labels in zip(files, X, y, strict=True):
        with file.open("wb") as stream:
            if layout == "sparse":
                dump_svmlight_file(rows, labels, stream, zero_based=False)
            else:
                np.savez(stream, X=rows, y=labels)
    raw = load_svmlight_file(files[1], n_features=15)[0] if layout == "sparse" else X[1]
    return train(folder / "m.model", *files, raw, **options)


KINDS = {
    "table": lambda folder, **task: train_on_table(folder, **task),
    "linear table": lambda folder, **task: train_on_table(folder, kernel="linear", **task),
    "unscaled linear": lambda folder, **task: train_on_numbers(
        folder, "dense", kernel="linear", **task
    ),
    "poly": lambda folder, **task: train_on_numbers(
        folder, "dense", kernel="poly", coef0=1, degree=2, scale="minmax", **task
    ),
    "sparse": lambda folder, **task: train_on_numbers(folder, "sparse", scale="maxabs", **task),
    "centred sparse": lambda folder, **task: train_on_numbers(
        folder, "sparse", scale="standard", **task
    ),
    "precomputed": lambda folder, **task: train_on_numbers(folder, "precomputed", **task),
}
# Centred rows surround the origin, which leaves a linear one-class model no margin.
CASES = [
    (kind, task)
    for kind in KINDS
    for task in TASKS
    if (kind, task) != ("linear table", "one_class")
]


@pytest.fixture(scope="session")
def every_model(tmp_path_factory):
    return {
        (kind, task): KINDS[kind](tmp_path_factory.mktemp("model"), **TASKS[task])
        for kind, task in CASES
    }


@pytest.fixture(params=CASES, ids=", ".join)
def trained(request, every_model):
    return every_model[request.param]


@pytest.fixture
def churn(every_model):
    return every_model["table", "two classes"]


@pytest.fixture
def train_on(tmp_path):
    """Trains on one file's text, and tests on another's."""

    def from_text(training, test, **options):
        for name, text in (("train", training), ("test", test)):
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return train(tmp_path / "own.model", tmp_path / "train", tmp_path / "test", None, **options)

    return from_text


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def agree():
    """Asserts equal classes, or numbers within an absolute tolerance."""

    def check(found, expected, tolerance):
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
        else:
            assert np.asarray(found).tolist() == expected.tolist()

    return check
