"""The command, with real solvers in real workers."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app
from svmbench.datasets import Source, load
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS
from svmbench.recommend.from_data import create_solvers
from svmbench.recommend.requirements import Candidates

PLUG_INS = """
import time

def zeros(qp, tolerance):
    return 0 * qp.y

def hangs(qp, tolerance):
    time.sleep(600)
"""


def recommend(*arguments):
    return CliRunner().invoke(app, ["recommend", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal([0, 100], [1, 30], (120, 2)), columns=["a", "b"])
    frame["left"] = np.where(frame["a"] + random.normal(size=120) > 0.5, "yes", "no")
    path = tmp_path_factory.mktemp("data") / "churn.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(table):
    data = {"path": str(table), "scale": "standard", "test_fraction": 0}
    config = {
        "datasets": [data],
        "class_weight": {"yes": 3},
        "C": 5,
        "solvers": [{"name": "osqp", "label": "polished", "options": {"polishing": True}}],
        "repeats": 1,
    }
    svmbench.run(config, out=table.parent / "run")
    return table.parent / "run"


def fit_printed_code(text, table):
    names, frame = {}, pd.read_csv(table)
    exec(text[text.index("import svmbench") :], names)
    return names["model"].fit(frame[["a", "b"]], frame["left"])


def dual_objective(model):
    svc = model[-1]
    points, weights = svc.support_vectors_, svc.dual_coef_[0]
    # Two standardised features make gamma="scale" one half.
    K = np.exp(-0.5 * ((points[:, None] - points) ** 2).sum(axis=2))
    return weights @ K @ weights / 2 - np.abs(weights).sum()


def test_a_runs_code_reproduces_its_objective(run, table):
    result = recommend(run)
    assert result.exit_code == 0
    assert result.stdout.startswith("Use polished")
    assert "pip install osqp" in result.stdout
    model = fit_printed_code(result.stdout, table)
    assert model[-1].solver_options == {"polishing": True}
    objective = svmbench.load_results(run)["objective"].item()
    assert dual_objective(model) == pytest.approx(objective, rel=1e-5)


def test_a_race_picks_the_sound_solver_and_its_code_runs(run, table, tmp_path):
    plug_ins = tmp_path / "mine.py"
    plug_ins.write_text(PLUG_INS)
    problem = ["--scale", "standard", "-C", 5, "--class-weight", "yes=3", "--threads", 1]
    field = ["--solver", f"{plug_ins}:zeros", "--solver", "quadprog", "--solver", "lowrank"]
    result = recommend(table, *problem, *field, "--samples", 1200, "--budget", 200, "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["solver"]) == (0, "quadprog")
    assert answer["ranking"][0]["extrapolated_from"] == 120
    assert "misses the tolerance" in answer["rejected"]["…/mine.py:zeros"]
    assert "only linear" in answer["rejected"]["lowrank"]
    objective = svmbench.load_results(run)["objective"].item()
    assert dual_objective(fit_printed_code(answer["code"], table)) == pytest.approx(objective, 1e-5)


KINDS = {
    "nu_svc": ("blobs", {"nu": 0.3, "class_weight": {"1": 2}}, svm.NuSVC()),
    "c_svc": ("blobs", {"C": 3}, svm.SVC()),
    "epsilon_svr": ("wave", {"C": 3, "epsilon": 0.3}, svm.SVR()),
    "nu_svr": ("wave", {"C": 3, "nu": 0.3}, svm.NuSVR()),
    "one_class": ("outliers", {"nu": 0.3}, svm.OneClassSVM()),
}


def check_code(code, formulation):
    """It is the estimator of that name, and fits as scikit-learn's does."""
    name, settings, theirs = KINDS[formulation]
    numbers = {key: value for key, value in settings.items() if key != "class_weight"}
    split = load(Source(name, builtin=name, task=FORMULATIONS[formulation].task)).split()
    exec(code, names := {})
    ours, theirs = names["model"], theirs.set_params(tol=1e-8, **numbers)
    assert type(ours) is getattr(svmbench, type(theirs).__name__)
    # LIBSVM's ν-SVC heeds the rows' weights, but not the classes'.
    weights = 1.0 + (split.y == 1) if "class_weight" in settings else None
    expected = theirs.fit(split.X, split.y, weights).intercept_
    assert ours.fit(split.X, split.y).intercept_ == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("formulation", KINDS)
