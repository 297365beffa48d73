"""Each export agrees with the loaded model in its real runtime, or raises with the cause."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmbench
from svmbench.datasets.new_rows import NewRows
from svmbench.errors import InputError
from svmbench.formulation.matrices import to_dense
from svmbench.models.exports.libsvm import model_text, rows_text

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TOLERANCES = {"libsvm": 1e-6, "onnx": 1e-6, "sklearn": 1e-9}
ESTIMATOR_NAMES = ("SVC", "SVR", "NuSVR", "OneClassSVM", "NuSVC")


@pytest.fixture(params=TOLERANCES)
def runtime(request):
    if request.param == "libsvm" and not shutil.which("svm-predict"):
        pytest.skip("LIBSVM's svm-predict is not on PATH")
    if request.param == "onnx":
        pytest.importorskip("onnxruntime")
    return request.param


@pytest.fixture
def save_and_load(tmp_path):
    def round_trip(estimator):
        svmbench.save_model(estimator, tmp_path / "model")
        return svmbench.load_model(tmp_path / "model")

    return round_trip


def export_model(model, runtime):
    if runtime == "onnx":
        from svmbench.models.exports.onnx import onnx_bytes

        return onnx_bytes(model)
    return (
        model_text(model).encode() if runtime == "libsvm" else pickle.dumps(model.to_sklearn(1e-9))
    )


def run_export(model, runtime, X, directory):
    """Return the predictions and the decision values, which svm-predict does not print."""
    content = export_model(model, runtime)
    if runtime == "onnx":
        import onnx
        import onnxruntime

        onnx.checker.check_model(content, full_check=True)
        return onnxruntime.InferenceSession(content).run(None, {"X": to_dense(X)})
    if runtime == "sklearn":
        estimator = pickle.loads(content)
        return estimator.predict(X), getattr(estimator, "decision_function", estimator.predict)(X)
    (directory / "libsvm").write_bytes(content)
    (directory / "rows").write_text(rows_text(model, NewRows(X)))
    subprocess.run(["svm-predict", "-q", "rows", "libsvm", "out"], cwd=directory, check=True)
    predictions = np.loadtxt(directory / "out")
    return predictions, predictions if model.formulation.endswith("svr") else None


def assert_export_agrees(model, runtime, X, directory):
    predictions, decisions = run_export(model, runtime, X, directory)
    if decisions is not None:
        expected = model.decision_function(X)
        scale = np.maximum(np.abs(expected), max(np.median(np.abs(expected)), 1))
        assert (np.abs(decisions - expected) / scale).max() <= TOLERANCES[runtime]
    if not model.formulation.endswith("svr"):
        np.testing.assert_array_equal(predictions, model.predict(X))


def make_problem(seed, estimator_name, column_type, is_sparse):
    """Return training rows, their labels and test rows, whose first column is far from zero."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(240, 4))
    score = X[:, 1] + X[:, 2] + generator.normal(size=240)
    X[:, 0] += {
        "centred": 0,
        "year": 2000,
        "offset": 10 ** generator.uniform(1, 9),
        "times": generator.choice([1.2e9, 1.5e9, 1.8e9], 240),
        "sentinel": 9_999_999 * (generator.random(240) < 0.2),
    }[column_type]
    if is_sparse:
        X = sparse.hstack([X, sparse.random(240, 300, 0.02, random_state=seed)], "csr")
    class_edges = [0] if seed % 2 else [-1, 0, 1]
    y = np.digitize(score, class_edges) if estimator_name.endswith("SVC") else score
    return X[:120], y[:120], X[120:]


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("column_type", ["year", "offset", "times", "sentinel"])
@pytest.mark.parametrize(("seed", "name"), list(enumerate(ESTIMATOR_NAMES)))
def test_rbf_export_is_accurate_far_from_origin(
    runtime, seed, name, column_type, is_sparse, save_and_load, tmp_path
):
    X, y, X_test = make_problem(seed, name, column_type, is_sparse)
    model = save_and_load(getattr(svmbench, name)(gamma=0.3).fit(X, y))
    assert_export_agrees(model, runtime, X_test, tmp_path)


