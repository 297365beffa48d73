import json
from dataclasses import replace

import pytest

from svmbench.errors import InputError
from svmbench.gate.baseline import compare_with_retiming
from svmbench.gate.checks import Verdict
from svmbench.gate.comparison import Outcome, compare_runs
from svmbench.gate.output import comparison_json, comparison_markdown, comparison_text
from svmbench.gate.thresholds import Thresholds, parse_thresholds
from svmbench.status import Status

CORRECTNESS = Thresholds(correctness_only=True)


def found(comparison, verdict=Verdict.REGRESSION):
    return {(finding.trial, finding.check) for finding in comparison.found(verdict)}


def test_an_unchanged_run_passes_with_nothing_to_say(make_run):
    comparison = compare_runs(make_run(), make_run())
    assert (comparison.outcome, comparison.findings, comparison.timed) == (Outcome.PASSED, (), 6)


@pytest.mark.parametrize("problems", [1, 400])
def test_five_repeats_find_one_slower_trial_among_many(make_run, problems):
    base, new = make_run(problems=problems), make_run(problems=problems, slow={"p0 b": 1.35})
    assert found(compare_runs(base, new)) == {("p0 b", "time")}
    assert found(compare_runs(new, base), Verdict.IMPROVEMENT) == {("p0 b", "time")}


def test_a_sure_slowdown_below_the_ratio_passes(make_run):
    base, new = make_run(), make_run(slow={"a": 1.15})
    assert compare_runs(base, new).outcome is Outcome.PASSED
    assert compare_runs(base, new, parse_thresholds(["time=1.1"], "abc")).outcome is Outcome.FAILED


def test_bursts_of_load_neither_raise_alarms_nor_hide_a_slowdown(make_run):
    def failures(**changes):
        pairs = ((make_run(bursts=0.1), make_run(bursts=0.1, **changes)) for _ in range(12))
        return sum(compare_runs(*pair).outcome is Outcome.FAILED for pair in pairs)

    assert failures() == 0
    assert failures(slow={"a": 1.3}) >= 11


@pytest.mark.parametrize("factor", [0.6, 1, 1.5, 2])
def test_drift_is_no_regression_but_slowing_every_solver_is(make_run, factor):
    base = make_run()
    drifted = compare_runs(base, make_run(machine_factor=factor))
    assert drifted.findings == ()
    assert drifted.drift == pytest.approx(factor, rel=0.03)
    slower = compare_runs(base, make_run(machine_factor=factor, slow=dict.fromkeys("abc", 2)))
    # A faster machine hides part of the slowdown, and only what was measured is reported.
    ratios = [estimate.ratio for estimate in slower.ratios.values()]
    assert ratios == pytest.approx([2 * min(factor, 1)] * 6, rel=0.07)
    assert found(slower) == {
        (trial, "time") for trial, estimate in slower.ratios.items() if estimate.ratio > 1.2
    }


@pytest.mark.parametrize("calibration_factor", [0.4, 2.5])
def test_calibration_alone_shows_no_change(make_run, calibration_factor):
    assert compare_runs(make_run(), make_run(calibration_factor=calibration_factor)).findings == ()


@pytest.mark.parametrize(
    ("column", "before", "after", "settings", "checks"),
    [
        ("setting", 1e-3, 1e-4, [], set()),
        ("setting", 1e-3, 1e-5, [], {"setting"}),
        ("setting", 1e-5, 1e-3, [], set()),
        ("setting", 1e-3, 1e-5, ["setting=inf"], set()),
        ("iterations", 100, 900, [], set()),
        ("iterations", 100, 105, ["iterations=1.05"], set()),
        ("iterations", 100, 106, ["iterations=1.05"], {"iterations"}),
    ],
)
def test_setting_and_iterations_are_gated(make_run, column, before, after, settings, checks):
    base, new = (make_run(edit={"p0 a": {column: value}}) for value in (before, after))
    comparison = compare_runs(base, new, parse_thresholds(settings, "abc"))
    assert found(comparison) == {("p0 a", check) for check in checks}


def test_one_slower_solver_shows_on_a_slower_machine(make_run):
    new = make_run(machine_factor=1.4, slow={"c": 1.35})
    assert found(compare_runs(make_run(), new)) == {("p0 c", "time"), ("p1 c", "time")}


@pytest.mark.parametrize(("seconds", "felt"), [(0.001, 1.0), (0.03, 1.5)])
def test_load_that_the_base_solves_felt_less_than_the_calibration(make_run, seconds, felt):
    base = make_run(seconds=seconds, machine_factor=felt, calibration_factor=2)
    assert compare_runs(base, make_run(seconds=seconds)).outcome is Outcome.PASSED


