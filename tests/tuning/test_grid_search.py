"""`GridSearchCV` against scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context, datasets, metrics, model_selection, svm
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from svmbench import SVC, SVR, GridSearchCV, NuSVC, NuSVR, OneClassSVM
from svmbench._util.threads import usable_cores
from svmbench.solvers.native.solvers import Auto

GRID = {"C": [30, 0.1, 1, 3000], "gamma": ["scale", 0.5]}


def data(classes=2, rows=120):
    """Two or more classes, or a regression for none."""
    X, y = datasets.make_blobs(rows, 4, centers=classes or 3, cluster_std=5, random_state=0)
    return X / 6, y if classes else np.sin(X[:, 0] / 5) + y


def assert_same_results(ours, theirs, atol):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, expected in theirs.cv_results_.items():
        if key.startswith("split"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, 0, atol, err_msg=key)
        elif key.startswith("param_"):
            found = ours.cv_results_[key]
            assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist())
        elif key.endswith("_time"):
            assert ours.cv_results_[key].shape == expected.shape
        elif not key.startswith(("rank", "params")) or (atol == 0 and key != "params"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, 0, atol, err_msg=key)
    fitted = {name for name in vars(theirs) if name[0] != "_"}
    assert fitted <= vars(ours).keys()


def both(estimator, grid, *arguments, fit=None, **settings):
    kinds = GridSearchCV, model_selection.GridSearchCV
    settings = {"cv": 3} | settings
    return [kind(estimator, grid, **settings).fit(*arguments, **fit or {}) for kind in kinds]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("kind", "classes", "grid"),
    [
        (SVC, 2, GRID | {"C": [30, 0.1, 1]}),
        (SVC, 4, {"C": [0.1, 1, 10], "kernel": ["linear", "poly", "rbf"]}),
        (NuSVC, 3, {"nu": [0.7, 0.5], "gamma": [0.5, 2]}),
        (SVR, 0, {"C": [0.1, 1, 10], "epsilon": [0.1, 0.4, 9], "kernel": ["linear", "rbf"]}),
        (NuSVR, 0, {"C": [1, 10], "nu": [0.2, 0.6]}),
    ],
)
def test_scores_are_those_of_libsvm(kind, classes, grid, layout):
    X, y = data(classes)
    settings = {"cv": 3, "return_train_score": True}
    ours = GridSearchCV(kind(tol=1e-9), grid, **settings).fit(layout(X), y)
    peer = getattr(svm, kind.__name__)(tol=1e-8)
    theirs = model_selection.GridSearchCV(peer, grid, **settings).fit(X, y)
    assert_same_results(ours, theirs, 1e-4)
    assert ours.best_params_ == theirs.best_params_
    assert (ours.gaps_ <= 1e-9).all()
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X), 0, 1e-3
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_pipeline_of_a_raw_table_with_groups_weights_and_several_scorers(jobs):
    X, y = data(3)
    table = (
        pd.DataFrame(X, columns=list("abcd")).mask(X > 2).assign(e=np.array(list("xyz"))[y // 2])
    )
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, list("abcd")), (OneHotEncoder(), ["e"]))
    pipeline = Pipeline([("columns", columns), ("more", "passthrough"), ("svc", SVC(tol=1e-9))])

    def of_the_whole(model, X, y):
        return model[-1].C + model.decision_function(X[list("abcde")]).std()

    ours, theirs = both(
        pipeline,
        {
            "svc__C": [0.1, 1, 10],
            "svc__gamma": np.array([0.1, 1]),
            "more": ["passthrough", MinMaxScaler()],
        },
        table,
        pd.Series(np.array(["p", "q", "r"])[y], dtype=object),
        fit={"groups": np.arange(120) % 7, "svc__sample_weight": 1 + np.arange(120) % 3},
        cv=GroupKFold(3),
        scoring={
            "a": "accuracy",
            "k": metrics.make_scorer(metrics.cohen_kappa_score),
            "w": of_the_whole,
        },
        refit="k",
        n_jobs=jobs,
    )
    assert_same_results(ours, theirs, 1e-4)
    assert ours.gaps_.shape == (12, 3)
    assert ours.score(table, np.array(["p", "q", "r"])[y]) > 0.5


def test_preprocessing_is_fitted_once_for_each_fold_and_never_on_held_out_rows(monkeypatch):
    seen, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda *given: seen.append(given[1]) or fit(*given))
    (X, y), cv = data(), ShuffleSplit(3, random_state=0)
    grid = {f"svc__{name}": values for name, values in GRID.items()}
    GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=cv, refit=False).fit(X, y)
    assert sorted(rows.tolist() for rows in seen) == sorted(
        X[rows].tolist() for rows, _ in cv.split(X)
    )


def test_each_task_is_one_ascending_path_with_its_share_of_the_cache(monkeypatch):
    paths, solve_path = [], Auto.solve_path

    def noted(solver, families, request):
        grams = len({id(each.gram) for each in families})
        paths.append(([each.formulation.C for each in families], grams, request.cache_bytes >> 20))
        return solve_path(solver, families, request)

    monkeypatch.setattr(Auto, "solve_path", noted)
    GridSearchCV(SVC(cache_size=100), GRID, cv=3, n_jobs=2).fit(*data())
    assert paths == [([0.1, 1, 30, 3000], 1, 100 // min(usable_cores(), 2))] * 6


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("estimator", "classes", "scoring"),
    [
        (SVC(), 2, ["roc_auc", "f1", "average_precision", "recall"]),
        (SVC(break_ties=True, class_weight="balanced"), 5, ["balanced_accuracy"]),
        (SVC(probability=True), 3, ["neg_log_loss", "roc_auc_ovr"]),
        (SVC(solver="cvxopt"), 3, ["f1_macro"]),
        (SVC(kernel=metrics.pairwise.laplacian_kernel), 3, ["accuracy"]),
        (SVC(kernel="precomputed"), 3, ["accuracy"]),
        (SVR(), 0, ["r2", "neg_median_absolute_error"]),
    ],
    ids=str,
)
def test_weighted_scores_are_those_of_separate_fits(estimator, classes, scoring):
    X, y = data(classes)
    X = X @ X.T if estimator.kernel == "precomputed" else X
    ours, theirs = both(
        clone(estimator).set_params(tol=1e-8),
        {"C": [0.3, 1, 10]},
        X,
        y,
        fit={"sample_weight": np.arange(120) % 4 / 2},
        scoring=scoring,
        refit=False,
    )
    assert_same_results(ours, theirs, 1e-3)


@pytest.mark.parametrize(("kind", "classes"), [(SVC, 2), (SVC, 3), (SVR, 0)])
def test_a_kernel_matrix_beyond_the_cache_gives_the_same_scores(kind, classes):
    found = both(kind(cache_size=1), {"C": [0.1, 1, 10]}, *data(classes, 3000), refit=False)
    assert_same_results(*found, 0.003)


def test_separable_classes_score_the_same_at_every_large_c():
    X, y = datasets.make_blobs(400, centers=2, random_state=1)
    ours, theirs = both(
        SVC(tol=1e-8), {"C": [1e-3, 1e2, 1e3, 1e4, np.inf]}, X, y, scoring="roc_auc"
    )
    assert_same_results(ours, theirs, 0)


def test_a_function_with_several_scores_and_no_labels():
    def scores(model, X):
        return {"inside": (model.predict(X) > 0).mean(), "mean": model.score_samples(X).mean()}

    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        found = both(
            OneClassSVM(tol=1e-9), {"nu": [7, 0.1, 0.5]}, data()[0], scoring=scores, refit="mean"
        )
    assert_same_results(*found, 1e-4)


def test_an_infeasible_nu_leaves_the_rest_of_the_grid():
    X, y = data()[0], np.arange(120) < 24
    search = GridSearchCV(NuSVC(gamma=3), {"nu": [0.9, 0.2, 0.3]}, cv=3, error_score=-1)
    with pytest.warns(FitFailedWarning, match=r"(?s)3 fits failed out of a total of 9.*infeasible"):
        search.fit(X, y)
    assert (search.cv_results_["mean_test_score"] > 0).tolist() == [False, True, True]
    with pytest.raises(ValueError, match="infeasible"):
        search.set_params(error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="All the 3 fits failed"):
        GridSearchCV(NuSVC(), {"nu": [0.9]}, cv=3).fit(X, y)


def test_a_fit_short_of_its_tolerance_is_reported():
    with pytest.warns(ConvergenceWarning):
        search = GridSearchCV(SVC(max_iter=3), {"C": [1, 10]}, cv=3, refit=False).fit(*data())
    assert (search.gaps_ > 1e-4).all()


def test_a_scorer_that_does_not_suit_is_reported():
    search = GridSearchCV(
        SVR(), {"C": [1, 10]}, scoring=["r2", "accuracy"], refit="r2", error_score=0
    )
    with pytest.warns(UserWarning, match="Scoring failed.*continuous"):
        assert search.fit(*data(0)).best_score_ > 0.3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("refit", ["accuracy", False, lambda results: 2])
def test_several_grids_with_ties_and_failures_rank_and_choose_alike(refit):
    grids = [
        {"C": [-1, 1, 1.0, 1e-3], "class_weight": [None, {0: 3}]},
        {"kernel": ["poly"], "degree": [1, 2], "break_ties": [True]},
    ]
    ours, theirs = both(SVC(tol=1e-9), grids, *data(), scoring=("accuracy", "f1"), refit=refit)
    assert_same_results(ours, theirs, 0)
    for name in ("best_index_", "best_score_", "best_params_", "multimetric_", "n_splits_"):
        assert getattr(ours, name, None) == getattr(theirs, name, None), name
    assert repr(ours.scorer_) == repr(theirs.scorer_)


def test_a_scorer_that_takes_no_weights_is_used_without_them():
    scoring, weights = ["r2", "neg_max_error"], {"sample_weight": list(np.arange(120) % 3 + 1)}
    with pytest.warns(UserWarning, match="does not support sample_weight, so"):
        found = both(
            SVR(tol=1e-9), {"C": [1, 3]}, *data(0), fit=weights, scoring=scoring, refit="r2"
        )
    assert_same_results(*found, 1e-4)


def test_weights_do_not_reach_a_metric_that_does_not_name_them():
    def compute_accuracy(y, predicted, **options):
        return metrics.accuracy_score(y, predicted, **options)

    X, y = data()
    scoring, weights = metrics.make_scorer(compute_accuracy), {"sample_weight": 1 + 9 * y}
    with pytest.warns(UserWarning, match="does not support sample_weight, so"):
        searches = both(SVC(tol=1e-9), {"C": [0.1, 1]}, X, y, fit=weights, scoring=scoring)
    assert_same_results(*searches, 0)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scoring": ["f1", "accuracy"]}, "refit must be"),
        ({"scoring": "acuracy"}, "scoring"),
        ({"scoring": lambda *_: "good"}, "must return a number"),
        ({"error_score": "rise"}, "error_score"),
        ({"refit": lambda results: -1}, "out of range"),
        ({"cv": []}, "no splits"),
    ],
)
def test_bad_arguments_name_their_cause(settings, cause):
    with pytest.raises((ValueError, IndexError), match=cause):
        GridSearchCV(SVC(), {"C": [1]}, **settings).fit(*data())


def test_anything_else_goes_to_scikit_learn():
    X, y = data()
    mixed = {"last": [SVC(), LogisticRegression()], "last__C": [1, 2]}
    for estimator, grid in [(svm.SVC(), GRID), (Pipeline([("last", SVC())]), mixed)]:
        assert_same_results(*(found := both(estimator, grid, X, y)), 0)
        assert not hasattr(found[0], "gaps_")
    with pytest.raises(ValueError, match="Invalid parameter 'nu'"):
        GridSearchCV(SVC(), {"nu": [0.5]}).fit(X, y)
    with config_context(enable_metadata_routing=True):
        assert GridSearchCV(SVC(), {"C": [1]}).fit(X, y).best_score_ > 0.6
