import json

import pytest

from svmbench.errors import InputError
from svmbench.presentation.text import format_seconds
from svmbench.recommend.extrapolation import Estimate
from svmbench.recommend.from_run import recommend
from svmbench.recommend.output import as_json, as_text
from svmbench.recommend.reasons import format_estimate
from svmbench.recommend.requirements import Candidates, Requirements, is_permissive
from tests.synthetic_runs import stored_run, trial

MB = 2**20


def solved(solver, problem, seconds, **values):
    usual = {"gap": 1e-7, "dual_infeasibility": 0, "C": 1, "gamma": 0.5, "peak_memory_mb": 10}
    return trial(solver, problem, seconds, **usual | {"licence": "MIT"} | values)


@pytest.fixture
def ask(tmp_path):
    def ask(rows, samples=None, **limits):
        answer = recommend(stored_run(rows, tmp_path), Requirements(**limits), samples)
        assert as_text(answer).startswith(as_json(answer)["summary"])
        return json.loads(json.dumps(as_json(answer), allow_nan=False))

    return ask


FIELD = [
    solved("gpl", "p", 1, licence="GPL-3.0-or-later", peak_memory_mb=500),
    solved("hungry", "p", 2, peak_memory_mb=900),
    solved("lean", "p", 8),
    solved("sloppy", "p", 0.1, status="inaccurate", gap=1e-4),
    trial("stuck", "p", status="timeout", licence="MIT", C=1),
    trial("broken", "p", status="crashed", message="It died.", licence="MIT", C=1),
]


@pytest.mark.parametrize(
    ("limits", "pick"),
    [
        ({}, "gpl"),
        ({"permissive": True}, "hungry"),
        ({"memory": 100 * MB}, "lean"),
        ({"tolerance": 1e-3}, "sloppy"),
    ],
)
def test_each_limit_changes_the_pick(ask, limits, pick):
    answer = ask(FIELD, **limits)
    assert answer["solver"] == pick
    assert set(answer["rejected"]) == {row["solver"] for row in FIELD} - {pick}


def test_reasons_are_in_plain_words(ask):
    assert ask(FIELD, permissive=True, memory=100 * MB)["rejected"] == {
        "gpl": "Its licence, GPL-3.0-or-later, is not known to be permissive.",
        "hungry": "It is over the memory limit of 100 MB, needing 900 MB.",
        "sloppy": "It misses the tolerance of 1e-6, stopping at 1.0e-4.",
        "stuck": "It was stopped after 60.0 s with no answer.",
        "broken": "It crashed. It died.",
    }
    assert ask(FIELD)["rejected"]["lean"] == "It takes 8.00× as long as gpl."


@pytest.mark.parametrize(
    ("limits", "nearest", "solver"),
    [({"time": 0.5}, "time", "gpl"), ({"time": 3, "memory": 400 * MB}, "memory", "gpl")],
)
def test_the_nearest_limit_is_named(ask, limits, nearest, solver):
    answer = ask(FIELD, **limits)
    assert (answer["solver"], answer["code"], answer["nearest_limit"]) == (None, None, nearest)
    assert f"--{nearest}-limit, for {solver}" in answer["summary"]


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        (1, 4, "≈ 2.00 s (1.00 s to 4.00 s)"),
        (2, 4, "≈ 2.00 s (up to 4.00 s)"),
        (2, 2.001, "≈ 2.00 s"),
    ],
)
def test_a_range_repeats_no_figure(low, high, shown):
    assert format_estimate(Estimate(2, low, high, from_rows=100), format_seconds) == shown


def test_solvers_within_noise_tie(ask):
    answer = ask([solved("a", "p", 1.02), solved("b", "p", 1), solved("c", "p", 1.3)])
    assert (answer["solver"], answer["tied"], list(answer["rejected"])) == ("b", ["a"], ["c"])


def test_a_specialist_wins_its_kind_but_not_the_run(ask):
    answer = ask(
        [
            solved("general", "lin", 5, kernel="linear"),
            solved("general", "rbf", 9, C=7, n_samples=200),
            solved("special", "lin", 1, kernel="linear"),
            trial("special", "rbf", status="unsupported", C=7),
        ]
    )
    picks = {kind: one["solver"] for kind, one in answer["kinds"].items()}
    assert picks == {"linear kernel": "special", "rbf kernel": "general"}
    assert answer["solver"] == "general"
    assert "C=7.0" in answer["code"]


