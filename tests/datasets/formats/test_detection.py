import zipfile
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

from svmbench.datasets import Source, load
from svmbench.errors import InputError

FRAME = pd.DataFrame(
    {
        "size": [1.5, None, 3, 4],
        "town": ["a b", "c", None, "c"],
        "class": ["no", "yes", "no", "yes"],
    }
)
X = [[1.5, 0, 1, 0], [3, 0, 0, 1], [3, 1, 0, 0], [4, 0, 0, 1]]
Y = [-1, 1, -1, 1]
ARFF = """% Saved by Weka
@RELATION towns
@attribute size integer
@attribute\t'the town' {'a b',c}
@attribute sick {no,yes}

@data
1.5,'a b',no
% a comment
?,c,yes
3, ?, no
4,c,yes
"""


def saved(write, *arguments, **settings):
    file = BytesIO()
    write(file, *arguments, **settings)
    return file.getvalue()


def workbook(file, last_size=4):
    book = openpyxl.Workbook()
    book.active.append(["Please cite us"])
    sheet = book.create_sheet("Towns")
    rows = [(1.5, "a b", "no"), ("?", "c", "yes"), (), (3, None, "no"), (last_size, "c", "yes")]
    for row in [("Survey",), (), tuple(FRAME), *rows]:
        sheet.append((None, *row))
    book.save(file)


def archive(file, names=("towns.csv",)):
    with zipfile.ZipFile(file, "w") as opened:
        for name in names:
            opened.writestr(name, FRAME.to_csv())


FILES = {
    "xlsx": saved(workbook),
    "parquet": saved(FRAME.to_parquet),
    "parquet with an index": saved(FRAME.set_axis([7, 2, 9, 4]).to_parquet),
    "zip": saved(archive),
    "npz": saved(np.savez_compressed, X=X, y=FRAME["class"].tolist()),
    "arff": ARFF.encode(),
}


@pytest.mark.parametrize("format", FILES)
def test_a_format_is_known_by_its_contents(read, format):
    split = read(FILES[format], "data").split()
    assert (split.X.tolist(), split.y.tolist()) == (X, Y)


@pytest.mark.parametrize("format", FILES)
def test_a_truncated_file(refusal, format):
    message = refusal(FILES[format][:-5], "data")
    assert "truncated" in message or "line 12" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(workbook, "#DIV/0!"), "row 8, column 'size': '#DIV/0!'"),
        (ARFF.replace("4,c", "4,d"), "line 12"),
        (ARFF.replace("4,c", "inf,c"), "line 12, column 'size'"),
        (ARFF.replace("{no,yes}", "{no,yes"), "header"),
        (ARFF.partition("@data")[0], "no @data"),
        (saved(archive, ("a.csv", "b.csv")), "'a.csv', 'b.csv'"),
        (saved(np.savez, a=X, b=Y), "named X and y"),
        (saved(np.savez, X=np.array(X, dtype=object), y=Y), "pickled"),
        (saved(np.savez, X=X, y=Y[1:]), "one label for each of 4 rows"),
        (saved(np.savez, X=[[1], [np.inf]], y=[0, 1]), "row 2, column 1"),
        (saved(np.savez, X=[[1], [2]], y=[0, np.nan]), "row 2: the label"),
        (saved(np.save, X), "single NumPy array"),
        (saved(pd.DataFrame({"v": [[1], [2]], "y": [0, 1]}).to_parquet), "column 'v' holds list"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "file",
)
def test_a_fault_is_named(refusal, content, cause):
    assert cause in refusal(content, "data")


def test_declared_categories_are_not_numbers(read):
    content = "@relation r\n@attribute g {1,2}\n@attribute c {a,b}\n@data\n1,a\n2,b\n"
    assert read(content, "data").split().feature_names == ("g=1", "g=2")


def arff(attributes, rows):
    return "\n".join(["@relation r", *(f"@attribute {a}" for a in attributes), "@data", *rows])


def test_declared_values_are_exact(read):
    content = arff(["g {Low,LOW,NA}", "c {yes,Yes}"], ["Low,yes", "LOW,Yes", "NA,yes", "?,Yes"])
    loaded = read(content, "data")
    assert loaded.split().feature_names == ("g=(missing)", "g=LOW", "g=Low", "g=NA")
    assert loaded.classes == ("Yes", "yes")
    frame = pd.DataFrame({"g": ["Low", "LOW"], "y": ["yes", "Yes"]}).astype("category")
    for given in ({"X": frame}, {"X": frame[["g"]], "y": frame.y}, {"X": np.eye(2), "y": frame.y}):
        assert load(Source("data", **given)).split().X.shape == (2, 2)


