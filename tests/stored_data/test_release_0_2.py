"""Data that release 0.2.0 stored, with the outputs that it gave. Never regenerate these files."""

import json
import pickle
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app

RELEASE_DIRECTORY = Path(__file__).with_name("release_0_2")
EXPECTED_OUTPUTS = json.loads((RELEASE_DIRECTORY / "pickles" / "expected.json").read_text())
MODEL_PATHS = sorted((RELEASE_DIRECTORY / "models").glob("*.model"))

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result


def read_input(input_type):
    if input_type == "table":
        return pd.read_csv(RELEASE_DIRECTORY / "new_rows.csv")
    return np.loadtxt(RELEASE_DIRECTORY / "new_array.csv", delimiter=",")


def assert_values_equal(actual, expected, name):
    actual = actual.toarray() if sparse.issparse(actual) else np.asarray(actual)
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12, err_msg=name)
    else:
        assert actual.tolist() == expected, name


@pytest.mark.parametrize("is_pickled_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED_OUTPUTS)
def test_pickle_keeps_parameters_attributes_and_outputs(name, is_pickled_again):
    estimator = pickle.loads((RELEASE_DIRECTORY / "pickles" / f"{name}.pickle").read_bytes())
    if is_pickled_again:
        estimator = pickle.loads(pickle.dumps(estimator))
    expected = EXPECTED_OUTPUTS[name]
    parameters = estimator.get_params()
    for parameter, value in expected["parameters"].items():
        np.testing.assert_equal(parameters[parameter], value, parameter)
    for attribute, values in expected["attributes"].items():
        assert_values_equal(getattr(estimator, attribute), values, attribute)
    for method, values in expected["methods"].items():
        actual = getattr(estimator, method)(read_input(expected["input"]))
        assert_values_equal(actual, values, method)
    if "feature_names" in expected:
        assert estimator.get_feature_names_out().tolist() == expected["feature_names"]


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("path", MODEL_PATHS, ids=lambda path: path.stem)
def test_model_file_keeps_its_predictions(path, is_saved_again, tmp_path):
    expected = pd.read_csv(path.with_suffix(".csv"))
    if is_saved_again:
        svmbench.save_model(svmbench.load_model(path), path := tmp_path / "copy.model")
    output = run_command("predict", path, RELEASE_DIRECTORY / "new_rows.csv").stdout_bytes
    pd.testing.assert_frame_equal(pd.read_csv(BytesIO(output)), expected, rtol=1e-9)


def test_run_directory_keeps_every_column():
    expected = pd.read_csv(RELEASE_DIRECTORY / "run" / "results.csv")
    actual = svmbench.load_results(RELEASE_DIRECTORY / "run")
    for column in expected.dropna(axis=1, how="all"):
        is_present = expected[column].notna()
        values = actual[column][is_present].tolist()
        assert_values_equal(values, expected[column][is_present].tolist(), column)


def test_history_directory_keeps_its_trend():
    output = run_command("report", RELEASE_DIRECTORY / "history", "--format", "text").stdout
    assert "slower at 9cc0c153" in output
    assert "worse at 1183ae73" in output
    assert "skipped: 42203faf" in output
