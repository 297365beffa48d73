"""The gap that a command saves is the certificate's, and not a solver's estimate."""

import numpy as np
import pytest

import svmbench
from svmbench.estimator.path import fit_along_path


@pytest.fixture
def problem(tmp_path):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1500, 5))
    y = (X[:, 0] + generator.normal(size=1500) > 0).astype(int)
    np.savez(path := tmp_path / "data.npz", X=X, y=y)
    return path, svmbench.formulate(X, y, C=10, gamma=0.5)


def certify_saved_model(model, qp, tolerance):
    alpha = np.zeros(qp.n)
    alpha[model.model.support] = np.abs(model.model.weights[0])
    return svmbench.certify(qp, alpha, tolerance)


@pytest.mark.parametrize("name", ["solve", "tune", "recommend"])
def test_saved_gap_equals_certificate(name, problem, command, tmp_path):
    data_path, qp = problem
    options = "-C", 10, "--gamma", 0.5, "--tolerance", 1e-3, "--solver", "smo"
    assert command(name, data_path, *options, "--save", tmp_path / "m").exit_code == 0
    model = svmbench.load_model(tmp_path / "m")
    assert model.is_gap_certified
    assert model.gap == pytest.approx(certify_saved_model(model, qp, 1e-3).gap, rel=1e-6)
    assert model.gap <= 1e-3


def test_tune_tightens_fit_that_fails_certificate(problem, command, tmp_path, monkeypatch):
    def fit_with_optimistic_gap(estimators, *data):
        for estimator in estimators:
            estimator.tol *= 50
        return fit_along_path(estimators, *data)

    monkeypatch.setattr("svmbench.tuning.search.fit_along_path", fit_with_optimistic_gap)
    data_path, qp = problem
    result = command("tune", data_path, "-C", 10, "--gamma", 0.5, "--save", tmp_path / "m")
    assert "stopped short" not in result.stderr
    assert certify_saved_model(svmbench.load_model(tmp_path / "m"), qp, 1e-4).holds(1e-4)
