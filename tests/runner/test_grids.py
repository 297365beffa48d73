"""A whole cross-validated grid as one trial."""

import json
import shutil

import numpy as np
import pytest
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from svmbench import InputError
from svmbench.cli import app
from svmbench.config import load_config
from svmbench.runner import run_sweep
from svmbench.runner.plan import make_plan

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 2)) * [1, 30]
SCORE = X[:, 0] ** 2 + 0.3 * RANDOM.normal(size=60)
PROBLEMS = {
    "sides": {"y": SCORE > 0.5},
    "thirds": {"y": np.digitize(SCORE, [0.2, 1])},
    "tube": {"y": SCORE, "formulation": "epsilon_svr", "epsilon": [0.1, 0.4]},
}
WRONG_ONCE = """
import svmbench

def solve(qp, tolerance):
    alpha = svmbench.solve(qp, tolerance=1e-9).alpha
    return alpha / 2 if (qp.formulation.C, qp.kernel.gamma) == (1, 0.1) else alpha
"""


def settings(datasets, solvers=("smo",), **more):
    shared = {"X": X, "scale": "standard", "test_fraction": 0}
    grid = {"kernels": [{"name": "rbf", "gamma": ["scale", 0.1]}], "C": [10, 0.1, 1], "folds": 3}
    entries = [shared | {"name": name} | given for name, given in datasets.items()]
    return load_config({"datasets": entries, "solvers": list(solvers), "repeats": 2} | grid | more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("grid")


@pytest.fixture(scope="module")
def rows(folder):
    run = run_sweep(settings(PROBLEMS, ["smo", "cvxopt"], trace=True), folder)
    return run.frame.set_index(["dataset", "solver"])


@pytest.mark.parametrize("solver", ["smo", "cvxopt"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_row_has_the_totals_and_best_score_of_scikit_learns_search(rows, name, solver):
    row, y, regression = rows.loc[name, solver], PROBLEMS[name]["y"], name == "tube"
    grid = {"C": [0.1, 1, 10], "gamma": ["scale", 0.1]} | (
        {"epsilon": [0.1, 0.4]} if regression else {}
    )
    peer = (svm.SVR if regression else svm.SVC)(tol=1e-8)

    def objective(pipeline, *_):
        model = pipeline[-1]
        K = rbf_kernel(model.support_vectors_, gamma=0.5 if model.gamma == "scale" else 0.1)
        return model.dual_coef_[0] @ K @ model.dual_coef_[0] / 2 - np.abs(model.dual_coef_).sum()

    search = GridSearchCV(
        make_pipeline(StandardScaler(), peer),
        {f"{type(peer).__name__.lower()}__{key}": values for key, values in grid.items()},
        cv=(KFold if regression else StratifiedKFold)(3, shuffle=True, random_state=0),
        scoring={"score": "r2" if regression else "accuracy", "objective": objective},
        refit="score",
    ).fit(X, y)
    assert (row.status, row.folds, row.fits) == ("certified", 3, 36 if regression else 18)
    assert (row.n_samples, row.repeats) == (60, 2)
    assert row.gap <= 1e-6
    assert np.isnan(row.C)
    assert row["test_r2" if regression else "test_accuracy"] == pytest.approx(
        search.best_score_, 1e-3
    )
    if name == "sides":
        assert row.objective == pytest.approx(
            3 * search.cv_results_["mean_test_objective"].sum(), 1e-5
        )


def test_a_grid_run_reports_and_compares(rows, folder):
    assert "6 settings × 3 folds" in CliRunner().invoke(app, ["report", str(folder)]).output + (
        folder / "report.md"
    ).read_text("utf-8")
    compared = CliRunner().invoke(app, ["compare", str(folder), str(folder), "--correctness-only"])
    assert compared.exit_code == 0, compared.output


def test_a_grid_run_gets_a_solver_recommended_but_no_model(rows, folder, tmp_path):
    command = ["recommend", str(folder), "--solver", "smo"]
    answer = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert (answer["solver"], answer["code"]) == ("smo", None)
    refused = CliRunner().invoke(app, [*command, "--save", str(tmp_path / "grid.model")])
    assert "tune --save" in str(refused.exception)


def test_one_wrong_fit_fails_the_trial(tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_ONCE)
    config = settings({"sides": PROBLEMS["sides"]}, [f"{tmp_path / 'wrong.py'}:solve"])
    row = run_sweep(config, tmp_path / "run").frame.iloc[0]
    assert row.status == "inaccurate"
    assert row.gap > 0.01


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's programs")
def test_programs_and_hyperplanes_take_a_grid(tmp_path):
    sides = {"sides": {"y": X[:, 0] + SCORE / 3 > 0}}
    more = {"kernels": "linear", "C": [0.1, 1], "tolerance": 1e-2, "repeats": 1}
    frame = run_sweep(settings(sides, ["smo", "libsvm", "liblinear"], **more), tmp_path).frame
    assert frame["status"].tolist() == ["certified"] * 3
    assert frame["primal"].tolist() == [False, False, True]
    np.testing.assert_allclose(frame["primal_objective"], frame["primal_objective"][0], 2e-2)


def test_each_kind_of_kernel_is_a_grid_and_a_data_set_has_its_own_folds():
    data = {"sides": PROBLEMS["sides"] | {"folds": 4}}
    plan = make_plan(settings(data, kernels=["linear", {"name": "rbf", "gamma": [1, 2]}]))
    assert [(one.row.kernel, one.row.fits) for one in plan.problems] == [
        ("linear", 12),
        ("rbf", 24),
    ]
    path = plan.problems[1].posed.fresh().paths[0]
    assert [family.formulation.C for family in path.families] == [0.1, 1, 10]
    assert len({id(family.gram) for family in path.families}) == 1


def test_other_values_make_another_trial():
    first, second = (make_plan(settings(PROBLEMS, C=C)).trials[0] for C in ([1, 2], [1, 3]))
    assert first.key != second.key


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 50}, "Lower folds"),
        ({"formulation": "nu_svc", "nu": [0.1, 1]}, "infeasible"),
    ],
)
def test_a_grid_that_cannot_be_posed_stops_the_run(more, cause):
    with pytest.raises(InputError, match=cause):
        make_plan(settings({"sides": {"y": SCORE > 1.5}}, **more))
