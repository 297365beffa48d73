"""Paired timings with a known ratio."""

from svmbench.gate.timing import estimate_paired_ratio
from svmbench.history.pairing import has_verdict


def simulate_round(random, ratio, noise, pair_count=6):
    """Processes and solves each add ``noise``. The machine's speed varies between pairs."""
    process_ratio = ratio * random.lognormal(0, noise)
    base_times = 0.05 * random.lognormal(0, 0.3, pair_count)
    new_times = base_times * process_ratio * random.lognormal(0, noise, pair_count)
    return list(zip(base_times.tolist(), new_times.tolist(), strict=True))


def sample_until_verdict(random, ratio, noise, thresholds, max_round_count=60):
    rounds = []
    while len(rounds) < max_round_count:
        rounds.append(simulate_round(random, ratio, noise))
        if (estimate := estimate_paired_ratio(rounds)) and has_verdict(
            estimate, "a", thresholds, 1
        ):
            break
    return rounds
