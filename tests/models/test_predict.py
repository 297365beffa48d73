import json
import subprocess
import sys
from io import BytesIO, StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app
from svmbench.errors import InputError
from svmbench.models import saved


@pytest.fixture
def predict(command, tmp_path):
    """The table that the command prints for a file's contents."""

    def predictions(model, content, *options):
        (tmp_path / "new").write_bytes(content.encode() if isinstance(content, str) else content)
        printed = command("predict", model, tmp_path / "new", *options).stdout
        return pd.read_csv(StringIO(printed), dtype={"customer_id": str, "id": str})

    return predictions


def written(write, **options):
    write(file := BytesIO(), index=False, **options)
    return file.getvalue()


def test_the_command_and_the_loaded_model_predict_what_solve_scored(trained, predict, agree):
    model = svmbench.load_model(trained.path)
    agree(model.predict(trained.raw), trained.predictions, 1e-10)
    agree(model.decision_function(trained.raw), trained.decisions, 1e-10)
    agree(predict(trained.path, trained.test.read_bytes()).prediction, trained.predictions, 1e-10)


def test_each_row_alone_gets_the_same_answer(churn, predict, agree):
    model, (header, *lines) = svmbench.load_model(churn.path), churn.test.read_text().splitlines()
    for at, line in enumerate(lines):
        expected = churn.decisions[at : at + 1]
        agree(model.decision_function(churn.raw[at : at + 1]), expected, 1e-10)
        agree(predict(churn.path, f"{header}\n{line}").decision, expected, 1e-10)
        agree(predict(churn.path, line).decision, expected, 1e-10)


@pytest.mark.parametrize("task", ["many classes", "epsilon_svr"])
@pytest.mark.parametrize("kind", ["table", "sparse"])
def test_bands_and_compiled_loops_change_nothing(every_model, kind, task, agree, monkeypatch):
    monkeypatch.setattr(saved, "_COMPILED_FROM", 0)
    monkeypatch.setattr(saved, "_MOST_BAND_ROWS", 11)
    trained = every_model[kind, task]
    model = svmbench.load_model(trained.path)
    agree(model.predict(trained.raw), trained.predictions, 1e-8)
    agree(model.decision_function(trained.raw), trained.decisions, 1e-8)