def test_the_label_of_arff_is_its_last_attribute(read, refusal):
    content = arff(["class {a,b}", "x real", "left {no,yes}"], ["a,1,no", "b,2,no", "a,3,yes"])
    assert read(content, "data").classes == ("no", "yes")
    assert read(content, "data", label="class").classes == ("a", "b")
    words = arff(["class {a,b}", "cat real", "dog real"], ["{1 1}", "{0 b, 2 1}"])
    assert "--label" in refusal(words, "data")
    assert read(words, "data", label="class").split().X.toarray().tolist() == [[1, 0], [0, 1]]


def test_sparse_arff_stays_sparse(read):
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {no,yes}\n@data\n"
    split = read(header + "{0 2}\n{1 3, 2 yes}\n{}\n", "data").split()
    assert (split.X.toarray().tolist(), split.y.tolist()) == ([[2, 0], [0, 3], [0, 0]], [-1, 1, -1])


def test_npz_with_a_test_part(read):
    split = read(saved(np.savez, x_train=X, y_train=Y, x_test=X[:1], y_test=[1]), "data").split()
    assert split.X_test.tolist() == X[:1]


def test_sparse_npz(read):
    arrays = np.load(BytesIO(saved(sparse.save_npz, sparse.csr_matrix(X))))
    assert read(saved(np.savez, y=Y, **arrays), "data").split().X.toarray().tolist() == X


@pytest.mark.parametrize(
    "settings",
    [
        {"X": FRAME},
        {"X": FRAME, "y": FRAME["class"]},
        {"X": FRAME[["size", "town"]], "y": FRAME["class"]},
        {"X": FRAME[["size", "town"]].astype({"town": "category"}), "y": [False, True] * 2},
        {"X": FRAME[["size", "town"]].assign(size=[1.5, "?", 3, 4]), "y": Y},
        {"X": FRAME.convert_dtypes()},
        {"X": pd.DataFrame(X), "y": Y},
        {"X": X, "y": pd.Series(Y)},
    ],
)
def test_data_from_python(settings):
    split = load(Source("data", test_fraction=0, **settings), 0).split()
    assert (split.X.tolist(), split.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"X": X}, "they go in y"),
        ({"X": [["a"], ["b"]], "y": [0, 1]}, "table of numbers"),
        ({"X": [[1, 2], [3]], "y": [0, 1]}, "table of numbers"),
        ({"X": FRAME, "y": ["a", None, "b", "a"]}, "row 2: the label"),
        ({"X": FRAME[:0]}, "no rows"),
        ({"X": sparse.csr_matrix([[np.nan], [1]]), "y": [0, 1]}, "non-finite"),
    ],
)
def test_bad_data_from_python(settings, cause):
    with pytest.raises(InputError, match=cause):
        load(Source("data", **settings), 0)


def test_a_hidden_sheet_is_not_read(read):
    book = openpyxl.Workbook()
    hidden = book.create_sheet("Old")
    hidden.sheet_state = "hidden"
    for at in range(4):
        hidden.append([9.5, 9.5, at % 2])
        book.active.append([at + 0.5, at % 2])
    assert read(saved(book.save), "data").split().X.tolist() == [[0.5], [1.5], [2.5], [3.5]]


def test_a_workbooks_own_numbers_never_hold_thousands(read):
    book = openpyxl.Workbook()
    for row in [("a", "typed", "y"), (1.234, "2,5", 0), (5.678, "3,25", 1)]:
        book.active.append(row)
    assert read(saved(book.save), "data").split().X.tolist() == [[1.234, 2.5], [5.678, 3.25]]


def test_an_archive_as_macos_makes_it(read):
    content = saved(archive, ("towns.csv", "__MACOSX/._towns.csv"))
    assert read(content, "data").split().X.tolist() == X


def test_sparse_rows_never_turn_categories_into_numbers(read):
    content = arff(["colour {red,green,blue}", "c {no,yes}"], ["{0 blue}", "{0 green, 1 yes}"])
    assert read(content, "data").split().feature_names == ("colour=blue", "colour=green")
