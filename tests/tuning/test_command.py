"""``svmbench tune``."""

import json
import shlex
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, svm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = datasets.make_moons(150, noise=0.3, random_state=0)
    frame = pd.DataFrame({"age": X[:, 0].round(3), "balance": (X[:, 1] * 1e5).round(2)})
    frame["plan"] = np.array(["basic", "gold", "silver"])[np.arange(150) % 3]
    frame["left"] = np.where(y, "yes", "no")
    frame.loc[::17, "age"] = np.nan
    frame.to_csv("my churn.csv", index=False)
    return frame


CHURN = "'my churn.csv' --label left"


def tune(arguments):
    return CliRunner().invoke(app, ["tune", *shlex.split(arguments)], catch_exceptions=False)


def tuned(arguments):
    result = tune(f"{arguments} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_raw_table_needs_only_its_label():
    result = tune(CHURN)
    assert "240/240 fits" in result.stderr
    best, score, trivial, *_, command = result.stdout.splitlines()
    assert float(score.split()[1]) > 0.85
    assert trivial.endswith(": 0.5")
    # The command's options pose the same problem for `solve` as for `recommend`.
    program, verb, *options = shlex.split(command)
    assert (program, verb) == ("svmbench", "recommend")
    assert f"C={options[options.index('-C') + 1]}," in best
    assert tuned(shlex.join(options))["best_score"] == pytest.approx(float(score.split()[1]), 1e-3)
    assert CliRunner().invoke(app, ["solve", *options]).exit_code == 0


def test_scores_are_those_of_a_scikit_learn_pipeline(table):
    found = tuned(
        f"{CHURN} --scale standard -C 10 -C 0.5 --gamma scale --gamma 1 --metric roc_auc "
        "--folds 4 --seed 3 --tolerance 1e-8"
    )
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), ["age", "balance"]), (OneHotEncoder(), ["plan"])
    )
    expected = GridSearchCV(
        make_pipeline(columns, StandardScaler(), svm.SVC(tol=1e-7)),
        {"svc__C": [0.5, 10], "svc__gamma": [1, "scale"]},
        scoring="roc_auc",
        cv=StratifiedKFold(4, shuffle=True, random_state=3),
    ).fit(table, table["left"])
    for key in ("mean", "std"):
        scores = [each[f"{key}_score"] for each in found["grid"]]
        np.testing.assert_allclose(scores, expected.cv_results_[f"{key}_test_score"], atol=1e-9)
    assert found["best_params"]["C"] == expected.best_params_["svc__C"]
    assert any("grid's edge" in warning for warning in found["warnings"])


def test_the_default_grid_widens_at_its_edge():
    x = np.linspace(0, 1, 400)
    pd.DataFrame({"x": x, "y": np.sin(70 * x)}).to_csv("ripples.csv", index=False)
    found = tuned("ripples.csv --label y --formulation epsilon_svr -C 1 --folds 3")
    gammas = sorted(each["params"]["gamma"] for each in found["grid"])
    assert len(gammas) > 6
    assert 16.1 / x.var() < found["best_params"]["gamma"] < gammas[-1]
    assert (found["metric"], found["warnings"]) == ("r2", [])
    assert found["best_score"] > 0.9 > 0 > found["trivial_score"]


def test_the_refitted_model_is_tested_saved_and_drawn(table, tmp_path):
    test = table.assign(age=table["age"] + 0.3)[:60]
    test.to_csv("test.csv", index=False)
    found = tuned(
        f"{CHURN} --scale standard -C 1 -C 9 --kernel linear --kernel rbf --gamma 1 --gamma 2 "
        "--class-weight yes=2 --test test.csv --save churn.model --plot grid.svg"
    )
    assert len(found["grid"]) == 2 + 4
    predicted = svmbench.load_model("churn.model").predict(test)
    assert found["test_score"] == pytest.approx((predicted == test["left"]).mean())
    assert f">{found['best_score']:.4g}<" in (tmp_path / "grid.svg").read_text("utf-8")
    assert "--class-weight yes=2" in found["recommend"]


@pytest.mark.parametrize(
    "arguments",
    [
        "blobs --metric neg_log_loss -C 1 --gamma scale",
        "blobs --formulation nu_svc --gamma scale --metric f1_macro",
        "blobs --kernel poly --degree 2 --degree 3 --coef0 1 -C 1 --jobs 1",
        "iris --positive none --kernel linear --folds 3",
        "wave --formulation nu_svr -C 1 --gamma 3 --metric neg_mean_absolute_error --plot a.html",
    ],
)
def test_other_problems_beat_the_trivial_model(arguments):
    found = tuned(arguments)
    assert found["best_score"] > found["trivial_score"]


