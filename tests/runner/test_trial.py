"""The repeats and the verdict."""

import time

import numpy as np
import pytest

from svmbench import formulate


@pytest.mark.parametrize(
    ("fault", "status"), [("hang", "timeout"), ("segfault", "crashed"), ("raise", "error")]
)
@pytest.mark.parametrize(("tolerance", "repeats"), [(1e-6, 1), (None, 3)])
def test_a_failure_on_a_later_call_is_not_certified(measure, fault, status, tolerance, repeats):
    asked = {"seconds": 1, "repeats": repeats, "fresh": True}
    assert measure("fails_later", tolerance, call=3, fault=fault, **asked).row.status == status


def test_a_timeout_is_not_blamed_on_rounding(measure):
    asked = {"tolerance": 1e-14, "slack": 1e12, "seconds": 1}
    assert "rounding" in measure(**asked).row.message
    message = measure(**asked, hang_at=1e-15).row.message
    assert "time limit" in message
    assert "rounding" not in message


def test_a_repeat_that_does_not_certify_disqualifies_its_setting(measure):
    row = measure(spoil_call=9).row  # seven steps from 1e-6 to 1, then the second repeat
    assert (row.status, row.setting, row.repeats) == ("certified", 0.1, 3)
    assert measure(tolerance=None, spoil_call=3).row.status == "inaccurate"


def test_a_deadline_is_not_blamed_on_the_solver(measure):
    result = measure(hang_at=1e-6, deadline=time.monotonic() + 0.3)
    assert (result.row.status, result.cut_short) == ("timeout", True)
    assert measure().row.status == "certified"


def test_overlapping_classes_have_no_hard_margin(measure, points):
    row = measure(qp=formulate(*points, kernel="linear", C=np.inf)).row
    assert row.status == "not_separable"
    assert "finite C" in row.message


def test_cores_are_not_oversubscribed(measure):
    assert measure(threads=4096).row.status == "unsupported"
