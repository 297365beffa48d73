"""A config's command, as a solver in a sweep."""

import shutil
import sys
from pathlib import Path

import pytest

from svmbench import InputError
from svmbench.config import load_config
from svmbench.runner import Progress, run_sweep

EXAMPLE = Path(__file__).parents[2] / "examples" / "program"
ARGUMENTS = ["{train}", "{answer}", "{C}", "{gamma}", "{tolerance}"]
MINE = [sys.executable, "-S", str(EXAMPLE / "coordinate_pairs.py"), *ARGUMENTS]


def python(label, code, *arguments, **keys):
    words = [sys.executable, "-c", f"import os, sys, time; {code}", "{train}", "{answer}"]
    return {"label": label, "command": [*words, *arguments], **keys}


def test_the_example_certifies_and_is_timed_as_a_process(tmp_path):
    run = run_sweep(load_config(EXAMPLE / "sweep.yaml"), tmp_path)
    rows = run.frame.set_index("solver")
    mine = rows.loc["mine"]
    assert (mine.status, mine.clock, rows.clock["cvxopt"]) == ("certified", "process", "solve")
    assert mine.objective == pytest.approx(rows.objective["cvxopt"], rel=2e-6)
    assert 0 < mine.reported_time_s < mine.time_s and mine.iterations > 0
    gaps = run.traces[run.traces.solver == "mine"].gap
    assert gaps.min() <= 1e-6 and gaps.max() > 1e-2


def test_each_failure_has_its_status_and_cause(tmp_path, tiny):
    solvers = [
        python("exit", "sys.stderr.write('x' * 9999 + ' bad input'); sys.exit(7)"),
        python("signal", "os.abort()"),
        python("hang", "time.sleep(600)"),
        python("memory", "hoard = b'x' * 2**28; time.sleep(600)"),
        python("silent", "pass"),
        python("printed", "print('bad row'); sys.exit(1)"),
        python("words", "open(sys.argv[2], 'w').write('done')"),
        python("short", "open(sys.argv[2], 'w').write('1 2')"),
        python("plane", "pass", answer="hyperplane"),
        python("linear", "pass", kernels="linear"),
        python("secret", "sys.exit(sys.argv[4])", "--token", "hunter22"),
        python("shell", "sys.exit(sys.argv[3])", "$(echo a) ; {kernel} *"),
        {"label": "missing", "command": ["./nowhere", "{train}", "{answer}"]},
    ]
    limits = {"time": 4, "memory": "100MB"}
    run = run_sweep(load_config(tiny(*solvers, limits=limits, tolerance="default")), tmp_path)
    expected = {
        "exit": ("crashed", "code 7. Its stderr ends: … bad input"),
        "signal": ("crashed", "SIGABRT"),
        "hang": ("timeout", "4 s"),
        "memory": ("out_of_memory", "memory limit"),
        "printed": ("crashed", "code 1. Its stdout ends: bad row"),
        "silent": ("error", "wrote no answer"),
        "words": ("error", "only numbers"),
        "short": ("error", "has 2 numbers, but needs 20"),
        "plane": ("unsupported", "linear kernel"),
        "linear": ("unsupported", "only linear"),
        "secret": ("crashed", "***"),
        "shell": ("crashed", "$(echo a) ; rbf *"),
        "missing": ("unavailable", "Cannot find the program ./nowhere"),
    }
    for row in run.frame.itertuples():
        status, words = expected.pop(row.solver)
        assert row.status == status and words in row.message, row.message
    assert not expected
    assert not any(b"hunter22" in file.read_bytes() for file in tmp_path.iterdir())


def test_pairs_weights_the_qp_and_a_hyperplane_reach_a_program(tmp_path):
    plane = (
        "from sklearn import datasets, svm; import numpy as np; w = np.loadtxt(sys.argv[3]);"
        "X, y = datasets.load_svmlight_file(sys.argv[1]);"
        "m = svm.SVC(kernel='linear', tol=1e-9).fit(X.toarray(), y, w);"
        "np.savetxt(sys.argv[2], [*m.coef_[0], *m.intercept_])"
    )
    canonical = (
        "import numpy as np, quadprog; f = np.load(sys.argv[3]); I = np.eye(f['q'].size);"
        "G, h = np.vstack([f['A'], I, -I]).T, np.r_[f['b'], f['lb'], -f['ub']];"
        "np.savetxt(sys.argv[2], quadprog.solve_qp(f['P'] + 1e-9 * I, -f['q'], G, h, 1)[0])"
    )
    solvers = [
        python("plane", plane, "{weights}", answer="hyperplane"),
        python("qp", canonical, "{qp}"),
        {"label": "untold", "command": MINE},
    ]
    dataset = {"builtin": "iris", "positive": "none", "samples": 20, "class_weight": "balanced"}
    settings = {"datasets": [dataset], "kernels": "linear", "tolerance": "default", "repeats": 1}
    rows = run_sweep(load_config(settings | {"solvers": solvers}), tmp_path).frame
    assert rows.status.tolist() == ["certified", "certified", "unsupported"]
    assert rows.primal.tolist() == [True, False, False]


