import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.recommend.extrapolation import Estimate, estimate_memory, estimate_time
from svmbench.recommend.from_data import sample_sizes

SIZES = (125, 250, 500, 1000, 2000)
FORMS = ("", "factored", "operator", "dense")


def test_a_measured_size_has_no_range():
    assert estimate_time({100: 1.0, 200: 3.0}, 200) == Estimate(3.0, 3.0, 3.0, None)


@pytest.mark.parametrize("exponent", [1, 1.5, 2, 3])
def test_a_power_law_is_continued(exponent):
    estimate = estimate_time({n: 1e-6 * n**exponent for n in SIZES}, 20_000)
    assert estimate.value == pytest.approx(1e-6 * 20_000**exponent)
    assert estimate.low < estimate.value < estimate.high
    assert estimate.from_rows == 2000


def test_only_the_largest_sizes_count():
    times = {n: 1e-6 * n**2 for n in SIZES} | {125: 5.0, 250: 5.0}
    assert estimate_time(times, 20_000).value == pytest.approx(400)


def test_a_fixed_cost_hides_neither_itself_nor_the_growth():
    estimate = estimate_time({n: 1 + 1e-4 * n for n in SIZES}, 200_000)
    assert estimate.value == pytest.approx(21)
    assert estimate.low <= 21 <= estimate.high


@pytest.mark.parametrize("exponent", [1.3, 1.6, 2])
def test_growth_is_seen_behind_a_fixed_cost_of_a_fifth(exponent):
    def seconds(n):
        return 0.25 + (n / 2000) ** exponent

    estimate = estimate_time({n: seconds(n) for n in SIZES}, 20_000)
    assert seconds(20_000) / 2 < estimate.value <= seconds(20_000) <= estimate.high


@pytest.mark.parametrize("form", FORMS)
def test_noise_that_flattens_the_curve_does_not_predict_a_flat_one(form):
    times = {500: 1.3e-3, 1000: 1.2e-3, 2000: 1.1e-3}
    assert estimate_time(times, 20_000, form).value > 1.5 * times[2000]


@pytest.mark.parametrize(("form", "power"), [("factored", 1), ("operator", 1.7), ("dense", 2.5)])
def test_a_step_in_short_timings_does_not_pass_for_the_trend(form, power):
    def seconds(n):
        return 1e-3 + 0.02 * (n / 2000) ** power

    times = {n: seconds(n) for n in SIZES} | {1000: 0.6 * seconds(1000)}
    assert 0.5 < estimate_time(times, 20_000, form).value / seconds(20_000) < 2


def test_long_timings_overrule_the_form():
    times = {n: 60 * (n / 2000) ** 3 for n in SIZES}
    assert estimate_time(times, 20_000, "factored").value == pytest.approx(60_000, rel=0.1)


@given(
    st.dictionaries(st.sampled_from(SIZES), st.floats(1e-5, 10), min_size=1),
    st.integers(2),
    st.sampled_from(FORMS),
)
def test_any_timings_give_an_ordered_range(times, rows, form):
    estimate = estimate_time(times, min(rows, 10**12), form)
    assert 0 < estimate.low <= estimate.value <= estimate.high < float("inf")


@pytest.mark.parametrize("readings", [(0, 4e3, 4e5), (4e5, 4e5, 4e5), (1e3, 3e4, 4e5)])
def test_noise_in_small_readings_does_not_move_a_linear_memory(readings):
    used = dict(zip((125, 250, 500), readings, strict=True))
    assert estimate_memory(used, 500_000, form="factored").value == pytest.approx(4e8)


def test_a_kernel_cache_stops_growing():
    used = {n: 1000.0 * n + 4 * n**2 for n in SIZES}
    estimate = estimate_memory(used, 4_000_000, form="operator")
    assert 6e9 < estimate.value <= estimate.high < 12e9


def test_even_the_low_end_of_a_time_grows():
    times = dict.fromkeys((125, 250, 500), 1e-3)
    assert estimate_time(times, 500_000, "factored").low > 2e-3


def test_memory_is_at_least_what_the_solver_declares():
    assert estimate_memory({100: 0.0, 200: 0.0}, 10_000, at_least=8e8).low == 8e8
    assert estimate_memory({n: 8.0 * n**2 for n in SIZES}, 10_000).value == pytest.approx(8e8)


@pytest.mark.parametrize(
    ("largest", "target", "sizes"),
    [(1000, 1000, (125, 250, 500, 1000)), (150, 150, (150,)), (150, 900, (37, 75, 150))],
)
def test_sample_sizes(largest, target, sizes):
    assert sample_sizes(largest, target) == sizes
