import pytest

from tests.gate.conftest import make_run as make_run
from tests.repositories import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "my project")
