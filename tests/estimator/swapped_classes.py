"""A pytest plug-in that swaps our estimators for scikit-learn's, and records the outcomes.

OUTCOMES_FILE receives each test's failure as "source line: exception", or null if it passed.
FORCED_TOL, if set, replaces the ``tol`` of every fit.
"""

import json
import os
import traceback
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn import svm

import svmbench
from svmbench.estimator import BaseSvm

for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"):
    setattr(svm, name, getattr(svmbench, name))

if forced_tol := os.environ.get("FORCED_TOL"):
    build_request = BaseSvm._request
    BaseSvm._request = lambda self: replace(build_request(self), tolerance=float(forced_tol))

outcomes = {}


def has_unsupported_parameters(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return parameters.get("kernel") == "sigmoid" or min(parameters.get("sample_weight", [0])) < 0


def format_failure(item, error):
    frames = traceback.extract_tb(error.__traceback__)
    source_line = [frame.line for frame in frames if frame.filename == str(item.path)][-1]
    return f"{source_line}: {type(error).__name__}: {' '.join(str(error).split())}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Record only the tests that construct one of our estimators."""
    assignments, failure = [], None
    with pytest.MonkeyPatch.context() as patch:
        set_attribute = BaseSvm.__setattr__
        patch.setattr(
            BaseSvm, "__setattr__", lambda *args: (assignments.append(1), set_attribute(*args))[1]
        )
        try:
            return (yield)
        except (Exception, pytest.fail.Exception) as error:
            failure = format_failure(item, error)
            raise
        finally:
            if assignments and not has_unsupported_parameters(item):
                outcomes[item.name] = failure


def pytest_sessionfinish():
    Path(os.environ["OUTCOMES_FILE"]).write_text(json.dumps(outcomes))