@pytest.mark.parametrize(
    ("problems", "significance", "verdict"),
    [
        (1, 0.05, Verdict.REGRESSION),
        (1, 0.001, Verdict.UNCONFIRMED),
        (400, 0.05, Verdict.UNCONFIRMED),
    ],
)
def test_a_doubtful_slowdown_depends_on_the_significance_and_the_number_of_trials(
    make_run, problems, significance, verdict
):
    # 50 µs of jitter on 250 µs makes a doubling 3.4 deviations, for a p of about 0.0015 alone.
    base = make_run(problems=problems, seconds=2.5e-4)
    new = make_run(problems=problems, seconds=2.5e-4, slow={"p0 a": 2})
    comparison = compare_runs(base, new, Thresholds(significance=significance))
    assert found(comparison, verdict) == {("p0 a", "time")}


def test_microseconds_are_noise(make_run):
    comparison = compare_runs(make_run(seconds=1e-4), make_run(seconds=1e-4, slow={"a": 1.5}))
    assert comparison.outcome is Outcome.PASSED
    assert len(found(comparison, Verdict.UNCONFIRMED)) == 2


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"machine_factor": 4}, "newer run, which points to heavy load"),
        ({"machine_factor": 0.25}, "older run, which points to heavy load"),
        ({"machine_factor": 4, "machine": {"cpu": "Another"}}, "the machines differ"),
        ({"machine": {"system": "Darwin arm64"}}, "the other Darwin arm64"),
    ],
)
def test_another_machine_or_heavy_load_leaves_only_the_answers(make_run, other, cause):
    base, new = make_run(), make_run(slow={"a": 3}, **other)
    comparison = compare_runs(base, new)
    assert comparison.outcome is Outcome.UNDECIDED
    assert cause in comparison_text(comparison)
    assert compare_runs(base, new, CORRECTNESS).outcome is Outcome.PASSED
    broken = make_run(edit={"p0 a": {"status": "crashed"}}, **other)
    assert compare_runs(base, broken).outcome is Outcome.FAILED


def test_too_few_timings_decide_nothing(make_run):
    base, new = make_run(repeats=1), make_run(repeats=2, slow={"a": 3})
    comparison = compare_runs(base, new)
    assert comparison.outcome is Outcome.UNDECIDED
    assert len(found(comparison, Verdict.UNJUDGED)) == 6
    assert compare_runs(base, new, CORRECTNESS).outcome is Outcome.PASSED


def test_a_trial_too_slow_to_repeat_still_fails(make_run):
    comparison = compare_runs(make_run(), make_run(repeats=1, slow={"p0 a": 50}))
    assert found(comparison) == {("p0 a", "time")}


def test_an_empty_base_is_undecided(make_run):
    assert compare_runs(make_run(problems=0), make_run(), CORRECTNESS).outcome is Outcome.UNDECIDED


@pytest.mark.parametrize("status", [status for status in Status if status != Status.CERTIFIED])
def test_losing_the_certificate_fails(make_run, status):
    base, new = make_run(), make_run(edit={"p1 b": {"status": status.value}})
    assert found(compare_runs(base, new, CORRECTNESS)) == {("p1 b", "status")}
    assert found(compare_runs(new, base), Verdict.IMPROVEMENT) == {("p1 b", "status")}


