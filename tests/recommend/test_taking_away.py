"""The printed code and the saved model, on a user's raw files."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app
from svmbench.errors import InputError
from tests.messy_tables import PROBLEMS, write_customers

RACE = "--solver osqp --threads 1 --budget 200"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return json.loads(CliRunner().invoke(app, f"{line} --json", catch_exceptions=False).stdout)


def printed_scores(output):
    lines = re.findall(r"(train|test)\w* (\w+) (\S+)", output)
    return {f"{part}_{name.lower()}": float(value) for part, name, value in lines}


def run_as_script(code, capsys):
    exec(code, names := {"__name__": "__main__"})
    return names["model"], printed_scores(capsys.readouterr().out)


@pytest.mark.parametrize("kind", PROBLEMS)
def test_the_code_reproduces_the_scores_and_the_saved_model(kind, capsys):
    label, options = PROBLEMS[kind]
    test = write_customers(label, ";")
    problem = f"train.csv --test test.csv --label {label} --scale standard {options}"
    answer, solved = command(f"recommend {problem} {RACE} --save m"), command(f"solve {problem}")
    model, scores = run_as_script(answer["code"], capsys)
    assert len(scores) == 2
    if kind == "one_class":  # its training rows on the boundary fall either side
        del scores["train_accuracy"]
    for name, value in scores.items():
        assert [answer["scores"][name], solved[name]] == pytest.approx([value] * 2, abs=1e-3)
        assert f"# {answer['scores'][name]:.4f}" in answer["code"]
    values = getattr(model, "decision_function", model.predict)(test)
    assert values == pytest.approx(svmbench.load_model("m").decision_function(test), abs=0.05)


def test_the_text_s_code_runs_in_a_process_of_its_own_and_takes_a_plain_frame(
    tmp_path, monkeypatch
):
    test = write_customers("Exited")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    line = f"recommend {tmp_path}/train.csv --test ../test.csv --drop Town --scale minmax {RACE}"
    text = CliRunner().invoke(app, line).stdout
    Path("fit.py").write_text(code := text[text.index("import svmbench") :], encoding="utf-8")
    done = subprocess.run([sys.executable, "fit.py"], capture_output=True, text=True, check=True)
    scores = printed_scores(done.stdout)
    assert [f"{value:.4f}" for value in scores.values()] == re.findall(r"# (0\.\d+)", code)
    exec(code, names := {})
    table = pd.read_csv(tmp_path / "train.csv")
    model = names["model"].fit(table.drop(columns="Exited"), table["Exited"])
    assert model.score(test, test["Exited"]) == scores["test_accuracy"]
    assert list(model[0].get_feature_names_out()) == ["Age", "Balance"]


def test_a_race_on_a_sample_still_saves_a_model_of_all_the_rows():
    test = write_customers("Exited")
    assert command(f"recommend train.csv --scale standard {RACE} --samples 40")["scores"] == {}
    command(f"recommend train.csv --scale standard {RACE} --samples 40 --save raced")
    command("solve train.csv --scale standard --save solved")
    raced, solved = (
        svmbench.load_model(name).decision_function(test) for name in ("raced", "solved")
    )
    assert raced == pytest.approx(solved, abs=5e-3)


def test_a_run_s_code_and_model_have_its_held_out_score(capsys):
    write_customers("Tier")
    data = {"path": "train.csv", "label": "Tier", "scale": "standard", "samples": 90}
    config = {"datasets": [data], "seed": 3, "C": [0.01, 5], "solvers": ["osqp"], "repeats": 1}
    best = svmbench.run(config, out="run")["test_accuracy"].max()
    model, scores = run_as_script(command("recommend run --save m")["code"], capsys)
    assert scores["test_accuracy"] == best
    table = pd.read_csv("train.csv")
    assert list(svmbench.load_model("m").predict(table)) == list(model.predict(table))
    table.assign(Tier=np.roll(table["Tier"], 1)).to_csv("train.csv", index=False)
    with pytest.raises(InputError, match="the data has changed"):
        command("recommend run --save m")
    Path("train.csv").unlink()
    with pytest.raises(InputError, match="needs the run's data"):
        command("recommend run --save m")


def test_with_no_pick_nothing_is_saved():
    result = CliRunner().invoke(app, "recommend moons --solver newton --save m")
    assert result.exit_code == 1 and not Path("m").exists()


@pytest.mark.parametrize(
    ("solver", "label", "options"),
    [
        ("liblinear", "Tier", "--class-weight gold=2 --tolerance 1e-4"),
        ("sgd", "Spend", "--formulation epsilon_svr --tolerance 0.01"),
    ],
)
def test_a_primal_winner_s_code_gives_the_hyperplane_that_was_proved(
    solver, label, options, capsys
):
    test = write_customers(label)
    problem = (
        f"train.csv --test test.csv --label {label} --scale standard --kernel linear {options}"
    )
    answer = command(f"recommend {problem} --solver {solver} --threads 1 --budget 200 --save m")
    model, scores = run_as_script(answer["code"], capsys)
    assert scores and scores == pytest.approx({name: answer["scores"][name] for name in scores})
    values = getattr(model, "decision_function", model.predict)(test)
    assert values == pytest.approx(svmbench.load_model("m").decision_function(test))


def test_a_run_s_primal_winner(capsys):
    config = {"datasets": ["blobs"], "kernels": ["linear"], "solvers": ["liblinear"], "repeats": 1}
    frame = svmbench.run(config | {"tolerance": 1e-3}, out="run")
    model, scores = run_as_script(command("recommend run --save m")["code"], capsys)
    assert scores["test_accuracy"] == frame["test_accuracy"].item()
    assert model.coef_ == pytest.approx(svmbench.load_model("m").model.w)


def test_a_config_s_own_program_has_no_code_but_its_model_is_saved():
    program = Path(svmbench.__file__).parent.parent / "examples/program/coordinate_pairs.py"
    arguments = ["{train}", "{answer}", "{C}", "{gamma}", "{tolerance}"]
    mine = {
        "label": "mine",
        "command": [sys.executable, str(program), *arguments],
        "answer": "alpha",
    }
    config = {"datasets": [{"builtin": "moons", "samples": 30}], "solvers": [mine], "repeats": 1}
    bias = svmbench.run(config, out="run")["bias"].item()
    answer = command("recommend run --save m")
    assert (answer["solver"], answer["code"]) == ("mine", None)
    assert svmbench.load_model("m").model.bias == pytest.approx(bias, abs=1e-4)


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize("source", ["data", "run"])
def test_the_code_and_the_model_have_the_file_s_row_weights(source, scale, capsys):
    X = np.random.default_rng(0).normal(size=(40, 1)).round(3)
    y, weights = np.arange(40) % 2, np.where(np.arange(40) % 4 == 1, 9, 1)
    rows = (f"{x},{label},{{{w}}}\n" for x, label, w in zip(X[:, 0], y, weights, strict=True))
    header = "@relation r\n@attribute x real\n@attribute class {0,1}\n@data\n"
    Path("rows.arff").write_text(header + "".join(rows))
    given = f"rows.arff --scale {scale} --gamma 1 {RACE}"
    if source == "run":
        data = {"path": "rows.arff", "scale": scale, "test_fraction": 0}
        config = {"datasets": data, "kernels": {"name": "rbf", "gamma": 1}, "solvers": "osqp"}
        svmbench.run(config | {"repeats": 1}, out=(given := "run"))
    model, _ = run_as_script(command(f"recommend {given} --save m")["code"], capsys)
    scaled = X if scale == "none" else (X - X.mean()) / X.std()
    expected = SVC(gamma=1, tol=1e-8).fit(scaled, y, weights).decision_function(scaled)
    table = pd.DataFrame(X, columns=["x"])
    for fitted in (model, svmbench.load_model("m")):
        assert fitted.decision_function(table) == pytest.approx(expected, abs=0.01)


def test_a_run_s_row_weights_do_not_depend_on_its_wording():
    data = {"builtin": "moons", "name": "weighted the training rows", "samples": 20}
    svmbench.run({"datasets": data, "solvers": "osqp", "repeats": 1}, out="run")
    assert "sample_weight" not in command("recommend run")["code"]
