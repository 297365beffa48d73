import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmbench.datasets import Source, load
from svmbench.errors import InputError

SCALERS = {"standard": StandardScaler(), "minmax": MinMaxScaler((-1, 1)), "maxabs": MaxAbsScaler()}
RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(5, [1, 10, 100], (40, 3))
LABELS = np.arange(40) % 2


def dataset(X=FEATURES, y=LABELS, seed=0, **settings):
    return load(Source("data", X=X, y=y, **settings), seed)


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 99), st.data())
def test_samples_are_stratified_nested_and_apart_from_the_test_rows(minus, plus, seed, data):
    y = np.repeat([0, 1], [minus, plus])
    loaded = dataset(np.arange(y.size)[:, None], y, seed)
    large = data.draw(st.integers(2, loaded.training_rows))
    small = data.draw(st.integers(2, large))
    few, many, everything = loaded.split(small), loaded.split(large), loaded.split()
    assert set(few.rows) <= set(many.rows)
    assert set(few.y) == {-1, 1}
    assert abs((few.y > 0).sum() - small * plus / y.size) <= 1
    np.testing.assert_array_equal(few.X[:, 0], few.rows)
    tested = [] if few.X_test is None else few.X_test[:, 0]
    assert sorted([*everything.rows, *tested]) == list(range(y.size))


def test_the_seed_decides_the_split():
    rows = [dataset(seed=seed).split().rows.tolist() for seed in (1, 1, 2)]
    assert rows[0] == rows[1] != rows[2]
    assert len(rows[0]) == 30


def test_too_many_samples():
    with pytest.raises(InputError, match="30 training rows"):
        dataset().split(31)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("scale", SCALERS)
def test_scalers_see_only_the_sampled_training_rows(scale, store):
    raw, scaled = dataset().split(10), dataset(store(FEATURES), scale=scale).split(10)
    expected = SCALERS[scale].fit(raw.X)
    for actual, rows in ((scaled.X, raw.X), (scaled.X_test, raw.X_test)):
        np.testing.assert_allclose(sparse.csr_matrix(actual).toarray(), expected.transform(rows))


@pytest.mark.parametrize("scale", SCALERS)
def test_sparse_data_stays_sparse_and_is_only_translated(scale):
    X = sparse.random(40, 30, density=0.1, format="csr", random_state=0)
    kept = dataset(X, scale=scale, test_fraction=0).split().X
    difference = kept.toarray() - SCALERS[scale].fit_transform(X.toarray())
    assert kept.nnz == X.nnz
    np.testing.assert_allclose(np.ptp(difference, axis=0), 0, atol=1e-12)


def test_a_constant_column_scales_to_zero():
    assert not dataset(np.full((40, 1), 0.1), scale="standard").split().X.any()


def test_gaps_are_filled_from_the_training_rows():
    X = FEATURES.copy()
    X[::3, 1] = np.nan
    split = dataset(X).split(12)
    gaps = np.isnan(X[split.rows, 1])
    assert set(split.X[gaps, 1]) == {np.nanmedian(X[split.rows, 1])}
    assert np.isfinite(split.X_test).all()
    assert np.isnan(X).sum() == 14


def test_scale_is_suggested_for_very_different_ranges():
    wide = FEATURES * [1, 1, 1000]
    assert "scale: standard" in dataset(wide).description
    assert "consider" not in dataset(wide, scale="minmax").description
    assert "consider" not in dataset().description
    moderate = dataset(FEATURES / np.ptp(FEATURES, axis=0) * [1, 1, 200])
    assert "scale: standard" in moderate.description
    assert dataset(wide).needs_scaling
    assert not moderate.needs_scaling


def test_a_precomputed_kernel_is_cut_by_rows_and_columns():
    plain, kernel = dataset().split(9), dataset(FEATURES @ FEATURES.T, precomputed=True).split(9)
    np.testing.assert_allclose(kernel.X, plain.X @ plain.X.T)
    np.testing.assert_allclose(kernel.X_test, plain.X_test @ plain.X.T)
    with pytest.raises(InputError, match="square"):
        dataset(precomputed=True)


def test_class_weights_use_the_users_labels():
    loaded = dataset(y=np.array(["no", "yes"])[LABELS], positive=("no",))
    assert loaded.classes == ("yes", "no")
    assert loaded.coded_weights({"NO": 3.0}) == {-1: 1.0, 1: 3.0}
    assert loaded.coded_weights("balanced") == "balanced"
    with pytest.raises(InputError, match="'maybe'"):
        loaded.coded_weights({"maybe": 2.0})


def test_global_scale_divides_every_pixel_alike():
    pixels = sparse.csr_matrix([[255, 0], [0, 51]])
    split = dataset(pixels, [0, 1], scale="global").split()
    assert split.X.toarray().tolist() == [[1, 0], [0, 0.2]]


def test_the_pipeline_stays_fitted_and_can_be_fitted_again_on_other_rows():
    frame = pd.DataFrame(FEATURES).assign(town=["Ayr", "Ely", "Rye", "Rye"] * 10)
    frame.iloc[::3, 1] = np.nan
    loaded = dataset(frame, scale="standard")
    whole, fold = loaded.split(), loaded.split(12)
    raw = loaded.examples.features
    np.testing.assert_array_equal(whole.preprocessing.transform(raw(whole.rows)), whole.X)
    others = np.setdiff1d(whole.rows, fold.rows)
    refitted = loaded.fold(fold.rows, others)
    np.testing.assert_array_equal(refitted.X, fold.X)
    np.testing.assert_array_equal(refitted.X_test, fold.preprocessing.transform(raw(others)))


def test_a_callers_scikit_learn_settings_change_nothing():
    frame = pd.DataFrame(FEATURES).assign(town=["Ayr", "Ely"] * 20)
    with config_context(transform_output="pandas"):
        X = dataset(frame, scale="minmax").split().X
    np.testing.assert_array_equal(X, dataset(frame, scale="minmax").split().X)
