"""Every formulation through a sweep, against LIBSVM called directly."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics, svm

from svmbench import formulate
from svmbench.config import load_config
from svmbench.datasets import load
from svmbench.runner import run_sweep
from svmbench.store import open_run

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(48, 2))
SCORE = X[:, 0] + 0.3 * RANDOM.normal(size=48)
SIDES, THIRDS = np.where(SCORE > 0, "pass", "fail"), np.digitize(SCORE, [-0.4, 0.4])
RBF = {"kernels": [{"name": "rbf", "gamma": 2}]}
PROBLEMS = {
    "weighted": ({"y": SIDES, "class_weight": {"pass": 3}}, svm.SVC(class_weight={1: 3})),
    "pairs": ({"y": THIRDS}, svm.SVC()),
    "nu_pairs": ({"y": THIRDS, "formulation": "nu_svc", "nu": 0.4}, svm.NuSVC(nu=0.4)),
    "tube": ({"y": SCORE, "formulation": "epsilon_svr", "epsilon": 0.2}, svm.SVR(epsilon=0.2)),
    "sparse": ({"X": sparse.csr_matrix(X), "y": SCORE, "formulation": "nu_svr"}, svm.NuSVR()),
    "region": ({"formulation": "one_class", "nu": 0.3}, svm.OneClassSVM(nu=0.3)),
    "kernel": (
        {"X": metrics.pairwise.rbf_kernel(X), "y": THIRDS, "kernels": ["precomputed"]},
        svm.SVC(kernel="precomputed"),
    ),
}


def settings(*solvers):
    datasets = [{"name": name, "X": X, **RBF, **given} for name, (given, _) in PROBLEMS.items()]
    return load_config({"datasets": datasets, "solvers": list(solvers), "repeats": 1})


@pytest.fixture(scope="module")
def run(tmp_path_factory, plugin):
    config = settings("cvxopt", plugin("canonical"), plugin("Scripted"))
    return run_sweep(config, tmp_path_factory.mktemp("run"), jobs=2)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("solver", ["cvxopt", "canonical"])
def test_a_row_agrees_with_libsvm(run, name, solver):
    row = run.frame.set_index(["dataset", "solver"]).loc[name, solver]
    data = next(one for one in settings("smo").datasets if one.source.name == name)
    split = load(data.source, data.seed).split()
    model = PROBLEMS[name][1].set_params(gamma=2, tol=1e-9).fit(split.X, split.y)
    assert (row.status, row.n_samples) == ("certified", split.X.shape[0])
    assert row.n_support == pytest.approx(model.support_.size, abs=1)
    assert (row.sv_conflicts, row.prediction_agreement) == (0, 1)
    if split.y is None:
        assert row.filter(regex="^t(rain|est)_").isna().all()
        return
    score = "r2" if "svr" in row.formulation else "accuracy"
    assert row[f"train_{score}"] == pytest.approx(model.score(split.X, split.y), abs=1e-3)
    assert row[f"test_{score}"] == pytest.approx(model.score(split.X_test, split.y_test), abs=1e-3)


def test_a_row_has_only_the_settings_and_metrics_of_its_problem(run):
    rows = run.frame[run.frame.solver == "cvxopt"].set_index("dataset")
    rows = rows[["C", "nu", "epsilon", "n_classes", "bias", "test_f1", "test_rmse"]]
    assert rows.loc["pairs"].dropna().index.tolist() == ["C", "n_classes", "test_f1"]
    assert rows.loc["tube"].dropna().index.tolist() == ["C", "epsilon", "bias", "test_rmse"]
    assert rows.loc["region"].dropna().index.tolist() == ["nu", "bias"]
    assert rows.n_classes[["weighted", "pairs"]].tolist() == [2, 3]


def test_a_class_that_declares_no_formulations_takes_only_c_svc(run):
    rows = run.frame[run.frame.solver == "Scripted"]
    expected = np.where(rows.formulation == "c_svc", "certified", "unsupported")
    assert rows.status.tolist() == expected.tolist()


def test_a_class_called_pass_is_saved_with_its_weight(run):
    saved = json.loads((run.folder / "run.json").read_text())["info"]
    for info in (saved, vars(open_run(run.folder).info)):
        assert info["config"]["datasets"][0]["class_weights"] == [{"pass": 3}]
        assert info["classes"]["weighted"] == [["fail"], ["pass"]]
    assert run.frame.class_weight[0] == "{pass: 3}"


@pytest.mark.parametrize("member", ["canonical", "zeros"])
def test_a_nu_with_no_margin_is_not_the_solvers_fault(measure, member):
    qp = formulate(X, np.arange(48) % 2, formulation="nu_svc", nu=0.05, kernel="linear")
    row = measure(member, qp=qp).row
    assert (row.status, "Raise nu" in row.message) == ("not_separable", True)


def test_a_wrong_answer_to_a_nu_with_a_margin_is_the_solvers_fault(measure):
    assert measure("zeros", qp=formulate(X, SIDES, formulation="nu_svc")).row.status == "inaccurate"


@pytest.mark.parametrize("name", ["pairs", "tube", "region"])
def test_a_poor_answer_disagrees_with_the_reference(tmp_path, plugin, name):
    dataset = {"name": name, "X": X, **RBF, **PROBLEMS[name][0]}
    config = load_config({"datasets": [dataset], "solvers": ["cvxopt", plugin("zeros")]})
    good, poor = run_sweep(config, tmp_path).frame.itertuples()
    assert (good.sv_jaccard, good.prediction_agreement) == (1, 1)
    assert poor.sv_jaccard < 1 and poor.sv_conflicts > 0 and poor.prediction_agreement < 0.95