def fit_ill_conditioned_model(seed):
    generator = np.random.default_rng(seed)
    name = generator.choice(["SVC", "SVR"])
    column_type = generator.choice(["centred", "year", "offset", "times", "sentinel"])
    X, y, X_test = make_problem(seed, name, column_type, is_sparse=generator.random() < 0.3)
    estimator = getattr(svmbench, name)(
        kernel=str(generator.choice(["linear", "poly", "rbf"])),
        C=10 ** generator.uniform(0, 9),
        gamma=["scale", "auto", 1e-4][generator.integers(3)],
        degree=int(generator.integers(2, 5)),
        coef0=1,
        max_iter=3000,
        solver="smo",
    )
    return estimator.fit(X, y), X_test


def test_ill_conditioned_export_is_accurate_or_rejected(runtime, save_and_load, tmp_path):
    rejection_count = 0
    for seed in range(60):
        estimator, X_test = fit_ill_conditioned_model(seed)
        model = save_and_load(estimator)
        if model.estimate_rounding_error() > TOLERANCES[runtime]:
            rejection_count += 1
            with pytest.raises(InputError, match=r"could differ .* (Centre them|Lower C)"):
                export_model(model, runtime)
        else:
            assert_export_agrees(model, runtime, X_test, tmp_path)
    assert 0 < rejection_count < 30


def test_to_sklearn_accepts_larger_tolerance(save_and_load):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(200, 3))
    model = save_and_load(svmbench.SVC(kernel="linear").fit(X + 1e8, X.sum(axis=1) > 0))
    with pytest.raises(InputError, match=r"far from zero.*larger tolerance"):
        model.to_sklearn(tolerance=1e-9)
    actual = model.to_sklearn(tolerance=1e-5).decision_function(X + 1e8)
    np.testing.assert_allclose(actual, model.decision_function(X + 1e8), rtol=0, atol=1e-5)


def test_to_sklearn_counts_rounding_of_sparse_scaler(save_and_load):
    X = np.random.default_rng(0).normal(size=(80, 2))
    rows = sparse.csr_matrix(X + np.array([1.7e9, 0]))
    pipeline = make_pipeline(StandardScaler(with_mean=False), svmbench.SVR(gamma=1))
    model = save_and_load(pipeline.fit(rows, X[:, 0]))
    with pytest.raises(InputError, match="far from zero"):
        model.to_sklearn(tolerance=1e-9)
    actual = model.to_sklearn(tolerance=1e-5).predict(rows)
    assert 1e-9 < np.abs(actual - model.predict(rows)).max() < 1e-5


def test_large_targets_are_exported(runtime, save_and_load, tmp_path):
    X, y, X_test = make_problem(0, "SVR", "centred", is_sparse=False)
    model = save_and_load(svmbench.SVR(C=1e10, epsilon=1e8).fit(X, 1e10 * y))
    assert_export_agrees(model, runtime, X_test, tmp_path)


def test_subnormal_kernel_values_are_exported(runtime, save_and_load, tmp_path):
    X, y = load_wine(return_X_y=True)
    K = rbf_kernel(X)
    assert ((K > 0) & (np.finfo(float).tiny > K)).any()
    model = save_and_load(svmbench.SVR(kernel="precomputed").fit(K, y))
    assert_export_agrees(model, runtime, K, tmp_path)


def test_subnormal_features_are_exported(runtime, save_and_load, tmp_path):
    X, y, X_test = make_problem(0, "SVR", "centred", is_sparse=False)
    X[:, 0], X_test[:, 0] = 1e-310, -5e-324
    assert_export_agrees(save_and_load(svmbench.SVR().fit(X, y)), runtime, X_test, tmp_path)


