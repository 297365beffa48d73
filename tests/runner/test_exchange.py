"""Problems out, answers in: `svmbench formulate` and `svmbench certify`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cvxopt
import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

from svmbench.cli import main

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 2))
SCORE = X[:, 0] + 0.5 * RANDOM.normal(size=30)
# LIBSVM orders classes by first appearance, which is not their sorted order here.
TWO, THREE = np.where(SCORE > 0, 4, 2), np.array([7, -1, 3])[np.digitize(SCORE, [-0.4, 0.4])]
PROBLEMS = {
    "two": (TWO, "c_svc", 0),
    "three": (THREE, "nu_svc", 1),
    "target": (SCORE, "nu_svr", 4),
}


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, (y, *_) in PROBLEMS.items():
        dump_svmlight_file(X, y, f"{name}.svm", zero_based=False)

    def run(verb, name, *words):
        problem = [f"{name}.svm", "--gamma", "2", "--formulation", PROBLEMS[name][1]]
        monkeypatch.setattr("sys.argv", ["svmbench", verb, *problem, *words])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def solved_by_highs(path):
    highs = pytest.importorskip("highspy").Highs()
    highs.silent()
    highs.readModel(path)
    highs.run()
    return highs.getSolution().col_value, highs.getObjectiveValue()


def solved_by_cvxopt(path):
    qp = (np.load if path.endswith(".npz") else loadmat)(path)
    one = np.eye(qp["q"].size)
    box = np.vstack([-one, one]), np.concatenate([-qp["lb"], qp["ub"]])
    arrays = [
        cvxopt.matrix(one.astype(float)) for one in (qp["P"], qp["q"], *box, qp["A"], qp["b"])
    ]
    found = cvxopt.solvers.qp(
        *arrays, options={"reltol": 1e-9, "abstol": 1e-9, "show_progress": False}
    )
    return list(found["x"]), found["primal objective"]


@pytest.mark.parametrize("out", ["qp.mps", "qp.mat", "qp.npz"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_another_solvers_answer_to_the_file_certifies(command, name, out):
    assert command("formulate", name, "--out", out)[0] == 0
    alpha, objective = (solved_by_highs if out == "qp.mps" else solved_by_cvxopt)(out)
    np.savetxt("alpha.txt", alpha)
    code, printed, _ = command(
        "certify", name, "--alpha", "alpha.txt", "--tolerance", "1e-5", "--json"
    )
    assert (code, json.loads(printed)["objective"]) == (0, pytest.approx(objective, rel=1e-6))
    np.save("alpha.npy", np.roll(alpha, 1))
    code, printed, _ = command("certify", name, "--alpha", "alpha.npy")
    assert code == 1 and printed.startswith("Not certified")


def test_a_program_solves_the_rows_with_the_settings_that_are_told(command):
    problem = ("two", "--scale", "minmax", "-C", "3")
    code, _, said = command("formulate", *problem, "--out", "rows.svm")
    assert code == 0
    C, gamma = re.search(r"30 rows, to solve with C=(\S+), gamma=(\S+)\.$", said).groups()
    program = Path(__file__).parents[2] / "examples" / "program" / "coordinate_pairs.py"
    subprocess.run([sys.executable, program, "rows.svm", "alpha", C, gamma, "1e-9"], check=True)
    assert command("certify", *problem, "--alpha", "alpha")[0] == 0


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's programs")
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_libsvm_model_certifies_only_for_its_own_problem(command, name):
    for gamma, expected in (("2", 0), ("0.5", 1)):
        flags = ["-q", "-s", str(PROBLEMS[name][2]), "-g", gamma, "-e", "1e-8"]
        subprocess.run(["svm-train", *flags, f"{name}.svm", "model"], check=True)
        code, printed, _ = command("certify", name, "--model", "model", "--tolerance", "1e-5")
        assert code == expected
    assert "gamma 0.5" in printed
    code, _, said = command("certify", name, "--model", "model", "--scale", "standard")
    assert code == 2 and "scaled otherwise" in said


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's programs")
@pytest.mark.parametrize("trained_on_export", [False, True])
@pytest.mark.parametrize("layout", ["zero_based", "permuted_kernel"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_libsvm_model_certifies_with_any_index_numbering(command, name, layout, trained_on_export):
    y, _, svm_type = PROBLEMS[name]
    if layout == "zero_based":
        options, flags, rows = [], ["-g", "2"], X
    else:
        options, flags = ["--kernel", "precomputed"], ["-t", "4"]
        order = np.random.default_rng(1).permutation(30)
        rows = np.column_stack([order.argsort() + 1, rbf_kernel(X, X[order], gamma=2)])
    dump_svmlight_file(rows, y, f"{name}.svm", zero_based=True)
    assert command("formulate", name, *options, "--out", "export.svm")[0] == 0
    flags += ["-q", "-s", str(svm_type), "-e", "1e-8"]
    training_file = "export.svm" if trained_on_export else f"{name}.svm"
    subprocess.run(["svm-train", *flags, training_file, "model"], check=True)
    code, output, _ = command("certify", name, *options, "--model", "model", "--tolerance", "1e-5")
    assert (code, output.splitlines()[:1]) == (0, ["Certified to a gap of 1e-05."])


def test_qp_beyond_the_mat_size_limit_is_rejected(command, monkeypatch):
    monkeypatch.setattr("svmbench.store.machine.free_memory", lambda: 2**40)
    dump_svmlight_file(np.ones((23_171, 1)), np.arange(23_171) % 2, "two.svm", zero_based=False)
    code, _, message = command("formulate", "two", "--out", "qp.mat")
    assert code == 2 and "at most 23,170. Use .npz" in message
    assert not Path("qp.mat").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["certify"], "either --alpha or --model"),
        (["certify", "--alpha", "absent"], "No such file"),
        (["certify", "--alpha", "two.svm"], "only numbers"),
        (["certify", "--model", "two.svm"], "not a LIBSVM model"),
        (["formulate", "--out", "qp.lp"], ".mps, .mat, .npz"),
        (["formulate", "--out", "absent/qp.mps"], "Cannot write"),
        (["formulate", "--out", "rows.svm", "--class-weight", "2=3"], "have weights"),
        (["formulate", "--out", "link.npz"], "is an input"),
    ],
)
def test_bad_input_gets_its_cause(command, tmp_path, words, message):
    (tmp_path / "link.npz").symlink_to("two.svm")
    code, _, said = command(words[0], "two", *words[1:])
    assert code == 2 and message in said
