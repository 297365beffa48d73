import pytest


def table(values, labels=("no", "yes")):
    rows = (f"{values[at % len(values)]},{labels[at % len(labels)]}\n" for at in range(60))
    return "g,label\n" + "".join(rows)


def categories(dataset):
    return [name.removeprefix("g=") for name in dataset.split().feature_names]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AaBb", "AABB", "aabb", "AaBB"], ["AABB", "AaBB", "AaBb", "aabb"]),
        (["AAA", "Aaa", "Baa"], ["AAA", "Aaa", "Baa"]),
        (["Yes", "yes ", "NO", "no"], ["NO", "Yes"]),
        (["Y", "y", "N"], ["N", "Y"]),
        (["New York", "NEW  YORK", "Oslo"], ["New York", "Oslo"]),
        (["EU", "NA", "EU", "AS"], ["AS", "EU", "NA"]),
        (["EU", "NA", "", "?"], ["(missing)", "EU", "NA"]),
        (["red", "red", "NA", "", "blue"], ["(missing)", "blue", "red"]),
    ],
)
def test_categories(read, written, expected):
    assert categories(read(table(written))) == expected


@pytest.mark.parametrize("ending", ["", "\n,\n\n"])
@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (("A", "a"), ("A", "a")),
        (("1.1", "1.10"), ("1.1", "1.10")),
        (("1", "+1", "1.0", "-1"), ("-1", "1")),
        (("no", "Yes", "yes "), ("no", "Yes")),
    ],
)
def test_labels(read, labels, classes, ending):
    content = table(["1.5", "2.5"], labels) + ending
    assert read(content).classes == classes
    swapped = read(content, positive=classes[:1])
    assert swapped.classes == classes[::-1]
    assert swapped.coded_weights({classes[0]: 3}) == {-1: 1, 1: 3}


def test_codes_that_could_be_either_stop_until_a_setting_says(read, refusal):
    content = table(["M", "m", "F"])
    assert "'M', 'm'" in refusal(content) and "--spellings" in refusal(content)
    assert categories(read(content, spellings="merge")) == ["F", "M"]
    assert categories(read(content, spellings="exact")) == ["F", "M", "m"]


def test_a_value_that_only_the_test_file_has_is_not_taken_for_another(read):
    split = read(table(["AA", "Aa"]), test="g,label\naa,NO\nAa,Yes\n").split()
    assert (split.X_test.tolist(), split.y_test.tolist()) == ([[0, 0], [0, 1]], [-1, 1])


def test_a_test_file_whose_codes_all_look_like_numbers(read):
    split = read(table(["01", "1.10", "x"]), test="g,label\n01,no\n1.10,yes\n").split()
    assert split.X_test.tolist() == [[1, 0, 0], [0, 1, 0]]


def test_na_is_a_label_only_when_spellings_are_exact(read, refusal):
    content = table(["1.5", "2.5"], ("EU", "NA"))
    assert "--spellings exact" in refusal(content)
    assert read(content, spellings="exact").classes == ("EU", "NA")