def make_text_problem(class_count):
    """Return 4 rows for each class, with 12 of 20,000 words each, and their labels."""
    generator, y = np.random.default_rng(0), np.arange(4 * class_count) % class_count
    words = generator.integers(20_000, size=(class_count, 16))[y]
    columns = generator.permuted(words, axis=1)[:, :12].ravel()
    entries = generator.random(columns.size), (np.arange(y.size).repeat(12), columns)
    return sparse.csr_matrix(entries, (y.size, 20_000)), y


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("layout", ["dense", "text"])
def test_export_size_follows_model_size(runtime, kernel, layout, save_and_load, tmp_path):
    if layout == "text":
        X, y = make_text_problem(60)
    else:
        generator, y = np.random.default_rng(0), np.arange(600) % 150
        X = generator.normal(size=(600, 3)) + 3 * generator.normal(size=(150, 3))[y]
    model = save_and_load(svmbench.SVC(kernel=kernel).fit(X, y))
    assert len(export_model(model, runtime)) < 5 * (tmp_path / "model").stat().st_size
    assert_export_agrees(model, runtime, 0.9 * X[:40] + 0.2 * X[40:80], tmp_path)


@pytest.mark.parametrize("class_count", [2, 4, 12])
def test_linear_model_and_exports_hold_no_training_row(
    runtime, class_count, save_and_load, tmp_path
):
    X, y = np.random.default_rng(0).normal(size=(240, 3)), np.arange(240) % class_count
    estimator = svmbench.SVC(kernel="linear").fit(X, y)
    model = save_and_load(estimator)
    content = (tmp_path / "model").read_bytes() + export_model(model, runtime)
    for value in X.ravel():
        assert value.tobytes() not in content and repr(float(value)).encode() not in content
    np.testing.assert_array_equal(model.decision_function(X), estimator.decision_function(X))
    np.testing.assert_allclose(model.to_sklearn().coef_, estimator.coef_, rtol=1e-12)
    assert_export_agrees(model, runtime, X, tmp_path)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_onnx_graph_accepts_any_row_count(kernel, save_and_load, tmp_path):
    pytest.importorskip("onnxruntime")
    X, y = make_text_problem(3)
    model = save_and_load(svmbench.SVC(kernel=kernel).fit(X, y))
    for row_count in (0, 1):
        predictions, decisions = run_export(model, "onnx", X[:row_count], tmp_path)
        assert (predictions.tolist(), decisions.shape) == (y[:row_count].tolist(), (row_count, 3))


def test_sparse_model_without_support_vectors_is_exported(runtime, save_and_load, tmp_path):
    X, y = make_text_problem(3)
    model = save_and_load(svmbench.SVR(epsilon=10).fit(X, y))
    assert_export_agrees(model, runtime, X, tmp_path)


def test_onnx_size_limit_covers_whole_graph(every_model, monkeypatch):
    pytest.importorskip("onnx")
    model = svmbench.load_model(every_model["table", "many classes"].path)
    byte_count = len(export_model(model, "onnx"))
    monkeypatch.setattr("svmbench.models.exports.onnx_graph.MAX_GRAPH_BYTES", byte_count - 1)
    with pytest.raises(InputError, match="2 GB"):
        export_model(model, "onnx")


@pytest.mark.parametrize("export_output", ["default", "pandas"])
@pytest.mark.parametrize("predict_output", ["default", "pandas"])
@pytest.mark.filterwarnings("error")
def test_to_sklearn_ignores_transform_output(churn, export_output, predict_output):
    with config_context(transform_output=export_output):
        pipeline = svmbench.load_model(churn.path).to_sklearn()
    with config_context(transform_output=predict_output):
        actual = pipeline.decision_function(churn.raw)
    np.testing.assert_allclose(actual, churn.decisions, rtol=0, atol=1e-9)


def test_to_sklearn_accepts_a_noisy_model_with_a_large_C(save_and_load):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(4000, 2))
    estimator = svmbench.SVC(C=1000).fit(rows, rows[:, 0] + generator.normal(size=4000) > 0)
    actual = save_and_load(estimator).to_sklearn().decision_function(rows[:200])
    np.testing.assert_allclose(actual, estimator.decision_function(rows[:200]), atol=1e-6)
