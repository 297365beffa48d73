"""The syntax of ARFF, as Weka's own reader takes it."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from svmbench.cli import app
from svmbench.datasets.formats.arff_syntax import parse_arff

HEADER = """@relation 'heights % of trees' % a comment
@attribute height REAL [0, 99] % metres
@attribute\t"soil type"{clay 'wet, 50% sand',peat} {3}
@attribute felled {no yes}
@data % four rows
"""
X = [[1.5, 1, 0, 0], [0, 0, 0, 1], [1.5, 0, 1, 0], [4, 1, 0, 0]]
ROWS = {
    "commas": "1.5,clay,no\n0,'wet, 50% sand',yes\n?,peat,no\n4,clay,yes",
    "comments": "1.5,clay,no % it's {2}\n0,'wet, 50\\% sand',yes%\n % so\n?,peat,no\n4,clay,yes",
    "tabs and spaces": '1.5\tclay\tno\n0  "wet, 50% sand" yes\n\t?,\tpeat,no,\n4 clay yes',
    "an empty value": "1.5,clay,no\n0,'wet, 50% sand',yes\n,peat,no\n4,clay,yes",
    "sparse": "{0 1.5}\n{1 'wet, 50% sand',2 yes} % so\n{ 0 ? , 1 peat }\n{0\t4,2 yes}",
    "both kinds": "{0 1.5}\n0,'wet, 50% sand',yes\n{0 ?,1 peat}\n4,clay,yes",
}
NUMBERS = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {no,yes}\n@data\n"


@pytest.mark.parametrize("kind", ROWS)
def test_every_way_to_write_the_rows(read, kind):
    split = read(HEADER + ROWS[kind]).split()
    assert (split.X.tolist(), split.y.tolist(), split.weights) == (X, [-1, 1, -1, 1], None)


@pytest.mark.parametrize(
    "rows",
    [
        "1,0,no,{2}\n2,0,yes\n3,0,no {0.5} % half\n4,0,yes,{ 7 }",
        "{0 1},{2}\n{0 2,2 yes}\n{0 3} {0.5}\n{0 4,2 yes}, {7}",
    ],
)
def test_weights_follow_their_rows(read, rows):
    dataset = read(NUMBERS + rows)
    assert dataset.split().weights.tolist() == [2, 1, 0.5, 7]
    sample = dataset.split(2)
    assert sample.weights.tolist() == [[2, 1, 0.5, 7][row] for row in sample.rows]
    assert "Weighted" in dataset.description


def test_a_gap_in_sparse_test_rows_is_filled_from_the_training_rows(read):
    split = read(NUMBERS + "{0 1}\n{0 5,2 yes}\n{1 2}", test=NUMBERS + "{0 ?,2 yes}").split()
    assert split.X_test.tolist() == [[1, 0]]


def test_a_string_in_sparse_rows_is_text(read):
    header = NUMBERS.replace("b real", "town string")
    split = read(header + "{0 1,1 Oslo}\n{1 Rome,2 yes}\n{0 2}\n{1 Oslo}").split()
    assert split.feature_names == ("a", "town=(missing)", "town=Oslo", "town=Rome")
    assert split.X.tolist() == [[1, 0, 1, 0], [0, 0, 0, 1], [2, 1, 0, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2", "number 2, but the attributes 3"),
        ("1,2,no,4", "number 4, but the attributes 3"),
        ("1,two,no", "'two' is not a number"),
        ("1,2,No", "'No' is not among"),
        ("1,2,'no", "never closed"),
        ("1,2,no,{-1}", "weight -1"),
        ("1,2,no,{heavy}", "'heavy' is not a number"),
        ("{0 1,2 ye", "cut short"),
        ("{1 1,1 2}", "must rise"),
        ("{3 1}", "from 0 to 2"),
    ],
)
def test_a_faulty_row_is_named(refusal, row, cause):
    message = refusal(f"{NUMBERS}0,0,yes\n{row}\n")
    assert "line 7" in message and cause in message


def test_what_is_not_supported_is_named(refusal):
    assert "'relational'" in refusal(NUMBERS.replace("b real", "b relational"))
    assert "several labels" in refusal(NUMBERS.replace(" r\n", " 'moods: -C 2'\n") + "1,2,no")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("a ,%'\"\\{}?é", min_size=1), min_size=1, unique=True))
def test_any_quoted_value_is_read_back(values):
    written = ["'" + re.sub(r"""([\\'"%])""", r"\\\1", value) + "'" for value in values]
    text = f"@relation r\n@attribute v {{{','.join(written)}}}\n@data\n" + "\n".join(written)
    relation = parse_arff(text.encode(), "data")
    assert relation.attributes[0].values == values
    assert relation.cells.ravel().tolist() == list(range(len(values)))


def test_a_weight_of_two_is_the_row_written_twice(tmp_path):
    def objective(first_rows):
        (path := tmp_path / "data.arff").write_text(
            NUMBERS + first_rows + "1,0,yes\n0,2,no\n2,1,yes"
        )
        result = CliRunner().invoke(app, ["solve", str(path), "--json"], catch_exceptions=False)
        return json.loads(result.stdout)["objective"]

    assert objective("1,1,no,{2}\n") == pytest.approx(objective("1,1,no\n" * 2), rel=1e-5)
    assert objective("1,1,no,{2}\n") != pytest.approx(objective("1,1,no\n"), rel=1e-3)