FORMS = {
    "no label": lambda rows: written(rows.drop(columns="churn").to_csv),
    "empty label": lambda rows: written(rows.assign(churn="?").to_csv),
    "reversed": lambda rows: written(rows[rows.columns[::-1]].to_csv),
    "one more column": lambda rows: written(rows.assign(note="call").to_csv),
    "stray separators": lambda rows: written(rows.to_csv, lineterminator="\n").replace(
        b"\n", b",\n"
    ),
    "capitals": lambda rows: written(
        rows.rename(columns=str.upper).assign(TOWN=rows.town.str.upper()).to_csv
    ),
    "no header": lambda rows: written(rows.drop(columns="churn").to_csv, header=False),
    "decimal commas": lambda rows: written(rows.to_csv, sep=";", decimal=","),
    "thousands": lambda rows: written(rows.assign(income=rows.income.map("{:,}".format)).to_csv),
    "utf-16": lambda rows: written(rows.to_csv, encoding="utf-16"),
    "excel": lambda rows: written(rows.to_excel),
    "parquet": lambda rows: written(rows.to_parquet),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_rows_gets_the_same_ids_and_answers(churn, form, predict, agree):
    rows = pd.read_csv(churn.test, dtype={"customer_id": str})
    table = predict(churn.path, FORMS[form](rows))
    assert [int(id) for id in table.iloc[:, 0]] == churn.raw.customer_id.tolist()
    assert table.columns[1:].tolist() == ["prediction", "decision"]
    agree(table.decision, churn.decisions, 1e-10)


def test_ids_stay_as_written_and_formulas_stay_text(train_on, predict):
    rows = "id,x,label\n" + "".join(f"{at + 7},{at / 2},{'=@'[at > 5]}A\n" for at in range(12))
    model = train_on(rows, rows).path
    table = predict(model, 'id,x\n007,0\n"=1+1",9\n12345678901234567890,0\n')
    assert table.id.tolist() == ["007", "'=1+1", "12345678901234567890"]
    assert table.prediction.tolist() == ["'=A", "'@A", "'=A"]
    assert predict(model, "id,x\n-5,0\n9007199254740993,0\n").id.tolist() == [
        "-5",
        "9007199254740993",
    ]
    frame = pd.DataFrame({"id": [2**53 + 1], "x": [0.5]})
    assert predict(model, written(frame.to_parquet)).id.tolist() == [str(2**53 + 1)]


def test_the_scores_are_scikit_learns(every_model, churn, command, tmp_path):
    def scores(trained, rows):
        printed = command("predict", trained.path, rows, "--out", tmp_path / "out.csv").stdout
        return {
            name: float(value)
            for name, value in (line.split(": ") for line in printed.splitlines())
        }

    spend = every_model["table", "epsilon_svr"]
    assert scores(spend, spend.test)["r2"] == pytest.approx(
        metrics.r2_score(spend.y, spend.predictions), 1e-5
    )
    partly = churn.raw.assign(churn=["", "perhaps", *churn.raw.churn[2:].str.upper()])
    partly.to_csv(tmp_path / "partly.csv", index=False)
    found = scores(churn, tmp_path / "partly.csv")
    assert found["accuracy"] == pytest.approx((churn.y == churn.predictions)[2:].mean(), 1e-5)
    assert found["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(churn.y[2:], churn.decisions[2:]), 1e-5
    )


def test_a_loaded_model_scores_as_scikit_learn_does(trained):
    model, weights = svmbench.load_model(trained.path), np.arange(len(trained.y)) % 3
    if model.formulation == "one_class":
        with pytest.raises(InputError, match="has no score"):
            model.score(trained.raw, trained.y)
        return
    metric = metrics.accuracy_score if model.classes_.size else metrics.r2_score
    for given in (None, weights):
        expected = metric(trained.y, trained.predictions, sample_weight=given)
        assert model.score(trained.raw, trained.y, given) == pytest.approx(expected)


def test_a_score_takes_labels_as_they_are_written(train_on):
    rows = "x,label\n" + "0.1,ash\n0.2,elm\n5.1,oak\n5.2,oak\n" * 3
    path = train_on(rows, rows, positive=["ash", "elm"]).path
    model, X = svmbench.load_model(path), pd.DataFrame({"x": [0.1, 0.2, 5.1, 5.2]})
    assert model.score(X, ["elm", "ASH", "oak", "oak"]) == 1
    assert model.score(X, ["oak", "ash", "oak", "yew"]) == 0.5
    with pytest.raises(InputError, match="knows none of the labels '0', '1'"):
        model.score(X, [1, 1, 0, 0])


def test_a_gap_that_training_never_had_gets_the_training_median(train_on, predict):
    rows = "a,b,label\n" + "".join(f"{at * at / 2},{at % 3 / 2},{at % 2}\n" for at in range(9))
    gap, median = predict(train_on(rows, rows).path, "a,b\n,0.5\n8,0.5\n").decision
    assert gap == median


def test_one_row_is_read_with_the_training_files_marks_and_encoding(train_on, predict, agree):
    lines = [f"{1 + at}.250;0,{at}5;{'Łódź' if at % 2 else 'Płock'};{at % 2}" for at in range(9)]
    training = "\n".join(["pay;rate;town;label", "1.000,5;0,5;Łódź;1", *lines])
    test = "pay;rate;town;label\n3.250;1;Łódź;1\n3.250,5;1,5;Łódź;1"
    trained = train_on(
        training.encode("cp1250"), test.encode("cp1250"), encoding="cp1250", scale="standard"
    )
    for encoding in ("cp1250", "utf-8"):
        table = predict(trained.path, "pay;rate;town\n3.250;1;Łódź".encode(encoding))
        agree(table.decision, trained.decisions[:1], 1e-10)


def test_a_row_of_totals_is_no_example_but_an_average_category_is(train_on, predict):
    rows = "id,fit,x,label\n" + "".join(
        f"{at},{['good', 'average'][at % 2]},{at / 2},{at % 2}\n" for at in range(12)
    )
    model = train_on(rows, rows).path
    assert predict(model, "id,fit,x\n1,good,2\n2,average,2").prediction.tolist() == [0, 1]
    with pytest.raises(InputError, match="'Total' marks a summary row"):
        predict(model, "id,fit,x\n1,good,2\nTotal,,7")
    assert predict(model, "id,fit,x\n1,good,2\n2,good,3\nTotal,,5").id.tolist() == ["1", "2"]


def test_labels_score_a_one_class_model_that_was_trained_without_any(train_on, command, tmp_path):
    rows = "x\n" + "".join(f"{at / 8}\n" for at in range(20))
    model = train_on(rows, rows, formulation="one_class", nu=0.1).path
    (tmp_path / "new").write_text("x,anomaly\n1,0\n1.25,0\n1.5,0\n50,1\n1,\n")
    assert "roc_auc: 1\n" in command("predict", model, tmp_path / "new").stderr
    for labelled, said in {
        "x,anomaly\n1,0\n40,1\n50,1\n": "took '0' as normal.\naccuracy: 1\n",
        "x,anomaly\n40,1\n50,1\n": "took '0' as normal.\naccuracy: 1\n",
        "x,label\n1,a\n1.5,a\n50,b\n": "took the commonest label, 'a', as normal.\naccuracy: 1\n",
        "x,label\n40,b\n50,b\n": "scored nothing, since 'b' could be normal or novel.\n",
    }.items():
        (tmp_path / "new").write_text(labelled)
        assert said in command("predict", model, tmp_path / "new").stderr


def test_labels_that_are_all_new_are_pointed_out(churn, command, tmp_path):
    churn.raw.assign(churn=churn.raw.churn.eq("yes").astype(int)).to_csv(tmp_path / "new")
    said = command("predict", churn.path, tmp_path / "new").stderr
    assert "scored nothing, since the model knows none of the labels '0', '1'" in said


def test_solve_saves_the_model_that_it_scored(churn, command, tmp_path):
    options = "--scale", "standard", "--solver", "cvxopt", "--json", "--save", tmp_path / "m"
    solved = command("solve", churn.test.with_name("train.csv"), "--test", churn.test, *options)
    printed = command("predict", tmp_path / "m", churn.test, "--out", tmp_path / "out.csv").stdout
    assert printed.startswith(f"accuracy: {json.loads(solved.stdout)['test_accuracy']:.6g}\n")


def test_a_lone_feature_needs_no_other_column(train_on, predict, agree):
    rows = "my load,label\n" + "".join(f"{at / 2},{int(at > 5)}\n" for at in range(12))
    trained = train_on(rows, rows)
    agree(predict(trained.path, "my load\n0\n0,5\n").decision, trained.decisions[:2], 1e-10)


@pytest.mark.parametrize("scale", ["none", "global", "standard"])
def test_svmlight_features_that_training_lacked_count_as_in_solve(train_on, scale, predict, agree):
    training, test = "1 1:2 2:1\n-1 1:4\n1 2:3\n-1 1:3 2:0.5\n", "1 1:2 5:1\n-1 2:1\n"
    expected = train_on(training, test, gamma="0.5", scale=scale).decisions
    model = train_on(training, training, gamma="0.5", scale=scale).path
    agree(predict(model, test).decision, expected, 1e-8)
    agree(predict(model, "1:2 5:1\n2:1\n").decision, expected, 1e-8)
    with pytest.raises(InputError, match="counts its indices from 0"):
        predict(model, "1 0:2 1:1\n")


def test_sparse_arff_attributes_are_matched_by_name(train_on, predict, agree):
    def arff(names, label):
        kinds = {"a": "numeric", "b": "numeric", "mood": "{sad,glad}"}
        rows = (
            {"a": at / 2, "b": at % 3, "mood": label or ["sad", "glad"][at % 2]} for at in range(8)
        )
        lines = (
            "{" + ",".join(f"{at} {row[n]}" for at, n in enumerate(names)) + "}" for row in rows
        )
        return "\n".join(
            ["@relation r", *(f"@attribute {n} {kinds[n]}" for n in names), "@data", *lines]
        )

    whole = arff(["a", "b", "mood"], None)
    trained = train_on(whole, whole)
    for new in (arff(["b", "a"], None), arff(["mood", "b", "a"], "?")):
        agree(predict(trained.path, new).decision, trained.decisions, 1e-10)
    with pytest.raises(InputError, match="no column named 'b'"):
        predict(trained.path, arff(["a", "mood"], None))


def test_a_model_of_arrays_reads_a_table_by_position(every_model, predict, agree):
    trained = every_model["poly", "many classes"]
    rows = pd.DataFrame(trained.raw, columns=[*"abc"])
    for table in (rows, rows.assign(label=trained.y)[["label", *"abc"]]):
        agree(predict(trained.path, written(table.to_csv)).prediction, trained.predictions, 0)
    with pytest.raises(InputError, match="2 columns, but the model takes 3"):
        predict(trained.path, written(rows[["a", "b"]].to_csv))


def test_an_ambiguous_spelling_is_named_and_can_be_settled(train_on, predict, agree):
    rows = "x,sex,label\n" + "".join(f"{at / 2},{'MF'[at % 2]},{at % 2}\n" for at in range(12))
    trained = train_on(rows, rows)
    with pytest.raises(InputError, match="'M', 'm', which may be one value"):
        predict(trained.path, "x,sex\n0,m")
    table = predict(trained.path, "x,sex\n0,m", "--spellings", "merge")
    agree(table.decision, trained.decisions[:1], 1e-10)


def test_many_rows_show_progress(every_model, command, tmp_path):
    trained = every_model["unscaled linear", "two classes"]
    np.savez(tmp_path / "many.npz", X=np.tile(trained.raw, (6000, 1)))
    done = command("predict", trained.path, tmp_path / "many.npz")
    assert "Predicted 65,536 of 150,000 rows" in done.stderr
    assert (
        pd.read_csv(StringIO(done.stdout)).prediction.tolist()
        == trained.predictions.tolist() * 6000
    )


def test_predictions_replace_no_input(churn, command):
    for out in (churn.path, churn.test):
        with pytest.raises(InputError, match="is an input"):
            command("predict", churn.path, churn.test, "--out", out)


def test_a_missing_column_exits_2_and_is_named(churn, tmp_path):
    churn.raw.drop(columns=["town", "income"]).to_csv(tmp_path / "new.csv", index=False)
    words = [sys.executable, "-m", "svmbench", "predict", churn.path, tmp_path / "new.csv"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no column named 'income', 'town'" in done.stderr


def test_a_few_rows_need_no_solver_and_no_compiler(churn):
    absent = ("numba", "sklearn", "cvxopt", "quadprog", "osqp", "cvxpy")
    code = (
        f"import sys; sys.modules |= dict.fromkeys({absent}); from svmbench.cli import main; main()"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "predict", churn.path, churn.test]
    )
    assert pd.read_csv(BytesIO(printed)).prediction.tolist() == churn.predictions.tolist()


PLANS = "id,x,town,label\n" + "".join(f"{at},{at % 2}.50,Oslo,{at % 2}\n" for at in range(12))


def test_kept_columns_are_copied_as_written(train_on, predict):
    table = predict(train_on(PLANS, PLANS).path, PLANS, "--keep", "town", "--keep", "ID")
    assert list(table) == ["id", "town", "prediction", "decision"]
    assert set(table.town) == {"Oslo"}


def test_piped_rows_are_scored_against_a_label_of_another_name(train_on):
    arguments = ["predict", str(train_on(PLANS, PLANS).path), "-", "--label", "truth", "--keep=x"]
    result = CliRunner().invoke(app, arguments, input="x,town,truth\n0.50,Oslo,0\n1.50,Oslo,0\n")
    assert [line[:6] for line in result.stdout.splitlines()] == ["x,pred", "0.50,0", "1.50,1"]
    assert "\naccuracy: 0.5\n" in result.stderr


def test_csv_is_not_written_under_the_name_of_another_format(churn, command, tmp_path):
    with pytest.raises(InputError, match="writes CSV"):
        command("predict", churn.path, "new.csv", "--out", tmp_path / "predictions.xlsx")


def test_gaps_in_sparse_arff_are_filled_with_the_training_medians(train_on, predict):
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {no,yes}\n@data\n"
    rows = header + "{0 1}\n{0 5,1 3,2 yes}\n{}\n{0 4,2 yes}\n"
    table = predict(train_on(rows, rows).path, header + "{0 ?,1 ?,2 ?}\n{0 2.5,2 ?}\n")
    assert table.decision[0] == table.decision[1]
