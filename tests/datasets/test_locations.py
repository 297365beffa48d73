import pytest

from svmbench.datasets import default_name, locate
from svmbench.errors import InputError


def test_locate_looks_beside_the_config_and_then_in_the_data_folder(tmp_path, monkeypatch):
    for file in ("config/a.csv", "store/a.csv", "store/iris.csv"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path / "store"))
    assert locate("a.csv", tmp_path / "config") == tmp_path / "config/a.csv"
    assert locate("data/iris.csv", tmp_path / "config") == tmp_path / "store/iris.csv"
    with pytest.raises(InputError, match=r"Did you mean 'iris\.csv'"):
        locate("irsi.csv", tmp_path / "config")
    with pytest.raises(InputError, match="is a folder"):
        locate("store", tmp_path)


@pytest.mark.parametrize(
    ("location", "name"),
    [("d/a9a.svm.gz", "a9a"), ("v1.2.CSV", "v1.2"), ("https://host/a%20b.csv?x=1", "a b")],
)
def test_default_name(location, name):
    assert default_name(location) == name
