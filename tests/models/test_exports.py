"""Each export is run by the program that it is for."""

import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmbench
from svmbench.errors import InputError

needs_libsvm = pytest.mark.skipif(
    not shutil.which("svm-predict"), reason="LIBSVM's svm-predict is not on PATH"
)
needs_onnx = pytest.mark.skipif(
    not (find_spec("onnx") and find_spec("onnxruntime")), reason="needs the onnx extra"
)

WITHOUT_SVMBENCH = """
import pickle, sys
sys.modules["svmbench"] = None
answers = [
    (model.predict(rows), getattr(model, "decision_function", model.predict)(rows))
    for model, rows in pickle.load(sys.stdin.buffer)
]
pickle.dump(answers, sys.stdout.buffer)
"""


def libsvm_predictions(command, trained, folder):
    out, answers = folder / "libsvm.model", folder / "answers"
    command("export", trained.path, "--format", "libsvm", "--out", out, "--rows", trained.test)
    subprocess.run(["svm-predict", "-q", f"{out}.rows", out, answers], check=True)
    found, classes = np.loadtxt(answers), svmbench.load_model(trained.path).classes_
    return classes[found.astype(int)] if classes.dtype.kind == "U" else found


def onnx_answers(command, path, raw, folder):
    import onnx
    import onnxruntime

    command("export", path, "--format", "onnx", "--out", out := folder / "m.onnx")
    onnx.checker.check_model(out, full_check=True)
    session = onnxruntime.InferenceSession(out)
    if not isinstance(raw, pd.DataFrame):
        return session.run(None, {"X": raw.toarray() if sparse.issparse(raw) else raw})
    kinds = {"tensor(string)": str, "tensor(double)": float}
    feeds = {one.name: np.asarray(raw[[one.name]], kinds[one.type]) for one in session.get_inputs()}
    return session.run(None, feeds)


@needs_libsvm
def test_libsvm_predicts_the_same(trained, command, agree, tmp_path):
    agree(libsvm_predictions(command, trained, tmp_path), trained.predictions, 1e-6)


@needs_onnx
def test_onnxruntime_predicts_the_same(trained, command, agree, tmp_path):
    predictions, decisions = onnx_answers(command, trained.path, trained.raw, tmp_path)
    agree(predictions, trained.predictions, 1e-6)
    agree(decisions, trained.decisions, 1e-6)


def test_scikit_learn_predicts_the_same_without_svmbench(every_model, agree):
    models = [(svmbench.load_model(one.path).to_sklearn(), one.raw) for one in every_model.values()]
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", WITHOUT_SVMBENCH],
        input=pickle.dumps(models),
        stdout=subprocess.PIPE,
        check=True,
    )
    for trained, answers in zip(every_model.values(), pickle.loads(done.stdout), strict=True):
        agree(answers[0], trained.predictions, 1e-9)
        agree(answers[1], trained.decisions, 1e-9)


@needs_libsvm
@needs_onnx
@pytest.mark.parametrize(
    "options",
    [
        {"formulation": "epsilon_svr", "epsilon": 50},
        {"formulation": "epsilon_svr", "C": 1000, "kernel": "linear"},
        {"formulation": "epsilon_svr", "C": 1000},
        {"positive": ["none"], "C": 1000, "kernel": "linear"},
    ],
    ids=["no support vector", "linear", "rbf", "linear classes"],
)
def test_exports_agree_far_from_the_origin(train_on, options, command, agree, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2))
    rows = pd.DataFrame(X + np.array([2000, 0]), columns=["year", "x"]).assign(
        y=np.digitize(X.sum(axis=1), [-1, 1])
    )
    trained = train_on(rows[:40].to_csv(index=False), rows[40:].to_csv(index=False), **options)
    estimator = svmbench.load_model(trained.path).to_sklearn()
    agree(
        getattr(estimator, "decision_function", estimator.predict)(rows[40:]),
        trained.decisions,
        1e-9,
    )
    agree(libsvm_predictions(command, trained, tmp_path), trained.predictions, 1e-6)
    agree(onnx_answers(command, trained.path, rows[40:], tmp_path)[1], trained.decisions, 1e-6)


@needs_onnx
def test_onnx_keeps_its_digits_on_timestamps(train_on, command, agree, tmp_path):
    t = np.random.default_rng(0).normal(size=40)
    rows = pd.DataFrame({"time": t + 1.7e9, "y": np.sin(t)})
    text = rows.to_csv(index=False)
    trained = train_on(text, text, formulation="epsilon_svr")
    agree(onnx_answers(command, trained.path, rows, tmp_path)[1], trained.decisions, 1e-6)


@needs_libsvm
def test_exported_rows_keep_features_that_training_lacked(train_on, command, agree, tmp_path):
    training, test = "1 1:2 2:1\n-1 1:4\n3 2:3\n", "1 1:2 5:1\n"
    options = {"formulation": "epsilon_svr", "gamma": "0.5"}
    expected = train_on(training, test, **options).predictions
    trained = train_on(training, training, **options)
    trained.test.write_text(test)
    agree(libsvm_predictions(command, trained, tmp_path), expected, 1e-6)


def test_libsvms_vectors_are_grouped_by_class_with_the_positive_first(churn, command, tmp_path):
    command("export", churn.path, "--format", "libsvm", "--out", tmp_path / "m")
    header, vectors = (tmp_path / "m").read_text().split("\nSV\n")
    assert header.splitlines()[-2] == "label 1 0"
    positive, negative = map(int, header.split()[-2:])
    signs = [np.sign(float(line.split()[0])) for line in vectors.splitlines()]
    assert signs == [1] * positive + [-1] * negative


