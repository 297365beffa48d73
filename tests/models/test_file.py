import json
import pickle
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import preprocessing, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import svmbench
from svmbench.config import KernelSettings
from svmbench.config.problem import Problem
from svmbench.datasets import Source
from svmbench.errors import InputError
from svmbench.formulation import Model
from svmbench.models import save_trained

FORMAT_1 = Path(__file__).with_name("format_1")
X, Y = load_iris(return_X_y=True)


def npy(array):
    np.save(file := BytesIO(), array)
    return file.getvalue()


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def changed(source, path, replaced):
    with ZipFile(path, "w") as archive:
        for name, content in (members(source) | replaced).items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(("name", "rows"), [("plans", "plans.csv"), ("spend", "spend.svm")])
def test_files_of_format_1_predict_as_they_did(name, rows, command):
    """Never write these files again: they stand for those that users have saved."""
    printed = command("predict", FORMAT_1 / f"{name}.model", FORMAT_1 / rows).stdout_bytes
    expected = pd.read_csv(FORMAT_1 / f"{name}_predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv(BytesIO(printed)), expected, rtol=1e-9)


def test_the_file_is_plain_data_with_the_proof_and_the_versions(churn):
    parts = members(churn.path)
    manifest = json.loads(parts.pop("model.json"))
    assert (manifest["format"], manifest["classes"]) == (1, ["no", "yes"])
    assert manifest["versions"]["svmbench"] == svmbench.__version__
    assert 0 <= manifest["gap"] <= 1e-6 and manifest["is_gap_certified"]
    assert all(
        np.load(BytesIO(part), allow_pickle=False).dtype.kind in "if" for part in parts.values()
    )


def test_saving_a_loaded_model_changes_no_byte(trained, tmp_path):
    svmbench.save_model(svmbench.load_model(trained.path), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == trained.path.read_bytes()


@pytest.mark.parametrize("precomputed", [False, True])
def test_a_model_of_a_sample_takes_rows_as_the_whole_data_has_them(precomputed, tmp_path):
    rows = X @ X.T if precomputed else X
    source = Source("iris", X=rows, y=Y, precomputed=precomputed)
    problem = Problem(source, KernelSettings("precomputed" if precomputed else "rbf"))
    split = problem.dataset.split(30)
    certificate = svmbench.solve(problem.pose(split), "cvxopt").certificate
    save_trained(tmp_path / "m", certificate, problem.dataset, split)
    model = svmbench.load_model(tmp_path / "m")
    found = model.decision_function(rows[problem.dataset.test_rows])
    np.testing.assert_allclose(found, Model(certificate).decision_function(split.X_test))
    if not precomputed:
        assert (model.transform([[np.nan] * 4]) == np.median(split.X, axis=0)).all()


def test_gap_of_estimator_or_earlier_release_is_not_certified(tmp_path):
    svmbench.save_model(estimator := svmbench.SVC().fit(X, Y), tmp_path / "m")
    model = svmbench.load_model(tmp_path / "m")
    assert (model.gap, model.is_gap_certified) == (estimator.gap_.max(), False)
    assert not svmbench.load_model(FORMAT_1 / "plans.model").is_gap_certified


def test_linear_file_size_is_independent_of_row_count(tmp_path):
    for row_count in (100, 3000):
        rows = np.random.default_rng(0).normal(size=(row_count, 24))
        estimator = svmbench.SVC(kernel="linear").fit(rows, np.arange(row_count) % 2)
        svmbench.save_model(estimator, tmp_path / "m")
        assert (tmp_path / "m").stat().st_size < 4000


def test_earlier_linear_file_opens_whole_and_is_exported_without_its_rows(tmp_path):
    path = FORMAT_1.parents[1] / "stored_data" / "release_0_2" / "models" / "table_linear.model"
    model = svmbench.load_model(path)
    np.testing.assert_array_equal(model.model.vectors, np.load(path)["vectors"])
    assert len(model.model.vectors) > model.model.biases.size
    np.testing.assert_array_equal(model.to_sklearn()[-1].support_vectors_, model.model.planes.T)
    svmbench.save_model(model, tmp_path / "m")
    assert np.load(tmp_path / "m")["vectors"].size == 0


def test_a_newer_file_is_named(churn, tmp_path):
    newer = changed(churn.path, tmp_path / "next.model", {"model.json": '{"format": 2}'})
    with pytest.raises(InputError, match=r"next\.model is from a newer svmbench.*Upgrade"):
        svmbench.load_model(newer)


@pytest.mark.parametrize(
    "replaced",
    [
        {"model.json": "{}"},
        {"weights.npy": npy(np.ones((1, 3)))},
        {"biases.npy": npy([np.nan])},
        {"spread.npy": npy([1.0])},
        {"biases.npy": npy(np.array([1.0], object))},
    ],
)
def test_parts_that_do_not_fit_are_refused(churn, replaced, tmp_path):
    with pytest.raises(InputError, match=r"bad\.model is damaged"):
        svmbench.load_model(changed(churn.path, tmp_path / "bad.model", replaced))


def test_a_pickle_is_not_a_model(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps(svm.SVC()))
    with pytest.raises(InputError, match="not an svmbench model"):
        svmbench.load_model(tmp_path / "pickled")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 8))
def test_a_cut_or_a_flipped_bit_never_changes_a_prediction(every_model, place, bit):
    trained = every_model["table", "many classes"]
    content = bytearray(trained.path.read_bytes())
    # The archive's directory, at its end, is the part that no checksum covers.
    at = int((1 - (1 - place) ** 3) * (len(content) - 1))
    content[at] ^= (1 << bit) % 256
    (path := trained.path.with_name("damaged")).write_bytes(content[:at] if bit == 8 else content)
    try:
        model = svmbench.load_model(path)
    except InputError as error:
        assert "damaged" in str(error)
    else:
        np.testing.assert_allclose(model.decision_function(trained.raw), trained.decisions)


