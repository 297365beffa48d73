import numpy as np
import pytest

ROWS = range(40)
SHUFFLED = np.random.default_rng(0).permutation(40).tolist()
LONG = [842_302 + 977 * at**2 for at in SHUFFLED]


def table(name, values):
    """The column under test, a measurement, and a label by which the rows are sorted."""
    rows = (f"{value},{at % 7}.5,{'ab'[at // 20]}\n" for at, value in enumerate(values))
    return ("" if name is None else f"{name},x,label\n") + "".join(rows)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        (None, [at + 1 for at in ROWS]),
        (None, [at + 1001 for at in SHUFFLED]),
        ("obs", ROWS),
        ("Lfd", [at + 1 for at in SHUFFLED]),
        ("contract_number", LONG),
        ("Kundennummer", LONG),
        ("Visit_ID", [9000 + at // 2 for at in ROWS]),
        ("patientId", [f"P{at // 2}" for at in ROWS]),
        ("id", ["", *ROWS[1:]]),
        ("", [at % 20 for at in ROWS]),
        ("code", [f"'{value}'" for value in LONG]),
        ("token", [f"{'aA'[at % 2]}{at // 2}" for at in ROWS]),
    ],
)
def test_an_identifier_is_dropped_unless_it_is_kept(read, name, values):
    loaded = read(table(name, values))
    assert loaded.split().X[:, 0].tolist() == [at % 7 + 0.5 for at in ROWS]
    assert "(identifier)" in loaded.description
    assert read(table(name, values), keep=("1",), spellings="exact").split().X.shape[1] > 1


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", LONG),
        ("year", [1980 + at for at in ROWS]),
        ("age", [20 + at for at in ROWS]),
        ("region_id", [at % 4 for at in ROWS]),
        ("key", [at % 12 for at in ROWS]),
        (None, [3 * at for at in SHUFFLED]),
    ],
)
def test_whole_numbers_that_are_features(read, name, values):
    assert read(table(name, values)).split().X[:, 0].tolist() == values


@pytest.mark.parametrize("values", [LONG, [at**2 for at in ROWS]])
def test_a_nameless_first_column_that_could_be_either(read, refusal, values):
    content = table(None, values)
    assert "--drop 1" in refusal(content)
    assert read(content, drop=("1",)).split().X.shape == (40, 1)
    assert read(content, keep=("1",)).split().X[:, 0].tolist() == values


def test_an_id_is_no_feature_even_if_there_is_no_other(read, refusal):
    assert "--keep" in refusal(table("id", ROWS), drop=("x",))
    assert read(table("dose", ROWS), drop=("x",)).split().X[:, 0].tolist() == list(ROWS)


def test_a_kernel_matrix_keeps_a_column_that_counts(read):
    rows = (",".join([*(str(i * j) for j in range(1, 13)), "ab"[i % 2]]) for i in range(1, 13))
    assert read("\n".join(rows), precomputed=True).split().X.shape == (12, 12)


@pytest.mark.parametrize("name", ["value", None])
@pytest.mark.parametrize(
    "form",
    ["'{}'", "'{}", "“{}”", "₹{}", "R$ {}", "USD {}", "{} zł", "{} kg", "{}kg", "{}°C", "{} m/s²"],
)
def test_numbers_in_quotes_or_with_one_unit_are_numbers(read, form, name):
    values = [at * 1.25 - 9 for at in SHUFFLED]
    assert read(table(name, map(form.format, values))).split().X[:, 0].tolist() == values


def test_a_first_row_of_quantities_is_no_header(read):
    rows = (f"{at}.5 kg,{at}.1 m,{at}.2 s,{at}.3 V,{at}.4 A,{'ab'[at % 2]}" for at in ROWS)
    assert read("\n".join(rows)).split().X.shape == (40, 5)


@pytest.mark.parametrize("forms", [("{} kg", "{} g"), ("{} mW", "{} MW"), ("{}.5k", "{}.5M")])
def test_several_units_are_refused(refusal, forms):
    assert "units differ" in refusal(table("value", [forms[at % 2].format(at) for at in ROWS]))


def test_a_test_file_in_another_unit_is_refused(refusal):
    content = table("mass", [f"{at} kg" for at in ROWS])
    assert "one unit" in refusal(content, test=content.replace("kg", "lb"))
