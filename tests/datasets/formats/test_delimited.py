import csv
from io import StringIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.datasets.formats.contents import as_utf8
from svmbench.datasets.formats.delimited import read_delimited

HEADER = "size,weight,town,class\n"
BODY = "1.5,1200,Köln,yes\n-2.25,7,Zürich,no\n3,0.125,Köln,no\n4.5,-8,Zürich,yes\n5,9,Köln,no\n"
CLEAN = HEADER + BODY
X = [[1.5, 1200, 1, 0], [-2.25, 7, 0, 1], [3, 0.125, 1, 0], [4.5, -8, 0, 1], [5, 9, 1, 0]]
Y = [1, -1, -1, 1, -1]
CONTINENTAL = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
NUMBERED = "".join(f"{at + 1},{line}\n" for at, line in enumerate(BODY.splitlines()))

SAVED = {
    "clean": CLEAN,
    "a row of units": HEADER + "m,kg,-,-\n" + BODY,
    "a row of dashes": HEADER + "-,-,,\n" + BODY,
    "a row of totals": CLEAN + "11.75,1208.125,Total,\n",
    "totals with decimal commas": CONTINENTAL + "11,75;1208,13;Summe;\n",
    "negatives in brackets": CLEAN.replace("-2.25", "(2.25)").replace("-8", "(8)"),
    "a minus sign at the end": CLEAN.replace("-2.25", "2.25-"),
    **{
        f"separator {s!r}": CLEAN.replace(",", s) for s in (";", "\t", "|", " ", "   ", ", ", " , ")
    },
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decimal commas": CONTINENTAL,
    "decimal commas, tabs": CONTINENTAL.replace(";", "\t"),
    "decimal commas, quotes": QUOTED.replace(".", ","),
    "decimal commas, no header": CONTINENTAL.partition("\n")[2],
    "thousands points": CONTINENTAL.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": CONTINENTAL.replace("1200", "1\u00a0200"),
    "typographic minus": CLEAN.replace("-", "−"),
    "quotes": QUOTED,
    "spaces before quotes": QUOTED.replace(",", ", "),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\nRows,5,,\n,,,\n" + CLEAN,
    "long comment": "# a, b, c, d, e, f\n" + CLEAN,
    "group headings": "Body,,Place,\n" + CLEAN,
    "sep line": "sep=;\n" + CONTINENTAL,
    "empty rows": CLEAN.replace("no\n", "no\n\n  \n,,,\n"),
    "separator rows": CLEAN + ",,,\n,,,\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "separator after the header": HEADER.replace("\n", ",\n") + BODY,
    "separator after the rows": HEADER + BODY.replace("\n", ",\n"),
    "no header": BODY,
    "title and no header": "Survey\n" + BODY,
    "header case": HEADER.upper().replace(",", " , ") + BODY,
    "label case": CLEAN.replace("yes", " YES ", 1),
    "category case": CLEAN.replace("0.125,Köln", "0.125,KÖLN "),
    "index of pandas": "," + HEADER + NUMBERED,
    "row names of R": HEADER + NUMBERED,
    "savetxt": "# " + CLEAN.replace(",", " "),
}


@pytest.mark.parametrize("way", SAVED)
def test_same_result_as_the_clean_file(read, way):
    loaded = read(SAVED[way])
    split = loaded.split()
    assert (split.X.tolist(), split.y.tolist()) == (X, Y)
    assert split.feature_names[2].endswith("=Köln")


@pytest.mark.parametrize(
    ("encoding", "name", "yes"),
    [
        ("cp1252", "Qualité", "très bon"),
        ("cp1252", "Größe", "groß"),
        ("cp1252", "país", "España"),
        ("cp1251", "Диагноз", "болен"),
        ("cp932", "判定", "はい"),
        ("utf-8", "判定", "✅"),
    ],
)
def test_names_survive_their_encoding(read, encoding, name, yes):
    content = f"a;b;{name}\n1;2;{yes}\n3;4;x\n5;6;{yes}\n".encode(encoding)
    assert read(content, label=name, positive=(yes,)).split().y.tolist() == [1, -1, 1]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff"), max_size=8))
def test_valid_utf8_is_read_as_utf8(text):
    content = ("1.5,2,yes\n" * 20 + text).encode()
    assert as_utf8(content, "data", None) == (content, ())


def test_one_sign_at_the_end_of_a_long_file_is_utf8(read):
    assert read("a,y\n" + "1.5,no\n" * 50_000 + "2.5,sí\n").classes == ("no", "sí")


def test_another_encoding_is_named_and_can_be_set(read, refusal):
    assert "Read as cp1252" in read(CLEAN.encode("cp1252")).description
    assert "Read as" not in read(CLEAN.encode("utf-8-sig")).description
    polish = CLEAN.replace("Köln", "Łódź").encode("cp1250")
    assert "town=Łódź" in read(polish, encoding="cp1250").split().feature_names
    assert "line 2: this is not utf-8" in refusal(polish, encoding="utf-8")
    assert "Unknown encoding" in refusal(polish, encoding="base64")


@pytest.mark.parametrize("header", ["0,1,label", "0,1,2", "2019,2020,class", "a,b,y"])
@pytest.mark.parametrize("labels", [("0", "1"), ("no", "yes")])
def test_names_that_are_numbers(read, header, labels):
    rows = [f"{at}.5,{at}.25,{labels[at % 2]}" for at in range(6)]
    assert read("\n".join([header, *rows])).split().X[:, 0].tolist() == [
        at + 0.5 for at in range(6)
    ]