def test_changing_a_program_or_what_it_runs_reruns_its_trials(tmp_path, tiny, monkeypatch):
    class Count(Progress):
        def begin(self, planned, reused):
            counts.append(reused)

    monkeypatch.chdir(tmp_path)
    inner, wrapper, counts = Path("inner.py"), Path("run.sh"), []
    shutil.copy(MINE[2], inner)
    wrapper.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$(dirname "$0")/inner.py" "$@"\n')
    wrapper.chmod(0o755)
    config = load_config(tiny({"command": ["./run.sh", *ARGUMENTS]}, tolerance="default"))
    for changed in (None, None, wrapper, inner):
        if changed:
            changed.write_text(changed.read_text() + "# rebuilt\n")
        assert run_sweep(config, "run", progress=Count()).frame.status[0] == "certified"
    assert counts == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"command": "./mine {train} {answer}"}, "write a list"),
        ({"command": ["./mine", {"train": None}]}, "in quotes"),
        ({"command": ["./mine", "{train}"]}, "for the file to write"),
        ({"command": ["./mine", "{trian}", "{answer}"]}, "Did you mean 'train'"),
        ({"command": MINE, "name": "smo"}, "does not go with command"),
        ({"command": MINE, "name": "mine"}, "Write label instead"),
        ("./smo", "A program goes in a config's solvers"),
        ({"command": ["./mine {train} {answer}"]}, "an entry of its own"),
        ({"command": ["./mine", "{trian}", "{answer}", "{c}"]}, "mean 'train'.*mean 'C'"),
        ({"command": [*MINE, "{gamma"]}, 'Write "{gamma}" in place of'),
        ({"command": [*MINE, "${C}"]}, 'Write "{C}" in place of'),
        ({"command": ["./mine", "{train}", ">", "{answer}"]}, "To redirect"),
        ({"name": "smo", "answer": "alpha"}, "goes with command"),
        ({"command": MINE, "answer": "model"}, "Unknown answer"),
    ],
)
def test_a_wrong_entry_gets_its_remedy(tiny, entry, message):
    with pytest.raises(InputError, match=message):
        load_config(tiny(entry))


def test_a_program_that_is_killed_leaves_no_files(tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hangs = python(
        "hang", "print(sys.argv[1], file=open('where', 'w'), flush=True); time.sleep(600)"
    )
    run_sweep(load_config(tiny(hangs, limits={"time": 3}, tolerance="default")), "run")
    train = Path(Path("where").read_text().strip())
    assert train.name == "train.svm" and not train.parent.exists()


def test_a_verbose_program_costs_neither_disk_nor_memory(tmp_path, tiny):
    code = (
        "[os.write(fd, b'iteration 1\\n' * 2**16) for fd in (1, 2) for _ in range(200)];"
        "assert os.fstat(1).st_size + os.fstat(2).st_size < 2**20;"
        "print('iterations: 7'); open(sys.argv[2], 'w').write('0 ' * 20)"
    )
    settings = tiny(python("verbose", code), limits={"memory": "60MB"}, tolerance="default")
    row = run_sweep(load_config(settings), tmp_path).frame.iloc[0]
    assert (row.status, row.iterations) == ("inaccurate", 7)


@pytest.mark.parametrize("after_writing", ["pass", "time.sleep(600)"])
def test_an_oversized_answer_stops_the_program(tmp_path, tiny, after_writing):
    code = (
        f"os.write(os.open(sys.argv[2], os.O_CREAT | os.O_WRONLY), b'0 ' * 2**20); {after_writing}"
    )
    settings = tiny(python("large", code), tolerance="default")
    row = run_sweep(load_config(settings), tmp_path).frame.iloc[0]
    assert row.status == "error" and "The answer file exceeds 1" in row.message


def test_a_program_that_spoils_its_input_gets_it_afresh(tmp_path, tiny):
    code = f"sys.argv[0] = {MINE[2]!r}; exec(open(sys.argv[0]).read()); train.write_text('')"
    config = load_config(tiny(python("spoils", code, *ARGUMENTS[2:]), tolerance="default"))
    assert run_sweep(config, tmp_path).frame[["status", "repeats"]].values.tolist() == [
        ["certified", 2]
    ]