def test_a_race_of_each_formulation(formulation):
    name, settings, _ = KINDS[formulation]
    flags = [f"--{key}={value}" for key, value in settings.items() if key != "class_weight"]
    flags += ["--class-weight=1=2"] * ("class_weight" in settings)
    field = ["--solver", "osqp", "--threads", 1, "--budget", 200, "--samples", 4000, "--json"]
    answer = json.loads(recommend(name, "--formulation", formulation, *flags, *field).stdout)
    assert answer["ranking"][0]["extrapolated_from"] == 400
    check_code(answer["code"], formulation)


def test_a_run_has_an_answer_for_each_formulation(tmp_path):
    datasets = [{"builtin": one[0], "formulation": kind, **one[1]} for kind, one in KINDS.items()]
    named = [one | {"name": one["formulation"], "samples": [40, 80]} for one in datasets]
    svmbench.run({"datasets": named, "solvers": ["osqp"], "repeats": 1}, out=tmp_path / "run")
    kinds = json.loads(recommend(tmp_path / "run", "--samples", 800, "--json").stdout)["kinds"]
    for formulation in KINDS:
        answer = kinds[f"{FORMULATIONS[formulation].title}, rbf kernel"]
        assert answer["ranking"][0]["extrapolated_from"] == 80
        check_code(answer["code"], formulation)


def test_a_nu_with_no_margin_is_the_problem_s_fault():
    problem = ["--formulation", "nu_svc", "--nu", 0.01, "--kernel", "linear", "--budget", 200]
    result = recommend("overlapping", *problem, "--solver", "cvxopt", "--threads", 1)
    assert result.exit_code == 1
    assert "Left out" in result.stdout and "Raise nu" in result.stdout


def test_the_budget_ends_a_solver_that_hangs(table, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_INS)
    result = recommend(table, "--solver", f"{tmp_path / 'mine.py'}:hangs", "--budget", 1)
    # Whether it was stopped or never started depends on the machine. Either way it is named.
    assert result.exit_code == 1
    assert "mine.py:hangs" in result.stdout


def test_no_solver_within_the_limits_exits_1(run):
    result = recommend(run, "--time-limit", "1e-6")
    assert result.exit_code == 1
    assert "The nearest limit is --time-limit" in result.stdout


def test_overlapping_classes_have_no_hard_margin(table):
    result = recommend(table, "--kernel", "linear", "-C", "inf")
    assert result.exit_code == 1
    assert "Use a finite C" in result.stdout


def test_the_delegating_solver_is_not_raced_twice():
    installed = create_solvers(Candidates())
    assert {"smo", "sklearn", "liblinear", "sgd"} <= set(installed)
    assert "auto" not in installed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--solver", "osqq"], "Did you mean 'osqp'"),
        (["--exclude", "sklaern"], "--exclude: Unknown solver"),
        (["--solver", "smo", "--exclude", "smo"], "leaves no solver"),
        (["--budget", "0"], "--budget"),
        (["--tolerance", "2"], "--tolerance"),
        (["--memory-limit", "lots"], "--memory-limit"),
        (["--licence", "free"], "--licence"),
        (["--threads", "99999"], "--threads"),
    ],
)
def test_bad_options_are_refused(table, arguments, message):
    with pytest.raises(InputError, match=message):
        recommend(table, *arguments)


def test_problem_options_do_not_apply_to_a_run(run):
    with pytest.raises(InputError, match="--kernel is for data"):
        recommend(run, "--kernel", "rbf")


def test_a_config_is_not_read_as_data():
    with pytest.raises(InputError, match="svmbench run CONFIG"):
        recommend("configs/scaling.yaml")


def test_the_default_model_of_prices_is_worth_saving(tmp_path):
    area = np.random.default_rng(0).uniform(50, 400, 120).round(1)
    frame = pd.DataFrame({"area": area, "price": [f"{3000 * each:,.0f}" for each in area]})
    frame.to_csv(path := tmp_path / "houses.csv", index=False)
    options = ["--label", "price", "--formulation", "epsilon_svr", "--solver", "smo"]
    result = recommend(path, *options, "--save", tmp_path / "model")
    assert "Using -C 300000 --epsilon 30000" in result.stderr and "C=300000.0" in result.stdout
    assert f"to {3000 * area.max():,.0f}, mean" in result.stderr
    predicted = svmbench.load_model(tmp_path / "model").predict(frame)
    assert np.abs(predicted - 3000 * area).mean() < 30_000
