from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmbench._util.redaction import is_secret_name, redact


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    (tmp_path / "ann lee/work").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "ann lee"))
    monkeypatch.chdir(tmp_path / "ann lee/work")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://me:pw@example.org/d.csv?token=t#x", "https://example.org/d.csv"),
        ("at tcp://me:p@ss/w#rd@example.org:80: down", "at tcp://example.org:80: down"),
        ("See http://example.org/a/b?x=1. Then stop.", "See http://example.org/a/b. Then stop."),
        ("http://example.org:80/a@b/c.csv", "http://example.org:80/a@b/c.csv"),
        ("host=db password=abc user=me", "host=db password=*** user=me"),
        ("--api-key=abc", "--api-key=***"),
        ("{'token': 'a b', 'rho': 2}", "{'token': '***', 'rho': 2}"),
        ("Cannot load /srv/ann/my code/p.py:solve", "Cannot load …/p.py:solve"),
        ("No such file: '/srv/a/b.csv' or /srv/c/d.csv", "No such file: '…/b.csv' or …/d.csv"),
        (r"C:\Users\Ann Lee\d.csv is empty", "…/d.csv is empty"),
        ("file:///srv/ann/d.csv", "…/d.csv"),
    ],
)
def test_text(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "text", ["iris, C=1 / smo, threads=1", "old/p.py:solve", "1/2 and/or 3/4", "../a/b.csv", "km/h"]
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


def test_the_working_folder_and_the_home_folder():
    here, home = Path.cwd(), Path.home()
    assert redact(here / "data/d.csv") == "data/d.csv"
    assert redact(f"No file in {here} or {home}.") == "No file in . or ~."
    assert redact(home / "private/d.csv") == redact(home / "d.csv") == "…/d.csv"


def test_a_working_folder_above_home_does_not_name_the_user(monkeypatch):
    monkeypatch.chdir(Path.home().parent)
    assert redact(Path.home() / "d.csv") == "…/d.csv"


def test_nested_settings():
    options = {"rho": 0.1, "auth": True, "db": {"apiKey": 1234, "files": ("/srv/a/b.bin", 2)}}
    assert redact(options) == {
        "rho": 0.1,
        "auth": True,
        "db": {"apiKey": "***", "files": ["…/b.bin", 2]},
    }


def test_a_class_called_pass_keeps_its_weight():
    settings = {"datasets": [{"class_weights": [{"pass": 3, "fail": 1}], "pass": "hunter2"}]}
    assert redact(settings) == {
        "datasets": [{"class_weights": [{"pass": 3, "fail": 1}], "pass": "***"}]
    }


def test_known_secrets_are_hidden_however_they_are_worded():
    known = "http://me:hunter%32@example.org/d.csv?X-Sig=abcd&v=1", {"token": "Bearer s3cr3t"}
    text = "hunter2 and s3cr3t failed for url: /d.csv?X-Sig=abcd&v=1"
    assert redact(text, *known) == "*** and *** failed for url: /d.csv?***"


def test_names():
    assert all(map(is_secret_name, ["PGPASSWORD", "api_key", "accessToken", "client-secret-2"]))
    assert not any(map(is_secret_name, ["max_tokens", "passes", "second_pass", "sigma", "monkey"]))


@settings(derandomize=True, max_examples=200, database=None)
@given(st.text("abz019:/@?#%&=+.-", max_size=12))
def test_no_password_survives(signs):
    assert "SECRET" not in redact(f"Cannot reach https://me:SECRET{signs}SECRET@example.org/d.csv.")
