"""The estimate, stopping rule and verdicts of paired timings, on simulated rounds."""

import json
from collections import Counter

import numpy as np
import pytest

from svmbench.gate.checks import Verdict, judge_time
from svmbench.gate.comparison import Outcome, compare_runs
from svmbench.gate.output import comparison_json, comparison_markdown, comparison_text
from svmbench.gate.thresholds import Thresholds, parse_thresholds
from svmbench.gate.timing import RatioEstimate, estimate_paired_ratio
from tests.gate.simulated_pairs import sample_until_verdict, simulate_round


def count_verdicts(ratio, noise, thresholds, sample_count):
    random = np.random.default_rng(0)
    samples = (sample_until_verdict(random, ratio, noise, thresholds) for _ in range(sample_count))
    return Counter(judge_time(estimate_paired_ratio(one), "a", thresholds, 1) for one in samples)


@pytest.mark.parametrize("noise", [0.01, 0.03, 0.06])
def test_unchanged_code_passes_99_times_in_100(noise):
    assert count_verdicts(1.0, noise, Thresholds(), 300)[Verdict.UNCHANGED] >= 297


@pytest.mark.parametrize("noise", [0.01, 0.03, 0.06])
def test_ten_percent_is_caught_99_times_in_100(noise):
    assert count_verdicts(1.1, noise, Thresholds(), 300)[Verdict.REGRESSION] >= 297


def test_five_percent_is_caught_at_a_threshold_of_three():
    thresholds = parse_thresholds(["time=1.03"], "a")
    assert count_verdicts(1.05, 0.02, thresholds, 200)[Verdict.REGRESSION] >= 190


@pytest.mark.parametrize("round_count", [3, 6, 20])
@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_interval_covers_the_true_ratio(round_count, noise):
    random, covered_count = np.random.default_rng(1), 0
    for _ in range(300):
        rounds = [simulate_round(random, 1.2, noise) for _ in range(round_count)]
        low, high = estimate_paired_ratio(rounds).compute_interval(0.05)
        covered_count += low <= 1.2 <= high
    assert covered_count >= 0.92 * 300


def test_two_rounds_give_no_estimate():
    assert estimate_paired_ratio([[(1.0, 2.0)] * 10] * 2) is None


@pytest.mark.parametrize(
    ("ratio", "standard_error", "outcome"),
    [
        (1.0, 0.01, Outcome.PASSED),
        (1.03, 0.005, Outcome.PASSED),
        (0.5, 0.1, Outcome.PASSED),
        (1.0, 0.1, Outcome.UNDECIDED),
        (1.06, 0.01, Outcome.UNDECIDED),
        (1.1, 0.01, Outcome.FAILED),
    ],
)
def test_only_an_interval_below_the_threshold_passes(make_run, ratio, standard_error, outcome):
    runs = [make_run(problems=1, solvers="a") for _ in range(2)]
    estimate = RatioEstimate(0.03, 0.03 * ratio, np.log(ratio), standard_error, 10)
    assert compare_runs(*runs, None, {"p0 a": estimate}).outcome is outcome


def test_every_format_has_the_interval(make_run):
    runs = [make_run(problems=1, solvers="a") for _ in range(2)]
    comparison = compare_runs(*runs, None, {"p0 a": RatioEstimate(1, 2, np.log(2), 0.1, 10)})
    # The 97.5% quantile of Student's t with 10 degrees of freedom is 2.228.
    (regression,) = json.loads(comparison_json(comparison))["regressions"]
    assert [regression[key] for key in ("ratio", "ratio_low", "ratio_high")] == pytest.approx(
        [2, 1.6006, 2.4992], rel=1e-3
    )
    assert "2.000× (1.601–2.499)" in comparison_text(comparison)
    assert "1.601–2.499" in comparison_markdown(comparison)