def test_the_winning_settings_are_the_best_threads_at_the_tolerance(ask):
    rows = [
        solved("a", "p", seconds / threads, tolerance=tolerance, gap=tolerance / 2, threads=threads)
        for tolerance, seconds in ((1e-3, 1), (1e-6, 4))
        for threads in (1, 2)
    ]
    assert ask(rows)["ranking"][0]["time_s"] == pytest.approx(2)
    assert ask(rows, tolerance=1e-2)["ranking"][0]["time_s"] == pytest.approx(0.5)
    assert "tol=1e-06, n_jobs=2" in ask(rows)["code"]


def test_inseparable_and_unfinished_problems_count_against_nobody(ask):
    rows = [solved("a", "p", 2), solved("b", "p", 1), solved("a", "unfinished", 1)]
    rows += [trial(solver, "hard", status="not_separable") for solver in "ab"]
    answer = ask(rows)
    assert (answer["solver"], set(answer["left_out"])) == ("b", {"unfinished", "hard"})


def test_samples_extrapolates_a_run(ask):
    rows = [
        solved(solver, f"d, n={n}, rbf, C=1", scale * (n / 1000) ** power, n_samples=n)
        for n in (250, 500, 1000)
        for solver, scale, power in (("flat", 3, 1), ("steep", 1, 2))
    ]
    assert ask(rows, samples=1000)["solver"] == "steep"
    best = ask(rows, samples=100_000)["ranking"][0]
    assert (best["solver"], best["extrapolated_from"]) == ("flat", 1000)
    assert best["time_s_range"][0] < best["time_s"] == pytest.approx(300)
    with pytest.raises(InputError, match="one size only"):
        ask(FIELD, samples=5000)


def test_a_failure_is_placed_at_the_size_that_ran(ask):
    rows = [
        solved(solver, f"d, n={n}, rbf, C={C}", n / 1000, n_samples=n)
        | ({"status": "timeout"} if (solver, n) == ("stuck", 500) else {})
        for solver in ("sound", "stuck")
        for n in (250, 500)
        for C in (1, 10)
    ]
    assert "on a sample of 500 rows" in ask(rows, samples=100_000)["rejected"]["stuck"]


def test_a_label_cannot_drive_the_terminal(tmp_path):
    rows = [solved(f"\x1b[2J{n}\nimport os", "p\x1b", n, install="pip\x1b") for n in (1, 2)]
    text = as_text(recommend(stored_run(rows, tmp_path)))
    assert "\x1b" not in text
    assert "\nimport os" not in text


@pytest.mark.parametrize(
    ("licence", "permissive"),
    [
        ("BSD-3-Clause", True),
        ("GPL-2.0-or-later OR MIT", True),
        ("(MIT OR GPL-3.0) AND Apache-2.0 WITH LLVM-exception", True),
        ("Apache-2.0 AND LicenseRef-Intel-Simplified-Software-License", False),
        ("(MIT OR Apache-2.0) AND LGPL-3.0", False),
        ("unknown", False),
        ("", False),
    ],
)
def test_permissive_licences(licence, permissive):
    assert is_permissive(licence) is permissive


@pytest.mark.parametrize(
    ("accuracies", "C"), [((0.8, 0.95, 0.9), 10), ((0.9, 0.9, 0.9), 1), ((None,) * 3, 1)]
)
def test_the_code_has_the_setting_that_predicts_best_or_else_the_fastest(ask, accuracies, C):
    rows = [
        solved(
            "a", f"d, C={C}", C, dataset="d", C=C, test_accuracy=accuracy, train_accuracy=C / 100
        )
        for C, accuracy in zip((1, 10, 100), accuracies, strict=True)
    ]
    answer = ask([solved("a", "small", 1, n_samples=10, test_accuracy=1.0, C=3), *rows])
    assert (f"C={C}.0," in answer["code"], answer["code_problem"]) == (True, f"d, C={C}")


@pytest.mark.parametrize("rows_of_b", [[], [solved("b", "p", 1, tolerance=1e-3, gap=1e-4)]])
def test_an_unfinished_run_has_no_winner_before_every_solver_has_run(tmp_path, rows_of_b):
    config = {"solvers": [{"label": s} for s in "ab"], "tolerances": [1e-3, 1e-6], "threads": [1]}
    rows = [solved("a", "p", 2, tolerance=tolerance) for tolerance in (1e-3, 1e-6)]
    run = stored_run(rows + rows_of_b, tmp_path, planned=4, config=config)
    answer = as_json(recommend(run))
    assert (answer["solver"], answer["code"], answer["untried"]) == (None, None, ["b"])
    assert recommend(run, candidates=Candidates(["a"])).solver == "a"


def test_the_code_has_no_secret_or_folder(ask):
    options = json.dumps({"server": "https://me:private@127.0.0.1/", "api_key": "private"})
    code = ask([solved("a", "p", 1, solver_name="/private/a.py:f", solver_options=options)])["code"]
    assert "private" not in code
    assert "# Put back" in code
