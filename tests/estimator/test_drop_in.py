"""scikit-learn's own checks and tests, run on our estimators."""

import json
import os
import re
import subprocess
import sys
from collections import ChainMap
from importlib import import_module
from pathlib import Path

import pytest
import sklearn
from packaging.version import Version
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmbench import SVC, SVR, NuSVC, NuSVR, OneClassSVM

ROOT = Path(__file__).parents[2]

# By the first cell of a row of the table in docs/estimator.md: the tests that it makes fail, each
# with a pattern for its failing line and exception.
DIFFERENCES = {
    "No margin": {
        "test_n_iter_libsvm": r"\.fit\(.*NotSeparableError",
        "test_sparse_oneclasssvm": r"\.fit\(.*NotSeparableError: The rows surround the origin",
    },
    "Sparse input": {
        "test_bad_input": "DID NOT RAISE.*ValueError",
        "test_sparse_precomputed": "Sparse precomputed.*DID NOT RAISE.*TypeError",
    },
    "A kernel function's wrong shape": {
        "test_svr_errors": r"\.fit\(.*InputError: The kernel function gave the shape"
    },
    "Features that overflow": {"test_svc_nonfinite_params": "Regex pattern.*values overflow"},
    "Private attributes": {
        "test_tweak_params": r"clf\.predict.*, \[2\]\): AssertionError",
        "test_svc_raises_error_internal_representation": "AttributeError.*_n_support",
    },
}
# The `tol` row. Whether these fail depends on the processor's rounding.
LAST_DIGIT_FAILURES = {
    "test_svc_ovr_tie_breaking": r"assert not np\.all\(pred == np\.argmax",
    "test_custom_kernel_not_array_input": r"\.score.* assert (0\.\d{13})\d* == \1",
}
TOLERANCE_FAILURES = dict.fromkeys(
    ["test_precomputed", "test_svc_clone_with_callable_kernel", "test_svc", "test_svc_iris"],
    "AssertionError: (Arrays are not almost equal|Not equal to tolerance)",
)


def expected_failures(estimator):
    if not (isinstance(estimator, NuSVC) and estimator.nu == 0.5):
        return {}
    reason = "This check's data allows a nu of at most 0.35, in scikit-learn too."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore:With this class_weight")
@parametrize_with_checks(
    [SVC(), SVC(kernel="linear"), NuSVC(), NuSVC(nu=0.3), SVR(), NuSVR(), OneClassSVM()],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def run_upstream_tests(directory, *arguments, **environment):
    """Return each test case's failure, or None if it passed."""
    outcomes_path = directory / "outcomes.json"
    modules = [f"sklearn.svm.tests.{name}" for name in ("test_svm", "test_sparse")]
    options = ["-q", "--tb=line", "-p", "tests.estimator.swapped_classes", *arguments]
    environment |= {"OUTCOMES_FILE": str(outcomes_path), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", *modules]
    subprocess.run(command, cwd=directory, env=os.environ | environment)
    return json.loads(outcomes_path.read_text())


def get_test_name(case_name):
    return case_name.partition("[")[0]


@pytest.fixture(scope="module")
def upstream_outcomes(tmp_path_factory):
    if Version(sklearn.__version__) < Version("1.9"):
        pytest.skip("the estimators mirror scikit-learn 1.9 and later")
    return run_upstream_tests(tmp_path_factory.mktemp("upstream"))


def test_each_upstream_failure_has_its_stated_cause(upstream_outcomes):
    patterns = ChainMap(*DIFFERENCES.values(), LAST_DIGIT_FAILURES, TOLERANCE_FAILURES)
    unexplained = {
        case_name: failure
        for case_name, failure in upstream_outcomes.items()
        if failure and not re.search(patterns.get(get_test_name(case_name), "(?!)"), failure)
    }
    assert unexplained == {}


def test_each_stated_difference_fails_its_upstream_tests(upstream_outcomes):
    failed_names = {get_test_name(name) for name, failure in upstream_outcomes.items() if failure}
    assert set(ChainMap(*DIFFERENCES.values())) - failed_names == set()


def test_four_fifths_of_upstream_tests_pass(upstream_outcomes):
    sparse_module = import_module("sklearn.svm.tests.test_sparse")
    for is_sparse in (False, True):
        passes = [
            failure is None
            for name, failure in upstream_outcomes.items()
            if hasattr(sparse_module, get_test_name(name)) == is_sparse
        ]
        assert sum(passes) >= 0.8 * len(passes) > 60


def test_tolerance_failures_pass_at_a_tight_tol(upstream_outcomes, tmp_path):
    cases = [name for name in upstream_outcomes if get_test_name(name) in TOLERANCE_FAILURES]
    outcomes = run_upstream_tests(
        tmp_path, "-k", " or ".join(TOLERANCE_FAILURES), FORCED_TOL="1e-11"
    )
    assert {get_test_name(name) for name in cases} == set(TOLERANCE_FAILURES)
    assert {name: outcomes[name] for name in cases} == dict.fromkeys(cases)


def test_the_manual_lists_each_difference():
    manual = (ROOT / "docs" / "estimator.md").read_text("utf-8")
    assert [row for row in (*DIFFERENCES, "`tol`") if f"\n| {row} |" not in manual] == []
