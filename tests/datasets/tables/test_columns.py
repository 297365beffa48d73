import numpy as np
import pytest
from scipy import sparse

ROWS = range(12)
MEASURED = [at * 1.5 + 0.25 for at in ROWS]
ALTERNATING = [at % 2 for at in ROWS]
HALVES = ["u"] * 6 + ["v"] * 6
GRADES = [3 + at % 3 for at in ROWS]


def table(columns):
    rows = [columns.keys(), *zip(*columns.values(), strict=True)]
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        *(
            (name, ROWS, False)
            for name in ("", "ID", "PassengerId", "user_id", "Unnamed: 0", "No.")
        ),
        *((name, ROWS, True) for name in ("age", "acid", "paid", "width", "glycemic index")),
        ("id", GRADES, True),
        ("NO", MEASURED, True),
        ("name", [f"person {at}" for at in ROWS], False),
        ("joined", [f"2024-01-{at % 3 + 1:02}" for at in ROWS], False),
    ],
)
def test_identifiers_and_dates_are_left_out_and_reported(read, name, values, kept):
    loaded = read(table({name: values, "x": MEASURED, "y": ALTERNATING}))
    assert loaded.split().X.shape[1] == 1 + kept
    assert ("Dropped" in loaded.description) != kept


@pytest.mark.parametrize(
    ("columns", "positive", "label"),
    [
        ({"Target": ALTERNATING, "x": MEASURED, "sex": HALVES}, (), "Target"),
        ({"x": MEASURED, "y": MEASURED, "side": HALVES}, (), "side"),
        ({"x": MEASURED, "sick": HALVES, "z": MEASURED}, (), "sick"),
        ({"grade": GRADES, "x": MEASURED, "sick": HALVES}, (), "sick"),
        ({"x": MEASURED, "sex": HALVES, "quality": GRADES}, ("4", "5"), "quality"),
    ],
)
def test_a_plain_label_is_found(read, columns, positive, label):
    assert f"label '{label}'" in read(table(columns), positive=positive).description


@pytest.mark.parametrize("last", [ALTERNATING, GRADES])
def test_a_doubtful_label_lists_the_candidates(refusal, last):
    message = refusal(table({"x": MEASURED, "sex": HALVES, "left": last}))
    assert all(part in message for part in ("--label", "'sex' (2 values", "'left'"))


def test_an_empty_label_column_is_not_replaced_by_a_feature(refusal):
    assert "missing" in refusal(table({"x": MEASURED, "sex": HALVES, "label": [""] * 12}))


@pytest.mark.parametrize("labels", [("9", "10"), ("-", "+"), ("no", "yes"), ("False", "True")])
def test_the_larger_label_is_positive(read, labels):
    assert read(table({"x": MEASURED, "y": labels * 6})).classes == labels


def test_label_and_drop_by_name_or_number(read, refusal):
    content = table({"a": MEASURED, "Is Left": ALTERNATING, "c": HALVES, "d": GRADES})
    assert read(content, label=" is  LEFT", drop=("C", "4")).split().feature_names == ("a",)
    assert "Did you mean 'Is Left'" in refusal(content, label="isleft")
    assert "both the label and dropped" in refusal(content, label="c", drop=("c",))
    assert "several columns" in refusal(content.replace("c,d", "c,c"), label="c")


def test_a_frequent_word_among_few_levels_is_a_category(read):
    split = read(table({"doors": ["2", "4", "5more"] * 8, "y": ALTERNATING * 2})).split()
    assert split.feature_names == ("doors=2", "doors=4", "doors=5more")


def test_the_test_file_is_matched_by_name_and_filled_from_training(read):
    train = "a,colour,y\n1,red,no\n2,red,yes\n9,blue,no\n"
    loaded = read(train, test="Y;other;COLOUR ;A\nYES;0;green;?\nno.;0;;100\nno;0;Blue;0,5\n")
    split = loaded.split()
    assert split.X_test.tolist() == [[2, 0, 0], [100, 0, 0], [0.5, 1, 0]]
    assert split.y_test.tolist() == [1, -1, -1]
    for fact in (
        "3 rows and 3 test rows",
        "ignored 'other'",
        "encoded 'colour'",
        "filled 1 missing",
    ):
        assert fact in loaded.description


