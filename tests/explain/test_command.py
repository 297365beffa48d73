from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from svmbench.errors import InputError

WORKED = "worked_example --kernel linear -C inf"
W = [0.7635887702, 0.5606764940]
TABLE = "a,noise,b,left\n1,7,1,no\n0,3,0,no\n3,5,3,yes\n4,7,4,yes\n"


def test_the_worked_example_as_json(solve_json):
    status, answer = solve_json(f"{WORKED} --tolerance 1e-12")
    assert (status, answer["status"], answer["C"], answer["gamma"]) == (0, "certified", "inf", None)
    assert answer["w"] == pytest.approx(W, abs=1e-6)
    assert answer["bias"] == pytest.approx(-0.1983831047, abs=1e-6)
    assert answer["margin_width"] == pytest.approx(2 / np.hypot(*W), rel=1e-6)
    assert answer["support_rows"] == [5, 16]
    assert answer["support_alpha"] == pytest.approx([0.4487130] * 2, abs=1e-6)
    assert (answer["train_accuracy"], answer["test_accuracy"]) == (1, 33 / 40)
    assert answer["time_s"] == pytest.approx(answer["setup_s"] + answer["solve_s"])


def test_the_worked_example_as_text(solve):
    result = solve(f"{WORKED} --tolerance 1e-12")
    for fact in ("Certified", "-0.19838", "0.76358", "2.1112", "2 of 20 rows", "33/40", "0.44871"):
        assert fact in result.stdout
    assert "40 test rows" in result.stderr


def test_weights_and_scaling_agree_with_scikit_learn(solve_json):
    X, y = load_breast_cancer(return_X_y=True)
    theirs = SVC(class_weight={0: 3}, tol=1e-7).fit(scale(X), y)
    _, ours = solve_json("breast_cancer --scale standard --class-weight 0=3 --tolerance 1e-9")
    assert ours["bias"] == pytest.approx(theirs.intercept_[0], abs=1e-4)
    assert (ours["n_samples"], ours["train_accuracy"]) == (569, theirs.score(scale(X), y))
    assert "w" not in ours


def test_a_file_with_its_options(solve_json):
    Path("t.csv").write_text(TABLE)
    _, answer = solve_json(
        "t.csv --test t.csv --label left --positive no --drop noise --kernel linear -C 10"
    )
    assert answer["w"] == pytest.approx([-0.5, -0.5], abs=1e-3)
    assert (answer["feature_names"], answer["classes"]) == (["a", "b"], ["yes", "no"])
    assert (answer["dataset"], answer["test_accuracy"]) == ("t", 1)


def test_a_url(solve_json, tmp_path, monkeypatch):
    (tmp_path / "served.csv").write_text(TABLE)
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            status, answer = solve_json(f"http://127.0.0.1:{server.server_port}/served.csv")
        finally:
            server.shutdown()
    assert (status, answer["dataset"], answer["n_samples"]) == (0, "served", 4)


def test_libsvm_s_published_answer(solve_json, public_data):
    _, answer = solve_json(f"'{public_data('heart_scale.svm.gz')}' --gamma auto")
    assert answer["objective"] == pytest.approx(-100.87729, abs=2e-4)
    assert (answer["n_support"], answer["train_accuracy"]) == (132, 234 / 270)


def test_overlapping_classes_have_no_hard_margin(solve, solve_json):
    status, answer = solve_json("moons --kernel linear -C inf")
    assert (status, answer["status"], answer["gap"], answer["w"]) == (
        1,
        "not_separable",
        None,
        None,
    )
    result = solve("overlapping --kernel linear -C inf")
    assert result.exit_code == 1 and "finite C" in result.stdout


@pytest.mark.parametrize(
    ("body", "verdict", "cause"),
    [
        ("print('noise'); return qp.ub / 2", "inaccurate", "above the tolerance"),
        ("return qp.lb", "inaccurate", "above the tolerance"),
        ("return None", "error", "no α"),
        ("raise KeyError('lost')", "error", "KeyError"),
        ("raise SystemExit(0)", "error", "SystemExit"),
        ("raise MemoryError", "out_of_memory", "allocation"),
    ],
)
def test_a_failed_solve_is_still_printed(solve, solve_json, body, verdict, cause):
    Path("mine.py").write_text(f"print('loading')\ndef solve(qp, tolerance): {body}")
    status, answer = solve_json("moons --solver mine.py:solve")
    expected = 2 if verdict == "out_of_memory" else 1
    assert (status, answer["status"]) == (expected, verdict) and cause in answer["message"]
    result = solve("moons --solver mine.py:solve")
    assert result.exit_code == expected
    assert "Not certified" in result.stdout and cause in result.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mons", "Did you mean 'moons'?"),
        ("absent.csv", "no file absent.csv"),
        ("moons --kernel rfb", "--kernel: .*Did you mean 'rbf'?"),
        ("moons --kernel sigmoid", "not positive semidefinite"),
        ("moons --gamma big", "--gamma"),
        ("moons -C 0", "-C"),
        ("moons -C nan", "-C"),
        ("moons --tolerance 2", "--tolerance"),
        ("moons --scale normal", "--scale"),
        ("moons --class-weight 5", "LABEL=WEIGHT"),
        ("moons --class-weight cat=5", "cat"),
        ("moons --solver osqpp", "Did you mean 'osqp'?"),
        ("moons --plot out.jpg", r"\.png"),
    ],
)
def test_bad_input(solve, line, cause):
    with pytest.raises(InputError, match=cause):
        solve(line)


def test_names_in_a_file_cannot_drive_the_terminal(solve):
    Path("t.csv").write_text(TABLE.replace("noise", "n\x1b]0;x").replace("yes", "y\x1b]0;x"))
    result = solve("t.csv --label left --kernel linear")
    assert result.exit_code == 0 and "\x1b" not in result.output


def test_the_options_for_reading_reach_the_reader(solve_json):
    rows = "".join(f"{at},{at % 3}.5,{'éÉ'[at % 2]}\n" for at in range(1, 41))
    Path("t.csv").write_text(f"id,b,y\n{rows}", encoding="mac_roman")
    _, answer = solve_json("t.csv --keep id --encoding mac_roman --spellings exact")
    assert (answer["n_features"], set(answer["classes"])) == (2, {"é", "É"})