@pytest.mark.parametrize(
    ("before", "after", "check"),
    [
        ({"status": "inaccurate"}, {"status": "crashed"}, "status"),
        ({"status": "inaccurate"}, {"status": "timeout"}, "status"),
        ({"status": "timeout"}, {"status": "error"}, "status"),
        ({"status": "crashed"}, {"status": "crashed"}, None),
        ({}, {"test_accuracy": 0.9}, "test_accuracy"),
        ({}, {"test_accuracy": 0.94}, None),
        ({}, {"test_accuracy": float("nan")}, None),
        ({}, {"train_accuracy": 0.5}, "train_accuracy"),
        ({"test_f1": 0.8}, {"test_f1": 0.7}, "test_f1"),
        ({}, {"test_f1": 0.1}, None),
        ({"test_rmse": 5e4}, {"test_rmse": 5.02e4}, None),
        ({"test_rmse": 5e-4}, {"test_rmse": 6e-4}, "test_rmse"),
        ({"test_rmse": 6.0}, {"test_rmse": 5.0}, None),
        ({"train_rmse": 1e-7, "train_r2": 1.0}, {"train_rmse": 1e-5, "train_r2": 1 - 1e-10}, None),
        ({"test_r2": -0.5}, {"test_r2": -0.6}, "test_r2"),
        ({"formulation": "one_class"}, {"formulation": "one_class", "train_accuracy": 0.9}, None),
        ({}, {"peak_memory_mb": 130}, "memory"),
        ({}, {"peak_memory_mb": 115}, None),
        ({"peak_memory_mb": 0}, {"peak_memory_mb": 5}, None),
        ({"peak_memory_mb": 0}, {"peak_memory_mb": 50}, "memory"),
        ({"gap": 1e-12}, {"gap": 9e-7}, None),
        ({"tolerance": "default"}, {"tolerance": "default", "gap": 5e-4}, "gap"),
        ({"status": "inaccurate", "gap": 1e-4}, {"status": "inaccurate", "gap": 0.5}, "gap"),
        ({}, {"objective": -51.0, "primal_objective": 51.0}, "optimum"),
        ({}, {"objective": -50.000005}, None),
    ],
)
def test_each_metric(make_run, before, after, check):
    comparison = compare_runs(make_run(edit={"p0 a": before}), make_run(edit={"p0 a": after}))
    assert found(comparison) == ({("p0 a", check)} if check else set())
    assert len(json.loads(comparison_json(comparison))["regressions"]) == bool(check)


def test_vanished_and_new_trials_and_versions_are_listed(make_run):
    base = make_run(solvers="ab", problems=1, versions={"numpy": "2.1", "scipy": "1.15"})
    new = make_run(solvers="ac", problems=1, versions={"numpy": "2.2", "scipy": "1.15"})
    comparison = compare_runs(base, new)
    text = comparison_text(comparison)
    assert "Regressions (1)\n  p0 b: vanished (was certified)" in text
    assert "New trials (1)\n  p0 c: certified" in text
    assert "Changed packages (1)\n  numpy: 2.1 → 2.2" in text
    assert json.loads(comparison_json(comparison))["outcome"] == "failed"


def test_a_solvers_threshold_overrides_the_general_one(make_run):
    thresholds = parse_thresholds(["a:time=inf", "time=1.6", "c:time=1.1"], "abc")
    new = make_run(problems=1, slow={"a": 9, "b": 1.5, "c": 1.5})
    assert found(compare_runs(make_run(problems=1), new, thresholds)) == {("p0 c", "time")}


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("1.5", "METRIC=LIMIT"),
        ("tim=2", "Did you mean 'time'"),
        ("osqpp:time=2", "Did you mean 'osqp'"),
        ("time=0.2", "ratio from 1"),
        ("time=nan", "ratio from 1"),
        ("memory=20%", "ratio from 1"),
        ("rmse=0.05", "ratio from 1"),
        ("accuracy=2", "from 0 to 1"),
    ],
)
def test_bad_thresholds_are_refused(setting, advice):
    with pytest.raises(InputError, match=advice):
        parse_thresholds([setting], ["osqp"])


def test_a_smaller_error_is_an_improvement(make_run):
    worse, better = (make_run(edit={"p0 a": {"test_rmse": value}}) for value in (60.0, 50.0))
    assert "Improvements (1)\n  p0 a: test RMSE 60 → 50" in comparison_text(
        compare_runs(worse, better)
    )
    assert not compare_runs(better, worse, parse_thresholds(["rmse=1.25"], [])).findings


def test_the_other_class_scores_follow_the_limit_on_accuracy():
    limits = parse_thresholds(["accuracy=0.05", "a:accuracy=0.2", "f1=0.03"], ["a"])
    assert [limits.limit("b", name) for name in ("roc_auc", "f1", "r2")] == [0.05, 0.03, 0.01]
    assert [limits.limit("a", name) for name in ("roc_auc", "f1")] == [0.2, 0.03]


def test_names_and_messages_stay_text(make_run):
    message = "<img src=x> | @all\n::error::\x1b[2J"
    new = make_run(edit={"p0 a": {"status": "error", "message": message}})
    comparison = compare_runs(make_run(), new)
    text, markdown = comparison_text(comparison), comparison_markdown(comparison)
    assert "\x1b" not in text + markdown
    assert "\n::error" not in text + markdown
    assert r"\<img src=x\> \| \@all" in markdown


def test_markdown_fits_in_a_comment(make_run):
    comparison = compare_runs(make_run(problems=700), make_run(problems=1))
    assert len(comparison_markdown(comparison)) < 65536
    assert "Regressions (2097)" in comparison_markdown(comparison)