def test_a_failed_save_keeps_the_old_file(churn, tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "m.model").write_text("old")
    monkeypatch.setattr("svmbench.store.files.fsync", full_disk)
    with pytest.raises(InputError, match="No space"):
        svmbench.save_model(svmbench.load_model(churn.path), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("labels", [Y, Y * 2.0, Y == 1, np.array(["1", "b", "c"], object)[Y]])
def test_an_estimators_labels_keep_their_type(labels, tmp_path):
    svmbench.save_model(fitted := svmbench.SVC(solver="cvxopt").fit(X, labels), tmp_path / "m")
    model = svmbench.load_model(tmp_path / "m")
    assert list(map(repr, model.predict(X).tolist())) == list(map(repr, fitted.predict(X).tolist()))
    assert model.gamma_ == pytest.approx(1 / (4 * X.var()))


@pytest.mark.parametrize("kind", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_every_estimator_comes_back_as_scikit_learns_own(kind, agree, tmp_path):
    svmbench.save_model(fitted := getattr(svmbench, kind)().fit(X, Y), tmp_path / "m")
    model = svmbench.load_model(tmp_path / "m")
    plain = model.to_sklearn()
    assert type(plain) is getattr(svm, kind)
    agree(model.predict(X), fitted.predict(X), 1e-9)
    agree(plain.predict(X), fitted.predict(X), 1e-9)
    for name in ("dual_coef_", "intercept_", "support_", "support_vectors_", "n_support_"):
        np.testing.assert_array_equal(getattr(plain, name), getattr(fitted, name))


def test_a_hard_margin_is_saved(tmp_path):
    svmbench.save_model(svmbench.SVC(C=np.inf, solver="cvxopt").fit(X, Y == 0), tmp_path / "m")
    model = svmbench.load_model(tmp_path / "m")
    assert model.settings == {"C": np.inf}
    assert (model.to_sklearn().predict(X) == (Y == 0)).all()


@pytest.mark.parametrize(
    "scaler", ["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"]
)
def test_a_search_over_a_pipeline_is_saved_with_its_columns(scaler, tmp_path):
    frame = pd.DataFrame(X, columns=[*"abcd"]).mask(np.eye(150, 4, dtype=bool))
    steps = SimpleImputer(), getattr(preprocessing, scaler)(), svmbench.SVC(solver="cvxopt")
    search = GridSearchCV(make_pipeline(*steps), {"svc__C": [2]}, cv=2).fit(frame, Y)
    svmbench.save_model(search, tmp_path / "m")
    model = svmbench.load_model(tmp_path / "m")
    for copy in (model, model.to_sklearn()):
        found = copy.decision_function(frame[[*"dcba"]])
        np.testing.assert_allclose(found, search.decision_function(frame), atol=1e-9)


def test_a_pipeline_with_our_preprocessor_is_saved_and_finds_its_label(churn, command, tmp_path):
    rows, y = churn.raw.drop(columns="churn"), churn.raw.churn
    steps = svmbench.Preprocessor("standard"), svmbench.SVC(solver="cvxopt")
    svmbench.save_model(fitted := make_pipeline(*steps).fit(rows, y), tmp_path / "m")
    found = svmbench.load_model(tmp_path / "m").decision_function(rows)
    np.testing.assert_allclose(found, fitted.decision_function(rows), atol=1e-10)
    rows.assign(left=y).to_csv(tmp_path / "new.csv", index=False)
    printed = command("predict", tmp_path / "m", tmp_path / "new.csv").stderr
    assert f"\naccuracy: {fitted.score(rows, y):.6g}" in printed


def test_what_cannot_be_saved_is_named(tmp_path):
    pipeline = make_pipeline(PCA(2), svmbench.SVC(solver="cvxopt")).fit(X, Y)
    for model, cause in (
        (svmbench.SVC(), "not fitted"),
        (svm.SVC().fit(X, Y), "not svmbench's"),
        (pipeline, "PCA"),
        (svmbench.SVC(kernel=lambda A, B: A @ B.T).fit(X, Y), "callable kernel"),
    ):
        with pytest.raises(InputError, match=cause):
            svmbench.save_model(model, tmp_path / "m")


def test_a_transformed_target_is_refused_with_an_equal_model_to_save(tmp_path):
    y, settings = 1000 * X[:, 0], {"tol": 1e-10}
    scaler = preprocessing.StandardScaler()
    wrapped = TransformedTargetRegressor(svmbench.SVR(**settings), transformer=scaler).fit(X, y)
    with pytest.raises(InputError, match="multiply C and epsilon by its standard deviation"):
        svmbench.save_model(wrapped, tmp_path / "model")
    plain = svmbench.SVR(C=y.std(), epsilon=0.1 * y.std(), **settings).fit(X, y)
    assert plain.predict(X) == pytest.approx(wrapped.predict(X), rel=1e-4)


@pytest.mark.parametrize("rows", ["new.csv", Path("new.csv"), {"a": 1}])
def test_a_path_or_a_dict_is_not_rows(tmp_path, rows):
    svmbench.save_model(svmbench.SVC().fit(X, Y), tmp_path / "model")
    with pytest.raises(InputError, match=r"pandas\.read_csv"):
        svmbench.load_model(tmp_path / "model").predict(rows)
