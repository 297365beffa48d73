"""The search itself, on simulated timings."""

from types import SimpleNamespace

import numpy as np
import pytest

from svmbench.errors import InputError
from svmbench.gate.comparison import compare_runs
from svmbench.gate.thresholds import Thresholds
from svmbench.gate.timing import estimate_paired_ratio
from svmbench.history.bisection import bisect
from svmbench.history.blame import bisection_document, bisection_text
from svmbench.history.checkout import BrokenCommit
from svmbench.history.repository import Commit
from tests.gate.simulated_pairs import sample_until_verdict

WRONG = {"edit": {"p0 a": {"status": "inaccurate"}}}


@pytest.fixture
def search(make_run):
    """Bisects commits named by number. ``get_state`` describes one, or is None if it is broken."""

    def run_search(get_state, parents=None, thresholds=None, noise=0.02):
        parents = parents or {number: [number - 1] for number in range(16)}
        commits = [Commit(str(n), tuple(map(str, own)), "") for n, own in parents.items()]
        random, good = np.random.default_rng(0), make_run(problems=1, solvers="ab")

        def compare(commit, limits, trial_names):
            if (state := get_state(int(commit.hash))) is None:
                raise BrokenCommit("It does not build.")
            ratios = {
                trial: estimate_paired_ratio(sample_until_verdict(random, ratio, noise, limits))
                for trial, ratio in {"p0 a": state.get("ratio", 1), "p0 b": 1}.items()
                if trial_names is None or trial in trial_names
            }
            run = make_run(problems=1, solvers="ab", edit=state.get("edit"))
            return compare_runs(good, run, limits, ratios)

        found = bisect(commits, compare, thresholds or Thresholds(), lambda _: None)
        return SimpleNamespace(**bisection_document(found), text=bisection_text(found))

    return run_search


@pytest.mark.parametrize("culprit", [1, 6, 15])
def test_a_wrong_answer_takes_no_more_runs_than_plain_bisection(search, culprit):
    found = search(lambda n: WRONG if n >= culprit else {})
    assert (found.first_bad, found.candidates) == (str(culprit), [str(culprit)])
    assert found.runs <= 2 + 4
    assert "p0 a: status certified → inaccurate" in found.text


@pytest.mark.parametrize("culprit", [1, 4, 9, 15])
@pytest.mark.parametrize("ratio", [1.1, 1.3])
def test_a_slowdown_is_found_in_noisy_timings(search, culprit, ratio):
    found = search(lambda n: {"ratio": ratio if n >= culprit else 1}, noise=0.04)
    assert found.first_bad == str(culprit)
    assert found.runs <= 2 + 4
    assert found.probability > 0.9


def test_the_first_of_two_slowdowns_is_named_and_the_rest_is_mentioned(search):
    found = search(lambda n: {"ratio": 3 if n >= 12 else 1.4 if n >= 5 else 1})
    assert found.first_bad == "5"
    assert "`svmbench history` shows" in found.text


def test_a_commit_inside_a_merged_branch_is_named(search):
    parents = {0: [], 1: [0], 2: [1], 3: [0], 4: [3], 5: [4], 6: [2, 5], 7: [6]}
    assert search(lambda n: WRONG if n >= 4 else {}, parents).first_bad == "4"
    assert search(lambda n: WRONG if n in (2, 6, 7) else {}, parents).first_bad == "2"


def test_broken_commits_are_skipped_and_may_share_the_blame(search):
    found = search(lambda n: None if n in (7, 8) else WRONG if n >= 11 else {})
    assert (found.candidates, set(found.skipped) <= {"7", "8"}) == (["11"], True)
    assert "It does not build." in found.text
    found = search(lambda n: None if n in (7, 8) else WRONG if n >= 8 else {})
    assert (found.first_bad, found.candidates) == ("9", ["7", "8", "9"])
    assert "may instead have come with 7 and 8" in found.text


def test_nobody_is_blamed_when_nothing_got_worse(search):
    for found in (
        search(lambda n: {}),
        search(lambda n: {"ratio": 1 + n / 15}, thresholds=Thresholds({("", "time"): 3})),
        search(lambda n: {"ratio": 1 + n / 15}, thresholds=Thresholds(correctness_only=True)),
    ):
        assert found.first_bad is None
        assert found.text.startswith("No commit to blame")


def test_a_bad_commit_that_cannot_be_run_is_refused(search):
    with pytest.raises(InputError, match=r"--bad 15 .* does not build"):
        search(lambda n: None)