@pytest.mark.parametrize(
    "content",
    [
        "0,1,1\n2,3,0\n4,5,1\n6,7,0\n8,9,1",
        "?,2,a\n2,3,b\n4,5,a\n6,7,b\n8,9,a",
        "u,x,p\nv,x,q\nu,z,p\nv,z,q\nu,x,p",
    ],
)
def test_a_first_row_of_data_is_kept(read, content):
    assert read(content, label="3").training_rows == 5


def test_a_header_above_text_alone(read):
    split = read("cap,class\nflat,e\nbell,p\nflat,p\n").split()
    assert split.feature_names == ("cap=bell", "cap=flat")


def test_currency_signs_on_every_number(read):
    assert read('a,y\n"$1,200.50",0\n$3,1\n').split().X.tolist() == [[1200.5], [3]]


@pytest.mark.parametrize(
    ("content", "place", "cause"),
    [
        (CLEAN + "6,7,Köln\n", "line 7", "3 fields, but the header has 4"),
        (CLEAN.replace("3,", "3,3,"), "line 4", "5 fields"),
        ("1,2\n" + BODY, "line 1", "2 fields"),
        ("a,b,c,y\n1,2,0\n3,4,1\n", "line 2", "3 fields"),
        ("a,y\n1,5,0\n2,5,1\n", "line 2", "3 fields"),
        (CLEAN + "6,7,Köln,", "line 7", "label is missing"),
        (CLEAN.replace("Köln,no", 'Köln,"no', 1), "line 4", "quotation mark"),
        (CLEAN.replace("0.125", "about 3"), "line 4, column 'weight'", "'about 3' is not a number"),
        ("T\n\n" + CLEAN.replace("0.125", "x"), "line 6", "'x' is not a number"),
        (BODY.replace("1200", "oops"), "line 1, column 2", "'oops' is not a number"),
        (CLEAN.replace("0.125", "-inf"), "line 4, column 'weight'", "not finite"),
        (CLEAN.replace("0.125", "1e999"), "line 4", "not finite"),
        (CLEAN + "Total,1208,,2\n", "line 7", "summary row"),
        (HEADER + "n.d.,n.d.,Köln,no\n" + BODY, "line 2", "'n.d.' is not a number"),
        (CONTINENTAL.replace("4,5", "4.5"), "line 5", "different decimal marks"),
        ('a,y\n"1,234",0\n987,1\n', "line 2", "decimal comma or a thousands comma"),
        (CLEAN.replace("yes", "no"), "'class'", "only one class"),
        ("a,b,c\n0,1.5,x\n1,2.5,x\n0,3.5,x\n", "data.csv", "cannot tell which column is the label"),
        (HEADER, "data.csv", "no rows"),
        ("\n \n", "data.csv", "empty"),
        ("a\n1\n2\n", "data.csv", "one column"),
        ("<!DOCTYPE html><p>a,b", "data.csv", "web page"),
        (bytes(range(256)), "data.csv", "line 2: this is not utf-8 text"),
    ],
)
def test_a_fault_has_its_place_and_cause(refusal, content, place, cause):
    message = refusal(content)
    assert place in message
    assert cause in message


@pytest.mark.parametrize(
    ("row", "cause"), [("1,oops,0", "'oops'"), ("1,0", "2 fields"), ('1,2,"0', "quotation")]
)
def test_a_fault_beyond_the_sampled_rows(refusal, row, cause):
    rows = "1.5,2,0\n2.5,3,1\n" * 200
    message = refusal(f"a,b,y\n{rows}{row}\n{rows}")
    assert "line 402" in message
    assert cause in message


def test_an_open_quote_in_late_text_swallows_no_rows(refusal):
    rows = "1.5,0,u\n2.5,1,v\n" * 200
    assert "line 402" in refusal(f'a,y,b\n{rows}1,0,"u\n{rows}')


def test_a_late_decimal_comma_is_read(read):
    assert read("a;y\n" + "1;0\n2;1\n" * 200 + "2,5;1").split().X[-1, 0] == 2.5


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=20),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["plain", 'a "b", c; d', "two\nlines"]),
)
def test_what_a_csv_writer_wrote_comes_back_exactly(numbers, separator, quoting, text):
    file = StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([("x", "note", "y"), *((number, text, 1) for number in numbers)])
    table = read_delimited(file.getvalue().encode(), "data")
    np.testing.assert_array_equal(np.array(table.cells[0].to_pylist(), float), numbers)
    assert table.cells[1].to_pylist() == [text] * len(numbers)


def test_points_between_semicolons(read, refusal):
    assert "thousands point" in refusal("a;y\n1.200;0\n987;1\n")
    untidy = "a;note;y\n1.234;x, z;0\n\n2.345;x, z;1\n"
    assert read(untidy).split().X[:, 0].tolist() == [1.234, 2.345]


def test_a_price_with_a_thousands_comma_is_never_read_as_a_fraction(refusal):
    assert "1,200" in refusal('price,size,label\n"$1,200",3,a\n$950,4,b\n"$2,400",5,a\n')


def test_a_column_of_names_is_pointed_out(read):
    rows = "".join(f"name{i % 150},{i % 7},{'ab'[i % 2]}\n" for i in range(600))
    assert "'surname' has 150 values" in read(f"surname,size,label\n{rows}").description