def test_a_test_file_with_no_header_is_matched_by_position(read):
    assert read("a,b,y\n1,2,0\n3,4,1\n", test="5,6,1\n").split().X_test.tolist() == [[5, 6]]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("a,y\n1,0\n", "no column named 'b'"),
        ("1,0\n", "2 columns"),
        ("a,b,y\n1,2,7\n", "label '7'"),
        ("1 1:2\n", "same format"),
    ],
)
def test_a_test_file_that_does_not_fit(refusal, test, cause):
    assert cause in refusal("a,b,y\n1,2,0\n3,4,1\n", test=test)


def test_many_categories_are_sparse(read):
    content = table({"town": [f"t{at // 2}" for at in range(600)], "y": [0, 1] * 300})
    X = read(content).split().X
    assert sparse.issparse(X)
    assert sparse.issparse(read(content, scale="standard").split().X)
    np.testing.assert_array_equal(X.sum(axis=0), np.full((1, 300), 2))


def test_control_characters_never_reach_the_description(read, refusal):
    assert "\x1b" not in refusal("a,y\n1,2,3\n", "\x1b[1m.csv")
    assert "\x1b" not in read("\x1b[1ma,y\nu,\x1b[31mno\nv,yes\nu,yes\n").description


def test_the_training_file_settles_a_test_files_doubtful_decimal_mark(read):
    train = "a\tb\ty\n1.200,5\t1\t0\n2,25\t2\t1\n"
    assert read(train, test="a\tb\ty\n1,234\t3\t0\n").split().X_test.tolist() == [[1.234, 3]]


def test_a_long_table_keeps_every_row_in_its_place(read):
    values = np.arange(10_000) + 0.5
    X = read(table({"x": values, "y": [0, 1] * 5000})).split().X
    np.testing.assert_array_equal(X[:, 0], values)


def with_column(name, cells):
    rows = (f"{cell},{at / 8},{'ab'[at % 2]}\n" for at, cell in enumerate(cells))
    return (name and f"{name},x,label\n") + "".join(rows)


@pytest.mark.parametrize("name", ["booking", ""])
@pytest.mark.parametrize("code", ["PC {}", "A/5. {}", "C{}", "1Z{}", "ab{}", "3f{}c"])
def test_distinct_codes_of_which_most_are_all_digits_are_dropped(read, name, code):
    cells = [(code if at % 5 == 0 else "{}").format(7000 + 37 * at) for at in range(30)]
    assert read(with_column(name, cells)).split().X.tolist() == [[at / 8] for at in range(30)]


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("illness", ["V57", "E909", "V45"]),
        ("part", ["8512A", "8440B", "8402GL"]),
        ("StockCode", ["85123A"]),
        ("phone", ["+1 555 0199"]),
    ],
)
def test_repeated_codes_of_which_most_are_all_digits_are_categories(read, name, codes):
    cells = [*codes, *["250", "250.8", "428"] * 12]
    names = read(with_column(name, cells)).split().feature_names
    assert set(names) == {"x", *(f"{name}={cell}" for cell in cells)}


@pytest.mark.parametrize(
    "strays",
    [
        ["1O5"],
        ["1200W", "1500W", "2000W"],
        ["5K", "7K", "2M"],
        ["USD 5", "USD 6", "USD 9"],
        ["ca. 4", "ca. 5", "ca. 7"],
    ],
)
def test_mistyped_numbers_are_not_codes(refusal, strays):
    message = refusal(with_column("amount", [*range(100, 400, 11), *strays]))
    assert f"{strays[0]!r} is not a number" in message


def test_money_as_accounts_show_it(read):
    cells = ['"$1,200.50"', '"($1,000.25)"', "$ (7.00)", "$ -"]
    assert read(with_column("profit", cells)).split().X[:, 0].tolist() == [1200.5, -1000.25, -7, 0]


def test_each_column_of_a_wide_table_is_judged_by_its_own_cells(read):
    kinds = {
        "number": (["0.5", "1.5", "?", "2.5"], [[0.5], [1.5], [1.5], [2.5]]),
        "weight": (["3 kg", "1 kg", "1 kg", "2 kg"], [[3], [1], [1], [2]]),
        "answer": (["yes", "no", "YES", "no"], [[0, 1], [1, 0], [0, 1], [1, 0]]),
        "town": (["Oslo", "Oslo", "no", "Oslo"], [[0, 1], [0, 1], [1, 0], [0, 1]]),
    }
    columns = [[f"{name}{at}", *cells] for name, (cells, _) in kinds.items() for at in range(300)]
    rows = zip(*columns, ["label", *"abab"], strict=True)
    expected = [
        [value for _, values in kinds.values() for value in values[row] * 300] for row in range(4)
    ]
    assert read("\n".join(map(",".join, rows))).split().X.toarray().tolist() == expected