@pytest.mark.parametrize(
    ("factors", "outcome"),
    [
        ([1], Outcome.PASSED),
        ([2, 2], Outcome.FAILED),
        ([2, 1, 1], Outcome.PASSED),
        ([2, 1, 2], Outcome.FAILED),
    ],
)
def test_suspects_are_timed_again_and_two_of_three_decide(make_run, factors, outcome):
    base = make_run()
    first, *later = (make_run(slow={"p1 a": factor}) for factor in factors)

    def time_again(trials):
        assert trials == ["p1 a"]
        return replace(first, timings=later.pop(0).timings)

    assert compare_with_retiming(base, first, None, time_again).outcome is outcome
    assert not later


def test_a_suspect_that_stays_in_doubt_is_timed_a_third_time(make_run):
    base, first, *later = (make_run(seconds=1e-4, slow={"p0 a": by}) for by in (1, 1.5, 1.5, 20))
    comparison = compare_with_retiming(base, first, None, lambda trials: later.pop(0))
    assert found(comparison) == {("p0 a", "time")}


def test_a_timeout_gets_another_chance_and_a_crash_does_not(make_run):
    def outcome(status):
        new = make_run(edit={"p0 a": {"status": status}})
        return compare_with_retiming(make_run(), new, None, lambda trials: make_run()).outcome

    assert (outcome("timeout"), outcome("crashed")) == (Outcome.PASSED, Outcome.FAILED)


@pytest.mark.parametrize("role", ["base", "new"])
def test_an_unfinished_run_is_undecided_and_named(make_run, role):
    runs = {"base": make_run(), "new": make_run(), role: make_run(problems=1, planned=6)}
    comparison = compare_runs(runs["base"], runs["new"], CORRECTNESS)
    assert (comparison.outcome, found(comparison)) == (Outcome.UNDECIDED, set())
    assert f"the {role} run is unfinished, at 3 of 6 trials" in comparison_text(comparison)
    assert json.loads(comparison_json(comparison))["unfinished"] == [role]


@pytest.mark.parametrize("status", [status for status in Status if status != Status.CERTIFIED])
@pytest.mark.parametrize("base_solvers", ["abc", "ab"])
def test_a_solver_that_never_certified_is_undecided_and_named(make_run, status, base_solvers):
    broken = {trial: {"status": status.value} for trial in ("p0 c", "p1 c")}
    comparison = compare_runs(make_run(solvers=base_solvers, edit=broken), make_run(edit=broken))
    assert comparison.outcome is Outcome.UNDECIDED
    assert comparison_text(comparison).startswith("Undecided: c certified no trial in either run.")


def test_a_solver_that_never_certified_hides_no_regression_and_can_be_mended(make_run):
    broken = {trial: {"status": "error"} for trial in ("p0 c", "p1 c")}
    comparison = compare_runs(make_run(edit=broken), make_run(edit=broken, slow={"a": 3}))
    assert comparison.outcome is Outcome.FAILED
    assert "c certified no trial" in comparison_text(comparison)
    assert compare_runs(make_run(edit=broken), make_run()).outcome is Outcome.PASSED


def test_a_property_that_only_one_run_recorded_is_no_other_machine(make_run):
    base = make_run()
    comparison = compare_runs(base, make_run(machine=base.info.machine | {"cpu_limit": "none"}))
    assert (comparison.outcome, comparison.machine_changes) == (Outcome.PASSED, {})


@pytest.mark.parametrize(
    ("objective", "checks"), [(50.000005, []), (49, ["optimum"]), (51, ["optimum"])]
)
def test_a_primal_solvers_optimum_is_checked_without_a_dual(make_run, objective, checks):
    primal = {"primal": True, "objective": float("nan")}
    base = make_run(edit={"p0 a": primal})
    new = make_run(edit={"p0 a": primal | {"primal_objective": objective}})
    assert [finding.check for finding in compare_runs(base, new).findings] == checks


@pytest.mark.parametrize("status", ["error", "inaccurate"])
def test_mending_the_only_solver_passes_and_says_that_no_time_was_judged(make_run, status):
    broken = make_run(solvers="a", edit={trial: {"status": status} for trial in ("p0 a", "p1 a")})
    comparison = compare_runs(broken, make_run(solvers="a"))
    assert comparison.outcome is Outcome.PASSED
    assert "no time was judged" in comparison_text(comparison)
    assert compare_runs(broken, broken).outcome is Outcome.UNDECIDED
