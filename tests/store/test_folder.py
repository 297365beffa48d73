"""The run's folder: its format, its lock, and other people's files."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench import InputError, load_results
from svmbench.store import Row, RunInfo, columns, load_alpha, open_run, write_csv
from svmbench.store.agreement import agreement_columns
from svmbench.store.records import Record, read_records
from svmbench.store.writing import hold_folder

PINNED = Path(__file__).with_name("format_1")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PINNED, tmp_path / "run")


@pytest.mark.parametrize("name", ["frame", "steps", "timings"])
def test_a_run_of_the_first_release_opens_as_that_release_read_it(name):
    first = json.loads((PINNED / "as_first_read.json").read_text())
    types = first[name]["columns"]
    expected = pd.DataFrame(first[name]["rows"], columns=list(types)).astype(types)
    run = open_run(PINNED)
    pd.testing.assert_frame_equal(getattr(run, name)[list(types)], expected, check_exact=True)
    assert load_alpha(PINNED, run.frame.trial[0]).tolist() == first["alpha"]


def test_a_run_of_the_first_release_is_two_class_c_svc():
    run, saved = open_run(PINNED), json.loads((PINNED / "run.json").read_text())["info"]
    assert set(zip(run.frame.formulation, run.frame.n_classes, strict=True)) == {("c_svc", 2)}
    for dataset in saved["config"]["datasets"]:
        dataset["formulations"] = [{"name": "c_svc", "C": C} for C in dataset.pop("C")]
        dataset["source"]["task"] = "classification"
    assert vars(run.info) == saved | {"classes": {}, "weighted": [], "written": {}}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 4}, "newer svmbench"), ({"info": {"name": 3}}, "sets it aside")],
)
def test_an_unreadable_folder_is_neither_read_nor_written(copy, change, message):
    manifest = copy / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_results(copy)
    with pytest.raises(InputError, match=message), hold_folder(copy):
        pass


def test_a_missing_run_says_so(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        load_results(tmp_path / "absent")


def test_fresh_sets_results_aside_and_leaves_other_files(copy):
    (copy / "notes.txt").write_text("mine")
    with hold_folder(copy, fresh=True):
        assert not list(read_records(copy))
    (aside,) = copy.glob("previous-*")
    pd.testing.assert_frame_equal(load_results(aside), load_results(PINNED))
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_users_own_report_is_not_overwritten(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"), hold_folder(tmp_path):
        pass
    assert not (tmp_path / ".gitignore").exists()


def test_git_does_not_see_a_run(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    with hold_folder(tmp_path / "anywhere") as writer:
        writer.begin(RunInfo("x"), [], [])
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_a_run_with_no_rows_yet_has_every_column(tmp_path):
    with hold_folder(tmp_path) as writer:
        writer.begin(RunInfo("x", planned=1), ["trial"], [])
    assert list(load_results(tmp_path)) == list(columns.TRIALS)


def test_text_comes_back_as_it_was(tmp_path):
    row = {"trial": "t", "status": "error", "solver": "NA", "message": "=1+1\r\n\x1b[31m'"}
    with hold_folder(tmp_path) as writer:
        writer.begin(RunInfo("x"), ["t"], [])
        writer.save(Record("p", "k", "e", Row(**row)))
    assert load_results(tmp_path).loc[0, list(row)].to_dict() == row


def test_secrets_that_were_saved_as_they_were_do_not_come_back(tmp_path):
    row = {"trial": "t", "status": "error", "solver_name": "/srv/ann/p.py:solve"}
    row |= {"solver_options": '{"token": "hunter2"}', "message": "hunter2 was refused"}
    with hold_folder(tmp_path) as writer:
        writer.begin(RunInfo("x", config={"options": {"token": "hunter2"}}), ["t"], [])
        writer.save(Record("p", "k", "e", Row(**row)))
    run = open_run(tmp_path)
    shown = ["…/p.py:solve", '{"token": "***"}', "*** was refused"]
    assert run.frame.loc[0, ["solver_name", "solver_options", "message"]].tolist() == shown
    assert run.info.config == {"options": {"token": "***"}}


@given(texts=st.lists(st.text("=+-@ \t\r\n,\"'a1", min_size=1), min_size=1, max_size=4))
def test_no_cell_of_a_csv_is_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_csv(pd.DataFrame({"=text": texts, "number": -1.5}), path)
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=text", "number"]
    for (cell, number), text in zip(rows, texts, strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(tuple("=+-@"))
        assert number == "-1.5"


def test_agreement_counts_only_real_conflicts():
    # Bits from the left: 0xC0 is rows 0 and 1. Row 1 is on the margin, so it may go either way.
    reference = {
        "error": 0,
        "support": "wA==",
        "inside": "gA==",
        "beyond": "MA==",
        "positive": "wA==",
    }
    answer = {"support": "oA==", "positive": "gA==", "predictions": 4}  # rows 0 and 2
    expected = {"sv_jaccard": 1 / 3, "sv_conflicts": 1, "prediction_agreement": 0.75}
    assert agreement_columns(answer, reference) == expected
    assert agreement_columns(answer, reference | {"error": 0.1}) == {}