def test_a_spelling_that_training_merged_is_known_to_an_export(train_on, agree):
    rows = pd.DataFrame({"town": ["St Ives", "St  Ives.", "Ely"] * 4, "label": [1, 1, 0] * 4})
    trained = train_on(rows.to_csv(index=False), rows.to_csv(index=False))
    estimator = svmbench.load_model(trained.path).to_sklearn()
    agree(estimator.decision_function(rows), trained.decisions, 1e-9)


@needs_libsvm
@needs_onnx
@pytest.mark.parametrize("label", ["churn", "plan"])
def test_a_primal_solvers_planes_are_saved_and_exported(
    every_model, label, command, agree, tmp_path
):
    trained = every_model["table", "two classes" if label == "churn" else "many classes"]
    options = "--label", label, "--scale", "standard", "--kernel", "linear", "--tolerance", 1e-3
    path, data = tmp_path / "planes.model", trained.test.with_name("train.csv")
    command("solve", data, *options, "--solver", "liblinear", "--save", path)
    model = svmbench.load_model(path)
    predictions, decisions = model.predict(trained.raw), model.decision_function(trained.raw)
    assert not model.model.support.size and (predictions == trained.y).mean() > 0.6
    agree(libsvm_predictions(command, trained._replace(path=path), tmp_path), predictions, 0)
    agree(onnx_answers(command, path, trained.raw, tmp_path)[1], decisions, 1e-6)
    agree(model.to_sklearn().decision_function(trained.raw), decisions, 1e-9)


@needs_onnx
def test_ties_are_broken_as_the_estimator_breaks_them(command, agree, tmp_path):
    random = np.random.default_rng(0)
    X, new, path = random.normal(size=(60, 2)), random.normal(size=(500, 2)), tmp_path / "m"
    fitted = svmbench.SVC(break_ties=True, solver="cvxopt").fit(X, np.arange(60) % 5)
    svmbench.save_model(fitted, path)
    model, expected = svmbench.load_model(path), fitted.predict(new)
    assert (fitted.set_params(break_ties=False).predict(new) != expected).any()
    agree(model.predict(new), expected, 0)
    agree(model.to_sklearn().predict(new), expected, 0)
    agree(onnx_answers(command, path, new, tmp_path)[0], expected, 0)
    with pytest.raises(InputError, match="cannot break ties"):
        command("export", path, "--format", "libsvm", "--out", tmp_path / "libsvm")


def table_of(kind):
    random = np.random.default_rng(1)
    x, level = random.normal(size=600).round(3), random.integers(0, 3, 600)
    columns = {
        "text alone": {"colour": np.array(["red", "green", "blue"])[level]},
        "no header": {0: np.array(["red", "green", "blue"])[level], 1: x},
        "levels": {"x": x, "doors": np.array(["2", "4", "more"])[level]},
        "many categories": {"x": x, "town": [f"town {at % 290}" for at in range(600)]},
        "named as outputs": {"prediction": x, "decision": level / 2},
    }[kind]
    return pd.DataFrame(columns).assign(y=np.where(x + level > 1, "up", "down"))[
        : 600 if "many" in kind else 90
    ]


@needs_libsvm
@needs_onnx
@pytest.mark.parametrize(
    "kind", ["text alone", "no header", "levels", "many categories", "named as outputs"]
)
def test_exports_take_any_shape_of_table(train_on, kind, command, agree, tmp_path):
    rows = table_of(kind)
    texts = (
        part.to_csv(index=False, header=kind != "no header") for part in (rows[20:], rows[:20])
    )
    trained = train_on(*texts, scale="standard", label="last")
    model, raw = svmbench.load_model(trained.path), rows[:20].drop(columns="y")
    for copy in (model, model.to_sklearn()):
        agree(copy.decision_function(raw), trained.decisions, 1e-9)
    agree(libsvm_predictions(command, trained, tmp_path), trained.predictions, 0)
    named = raw.rename(columns={0: "column 1", 1: "column 2"})
    agree(onnx_answers(command, trained.path, named, tmp_path)[1], trained.decisions, 1e-6)


@needs_libsvm
def test_a_precomputed_kernel_with_shuffled_row_numbers_is_exported(
    train_on, command, agree, tmp_path
):
    random = np.random.default_rng(2)
    x, order = random.normal(size=20), random.permutation(14)
    K = np.exp(-((x[:, None] - x[:14]) ** 2))

    def lines(rows):
        pairs = (" ".join(f"{j + 1}:{K[at, j]}" for j in range(14)) for at in rows)
        return "".join(f"{x[at]} 0:{at + 1} {line}\n" for at, line in zip(rows, pairs, strict=True))

    trained = train_on(
        lines(order), lines(range(14, 20)), kernel="precomputed", formulation="nu_svr"
    )
    agree(libsvm_predictions(command, trained, tmp_path), trained.predictions, 1e-6)


def test_libsvm_users_are_told_of_preprocessing_and_labels(every_model, churn, command, tmp_path):
    def notices(trained):
        return command("export", trained.path, "--format", "libsvm", "--out", tmp_path / "m").stderr

    for words in ("one-hot encodes text", "scales", "--rows DATA", "0 is 'no', 1 is 'yes'"):
        assert words in notices(churn)
    assert "preprocessing" not in notices(every_model["unscaled linear", "two classes"])


def test_an_export_replaces_no_input(churn, command):
    for out in (["--out", churn.path], ["--out", churn.test, "--rows", churn.test]):
        with pytest.raises(InputError, match="is an input"):
            command("export", churn.path, "--format", "libsvm", *out)