def test_an_infeasible_nu_leaves_the_rest():
    found = tuned(
        "breast_cancer --scale standard --formulation nu_svc --nu 0.9 --nu 0.2 --gamma auto"
    )
    assert [each["mean_score"] is None for each in found["grid"]] == [False, True]
    assert "fits failed, and the rest still count" in found["warnings"][0]
    assert "infeasible" in found["warnings"][0]
    assert tune("breast_cancer --formulation nu_svc --nu 0.9 --gamma auto").exit_code == 1


def test_an_infeasible_nu_is_reported_once_though_each_fold_has_its_own_limit():
    found = tuned(
        "breast_cancer --scale standard --formulation nu_svc --nu .2 --nu .8 --nu .9 --gamma auto"
    )
    [warning] = [each for each in found["warnings"] if "failed" in each]
    assert warning.startswith("10 fits failed") and "at most 0.742" in warning


@pytest.mark.parametrize(("rows", "metric", "folds"), [(1, "accuracy", 5), (3, "roc_auc", 3)])
def test_a_class_with_fewer_rows_than_folds(table, rows, metric, folds):
    table.assign(left=["rare"] * rows + ["usual"] * (150 - rows)).to_csv("rare.csv", index=False)
    found = tuned(f"rare.csv --label left -C 1 --gamma scale --metric {metric}")
    assert "'rare' has" in found["warnings"][0]
    assert found["folds"] == folds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("moons --metric r2", "does not suit classes"),
        ("wave --formulation epsilon_svr --metric accuracy", "does not suit a regression"),
        ("blobs --metric roc_auc", "roc_auc_ovr"),
        ("blobs --metric f1", "f1_macro"),
        ("moons --metric acuracy", "Did you mean 'accuracy'"),
        ("moons -C 1 -C -2", "-C: "),
        ("moons --nu 0.3", "no nu in c_svc"),
        ("moons --folds 5000", "Lower folds"),
        ("moons --solver smoo", "Did you mean"),
        ("moons --plot grid.gif", r"\.png"),
        ("outliers --formulation one_class", "neither"),
        (f"{CHURN} --save 'my churn.csv'", "is an input"),
    ],
)
def test_bad_input_names_its_remedy(arguments, message):
    with pytest.raises(svmbench.InputError, match=message):
        tune(arguments)


STALLS = """
import time
from svmbench import solve as certified

def solve(qp, tolerance):
    time.sleep(600 if qp.kernel.gamma < 1 else 0)
    return certified(qp).alpha
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_prints_the_best_so_far_without_waiting_for_a_fit(tmp_path):
    (tmp_path / "stalls.py").write_text(STALLS)
    options = "moons -C 1 --gamma 2 --gamma 0.1 --folds 2 --solver stalls.py:solve --save m.model"
    with subprocess.Popen(
        [sys.executable, "-m", "svmbench", "tune", *options.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("best accuracy" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert "Best so far of 1 setting: kernel=rbf, C=1, gamma=2" in process.stdout.read()
        finally:
            process.kill()
    assert not (tmp_path / "m.model").exists()


def test_a_dask_cluster_gives_the_same_grid(tmp_path):
    distributed = pytest.importorskip("distributed")
    arguments = (
        f"{CHURN} --scale standard -C 1 -C 10 --gamma 0.3 --gamma 1 --metric average_precision"
    )
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path / "dask"),
    ) as cluster:
        spread = tuned(f"{arguments} --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks >= 10
    assert [each["scores"] for each in spread["grid"]] == [
        each["scores"] for each in tuned(arguments)["grid"]
    ]


def test_the_plot_cannot_overwrite_the_model():
    with pytest.raises(svmbench.InputError, match="--plot and --save name one file"):
        tune(f"{CHURN} --save best.png --plot ./best.png")


@pytest.mark.parametrize("command", ["tune", "solve"])
def test_a_sentinel_target_does_not_set_the_default_C_and_epsilon(command):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(400, 2)), columns=["a", "b"])
    frame["target"] = 50 * (np.sin(frame["a"]) + frame["b"])
    frame.loc[0, "target"] = 9_999_999
    frame[:300].to_csv("train.csv", index=False)
    arguments = "train.csv --label target --formulation epsilon_svr --save m.model"
    CliRunner().invoke(app, [command, *arguments.split()], catch_exceptions=False)
    assert svmbench.load_model("m.model").score(frame[300:], frame["target"][300:]) > 0.9
