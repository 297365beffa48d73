"""The verdicts of paired timing, on the real timings that `scripts/measure_gate.py` published."""

import json
from pathlib import Path

import pytest

from svmbench.gate.checks import Verdict, judge_time
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.gate.timing import MIN_TIMING_COUNT, estimate_paired_ratio

RECORDING = Path(__file__).parents[2] / "results" / "gate_timings.jsonl"
TRIES = [json.loads(line) for line in RECORDING.read_bytes().splitlines()]


def replay_trial(trial, trial_count):
    """Return the verdict at the first round that settles one."""
    thresholds = Thresholds({("", Check.TIME): trial["threshold"]})
    for round_count in range(MIN_TIMING_COUNT, len(trial["rounds"]) + 1):
        estimate = estimate_paired_ratio(trial["rounds"][:round_count])
        verdict = judge_time(estimate, "", thresholds, trial_count)
        if verdict is not Verdict.UNDECIDED:
            break
    return verdict


def test_the_published_verdicts_are_reproduced():
    replayed = [replay_trial(trial, len(one["trials"])) for one in TRIES for trial in one["trials"]]
    assert replayed == [trial["verdict"] for one in TRIES for trial in one["trials"]]


@pytest.mark.parametrize(
    ("slowdown", "expected_verdict", "min_fraction"),
    [
        (1.0, Verdict.UNCHANGED, 0.99),
        (1.1, Verdict.REGRESSION, 1),
        (1.05, Verdict.REGRESSION, 0.95),
    ],
)
def test_each_trial_alone_meets_the_targets(slowdown, expected_verdict, min_fraction):
    trials = [trial for one in TRIES for trial in one["trials"] if trial["slowdown"] == slowdown]
    verdicts = [replay_trial(trial, 1) for trial in trials]
    assert verdicts.count(expected_verdict) / len(verdicts) >= min_fraction
