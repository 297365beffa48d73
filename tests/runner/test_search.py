"""The search for a setting, with solvers that fail at some."""

import numpy as np
import pytest


@pytest.mark.parametrize("slack", [1e-3, 1e3])
def test_the_loosest_setting_that_certifies_is_timed(measure, slack):
    result = measure(slack=slack)
    row, certified = result.row, {step.setting: step.certified for step in result.steps}
    assert row.status == "certified"
    assert (row.setting > 1e-6) == (slack < 1)
    assert certified[row.setting]
    assert not certified[float(f"{row.setting * 10:.1e}")]
    assert len(result.times) == row.repeats == 3
    assert 0 < row.setup_s < row.time_s


def test_default_settings_are_run_once_against_a_loose_gap(measure):
    result = measure(tolerance=None, slack=1)
    assert (result.row.status, result.row.setting, len(result.steps)) == ("certified", None, 1)
    assert 1e-6 < result.error < 1e-3


def test_the_search_goes_on_past_a_refusal(measure):
    result = measure(refuse_above=1e-8)
    assert (result.row.status, result.row.setting) == ("certified", 1e-8)
    assert [step.error for step in result.steps[:2]] == [np.inf, np.inf]


@pytest.mark.parametrize(
    ("slack", "hang_at", "status"), [(0, 1e-5, "certified"), (1e3, 1e-7, "inaccurate")]
)
def test_a_setting_that_always_times_out_leaves_the_answer_in_hand(measure, slack, hang_at, status):
    row = measure(slack=slack, hang_at=hang_at, seconds=1).row
    assert (row.status, row.setting, row.repeats) == (status, 1e-6, 3)
    assert "time limit" in row.message


def test_a_timeout_at_the_first_setting_tries_looser_ones(measure):
    row = measure(hang_at=1e-6, slack=2e-4, seconds=1).row
    assert (row.status, row.setting) == ("certified", 1e-3)
    assert measure("slow_when_tight", below=1e-3, seconds=1).row.status == "certified"


def test_a_timeout_stands_if_no_looser_setting_certifies(measure):
    result = measure("slow_when_tight", below=0.1, slack=0.5, seconds=1)
    assert [step.setting for step in result.steps] == [1e-6, 1, 0.1, 0.01]
    assert result.row.status == "timeout"
    assert result.row.message.endswith("time limit of 1 s. No looser setting certified.")


def test_a_warm_up_that_raised_is_done_again_before_anything_is_timed(measure, tmp_path):
    result = measure("raises_when_loose", log=str(tmp_path / "log"), seconds=1, repeats=1)
    assert (result.row.status, result.row.setting) == ("certified", 0.1)
    assert (tmp_path / "log").read_text().split() == ["1", "2"]  # the warm-up, then the timed solve


def test_an_exception_at_a_loose_setting_costs_no_new_process(measure):
    measure("raises_when_loose")
    first = measure.trial.process.pid
    row = measure("raises_when_loose").row
    assert (row.status, row.setting, measure.trial.process.pid) == ("certified", 0.1, first)
