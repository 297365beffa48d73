"""The statistics of saved runs, on real timings."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

from svmbench.gate.checks import Verdict
from svmbench.gate.comparison import Outcome, compare_runs
from tests.gate.recorded_runs import FAULTY_SOLVER, judge, read_recording, restore

# Other work kept both cores busy throughout.
BUSY = read_recording(Path(__file__).with_name("busy_machine.jsonl"))
# The only load was the study's own.
QUIET = read_recording(Path(__file__).with_name("quiet_machine.jsonl"))
UNCHANGED = [restore(run.states[0]) for run in BUSY if run.fault == "none"]


def test_a_busy_machine_raises_no_alarm_where_a_plain_threshold_would():
    pairs = list(permutations(UNCHANGED, 2))
    assert {compare_runs(*pair).outcome for pair in pairs} == {Outcome.PASSED}
    plain_alarms = [(new.frame["time_s"] > 1.2 * base.frame["time_s"]).any() for base, new in pairs]
    assert sum(plain_alarms) >= 5


def test_a_gross_slowdown_shows_through_a_busy_machine():
    for base, new in permutations(UNCHANGED[:3], 2):
        timings = new.timings.copy()
        timings.loc[timings["trial"].str.contains(FAULTY_SOLVER), "time_s"] *= 4
        regressions = compare_runs(base, replace(new, timings=timings)).found(Verdict.REGRESSION)
        assert {finding.solver for finding in regressions} == {FAULTY_SOLVER}


def test_real_breakages_are_caught():
    pairs = judge(BUSY).set_index("fault")
    assert pairs.loc[["wrong", "crash", "vanished"], ["compare", "baseline"]].all(axis=None)


def test_a_quiet_machines_timings_meet_the_targets():
    pairs = judge(QUIET)
    assert pairs.query("fault == 'none'")["baseline"].sum() <= 1
    assert pairs.query("fault == 'slow' and not loaded")["baseline"].mean() >= 0.95
