"""What `solve` says of each kind of model, against scikit-learn's fit of the same problem."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics, svm
from sklearn.datasets import dump_svmlight_file, load_diabetes, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

GAMMA = 0.1
WINE, CULTIVARS = load_wine(return_X_y=True)
PATIENTS, PROGRESS = load_diabetes(return_X_y=True)
NAMES = np.array(["barbera", "barolo", "grignolino"])
FIT = {"gamma": GAMMA, "tol": 1e-9}


def written(X, y, layout="dense"):
    """Options for files of every other row, and the training and the test rows themselves."""
    X = scale(X)
    X = np.where(np.abs(X) > 0.8, X, 0) if layout == "sparse" else X
    parts = {"a": (X[::2], y[::2]), "b": (X[1::2], y[1::2])}
    for name, (rows, labels) in parts.items():
        values = rbf_kernel(rows, X[::2], GAMMA) if layout == "precomputed" else rows
        if layout == "sparse":
            dump_svmlight_file(values, labels, f"{name}.svm", zero_based=False)
        else:
            np.savez(f"{name}.npz", X=values, y=labels)
    kind = "svm" if layout == "sparse" else "npz"
    kernel = "--kernel precomputed" if layout == "precomputed" else f"--gamma {GAMMA}"
    return f"a.{kind} --test b.{kind} {kernel} --tolerance 1e-10", *parts.values()


layouts = pytest.mark.parametrize("layout", ["dense", "sparse", "precomputed"])


@layouts
@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ("epsilon_svr -C 50 --epsilon 30", svm.SVR(C=50, epsilon=30, **FIT)),
        ("nu_svr -C 50 --nu 0.4", svm.NuSVR(C=50, nu=0.4, **FIT)),
    ],
    ids=["epsilon_svr", "nu_svr"],
)
def test_the_tube_and_the_rows_outside_it(solve, solve_json, options, theirs, layout):
    files, (X, y), (X_test, y_test) = written(PATIENTS, PROGRESS, layout)
    errors, beta = np.abs(y - theirs.fit(X, y).predict(X)), theirs.dual_coef_[0]
    epsilon = errors[theirs.support_[np.abs(beta) < 50]].mean()
    outside, predicted = np.flatnonzero(errors > epsilon + 1e-3), theirs.predict(X_test)
    _, ours = solve_json(f"{files} --formulation {options}")
    assert ours["tube_width"] == pytest.approx(2 * epsilon, abs=1e-3)
    assert ours["outside_rows"] == list(outside + 1)
    assert ours["test_outside_share"] == np.mean(np.abs(y_test - predicted) > epsilon)
    assert ours["support_rows"] == list(theirs.support_ + 1)
    assert ours["support_alpha"] == pytest.approx(beta, abs=0.01)
    assert ours["test_r2"] == pytest.approx(metrics.r2_score(y_test, predicted), abs=1e-5)
    assert ours["train_rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)
    assert (ours["n_samples"], ours["test_accuracy"], ours["margin_width"]) == (221, None, None)
    if "nu" in options:
        assert ours["nu_bounds"] == pytest.approx([outside.size / 221, beta.size / 221])
    text = solve(f"{files} --formulation {options} --plot a.svg").stdout
    assert f"({outside.size}/221)" in text and f"R² {ours['test_r2']:.3f}" in text


@layouts
def test_nu_s_bounds_are_shares_of_the_weight(solve, solve_json, layout):
    files, (X, y), (X_test, y_test) = written(WINE, np.where(CULTIVARS == 1, 1, -1), layout)
    weights = np.where(y > 0, 2.0, 1.0)
    theirs = svm.NuSVC(nu=0.3, **FIT).fit(X, y, weights)
    short = y * theirs.decision_function(X) < 1 - 1e-4
    line = f"{files} --formulation nu_svc --nu 0.3 --class-weight 1=2"
    _, ours = solve_json(line)
    shares = weights[short].sum() / weights.sum(), weights[theirs.support_].sum() / weights.sum()
    assert ours["nu_bounds"] == pytest.approx(shares) and shares[0] < 0.3 < shares[1]
    beta = theirs.dual_coef_[0]
    norm = np.sqrt(beta @ rbf_kernel(theirs.support_vectors_, gamma=GAMMA) @ beta)
    assert ours["margin_width"] == pytest.approx(2 / norm, rel=1e-4)
    assert ours["test_f1"] == pytest.approx(metrics.f1_score(y_test, theirs.predict(X_test)))
    assert (ours["C"], ours["nu"], ours["epsilon"]) == (None, 0.3, None)
    assert ours["gamma"] == (None if layout == "precomputed" else GAMMA)
    assert "of the rows' weight short of the margin ≤ ν = 0.3 ≤" in solve(line).stdout


@layouts
def test_the_region_and_the_share_left_out(solve, solve_json, layout):
    files, (X, _), (X_test, y_test) = written(WINE, np.where(CULTIVARS < 2, 1, -1), layout)
    theirs = svm.OneClassSVM(nu=0.4, **FIT).fit(X)
    values, predicted = theirs.decision_function(X), theirs.predict(X_test)
    _, ours = solve_json(f"{files} --formulation one_class --nu 0.4")
    clearly, perhaps = (set(np.flatnonzero(values < edge) + 1) for edge in (-1e-4, 1e-4))
    assert clearly <= set(ours["outside_rows"]) <= perhaps
    assert ours["nu_bounds"] == pytest.approx([len(clearly) / 89, len(perhaps) / 89])
    assert ours["bias"] == pytest.approx(-theirs.offset_[0], abs=1e-4)
    assert ours["test_outside_share"] == np.mean(predicted < 0)
    assert ours["test_accuracy"] == np.mean(predicted == y_test)
    text = solve(f"{files} --formulation one_class --nu 0.4 --plot a.svg").stdout
    assert f"{len(perhaps - clearly)} training rows, which may fall either side" in text


def test_one_class_with_no_label_has_no_scores(solve, solve_json):
    np.savetxt("t.csv", WINE[:, :3], delimiter=",", header="a,b,c", comments="")
    line = "t.csv --test t.csv --formulation one_class --scale standard"
    _, ours = solve_json(line)
    assert (ours["n_features"], ours["train_accuracy"], ours["test_accuracy"]) == (3, None, None)
    text = solve(f"{line} --plot a.svg").stdout
    assert "test rows outside" in text and "Scores" not in text


@layouts
@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ("-C 0.1 --class-weight 1=3", svm.SVC(C=0.1, class_weight={1: 3}, **FIT)),
        ("--formulation nu_svc", svm.NuSVC(**FIT)),
    ],
    ids=["c_svc", "nu_svc"],
)
def test_each_pair_of_classes(solve, solve_json, options, theirs, layout):
    files, (X, y), test = written(WINE, CULTIVARS, layout)
    theirs.set_params(decision_function_shape="ovo").fit(X, y)
    _, ours = solve_json(f"{files} {options}")
    values = theirs.decision_function(X).T
    for at, (first, second) in enumerate(combinations(range(3), 2)):
        pair, signed = ours["pairs"][at], values[at] * ((y == first) * 1 - (y == second))
        assert pair["classes"] == [str(first), str(second)]
        assert (pair["n_samples"], pair["mistakes"]) == (np.sum(signed != 0), np.sum(signed < 0))
        assert pair["bias"] == pytest.approx(-theirs.intercept_[at], abs=1e-4)
        assert pair["support_rows"] == list(np.flatnonzero((signed != 0) & (signed < 1.0001)) + 1)
    assert ours["support_rows"] == sorted(theirs.support_ + 1)
    assert (ours["n_classes"], ours["test_accuracy"]) == (3, theirs.score(*test))
    assert "1 | 2" in solve(f"{files} {options} --plot a.svg").stdout


def test_classes_keep_their_names(solve, solve_json):
    files, *_ = written(WINE[:, :2], NAMES[CULTIVARS])
    assert "barolo | grignolino" in solve(f"{files} --plot a.svg").stdout
    assert "grignolino" in Path("a.svg").read_text(encoding="utf-8")
    assert solve_json(files)[1]["pairs"][1]["classes"] == ["barbera", "grignolino"]


def test_many_pairs_are_told_briefly(solve):
    text = solve("digits --positive none --kernel linear").stdout
    assert "the 10 hardest of 45" in text and len(text.splitlines()) < 40


def test_a_decision_value_of_zero_is_the_positive_class(solve_json):
    Path("a.csv").write_text("x,y\n-1.0,no\n1.0,yes\n")
    Path("b.csv").write_text("x,y\n0.0,yes\n")
    _, ours = solve_json("a.csv --test b.csv --kernel linear -C 0.25")
    assert (ours["bias"], ours["test_accuracy"]) == (0, 1)


def test_a_tube_that_holds_every_row(solve, solve_json):
    line = "wave --formulation epsilon_svr --epsilon 100"
    status, ours = solve_json(line)
    assert (status, ours["support_rows"], ours["outside_rows"]) == (0, [], [])
    assert "Support vectors: 0 of" in solve(f"{line} --plot a.svg").stdout


def test_a_nu_that_leaves_no_margin(solve):
    result = solve("overlapping --formulation nu_svc --nu 0.01 --kernel linear")
    assert result.exit_code == 1 and "Raise nu" in result.stdout


@pytest.mark.parametrize("unit", [1e-4, 1e3])
def test_settings_far_from_the_target_s_scale_get_advice_that_helps(solve, solve_json, unit):
    line = f"{written(PATIENTS, unit * PROGRESS)[0]} --formulation epsilon_svr"
    far = f"{line} -C 1 --epsilon 0.1"
    flags = solve(far).stdout.partition("Try ")[2].partition("\n")[0]
    assert solve_json(far)[1]["test_r2"] < 0.1 < 0.3 < solve_json(f"{line} {flags}")[1]["test_r2"]
    assert "advice" not in solve(f"{line} {flags}").stdout


@pytest.mark.parametrize("formulation", ["epsilon_svr", "nu_svr"])
@pytest.mark.parametrize(("unit", "C"), [(1e-4, 0.008), (1 / 77, 1), (1e3, 80_000)])
def test_the_default_regression_fits_a_target_in_any_unit(solve_json, formulation, unit, C):
    found = solve_json(f"{written(PATIENTS, unit * PROGRESS)[0]} --formulation {formulation}")[1]
    assert found["C"] == C and found["test_r2"] > 0.35


@pytest.mark.parametrize("given", ["-C 1", "--epsilon 0.1"])
def test_a_given_setting_keeps_the_other_s_usual_default(solve_json, given):
    found = solve_json(f"diabetes --formulation epsilon_svr {given}")[1]
    assert (found["C"], found["epsilon"]) == (1, 0.1)
