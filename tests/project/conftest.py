import os

import pytest

from runatlas.errors import RunatlasError
from tests.project.workspace import Workspace


@pytest.fixture
def solo(tmp_path, monkeypatch, home):
    """An empty repository, in which similarity is lexical."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUNATLAS_SIMILARITY", "lexical")
    workspace = Workspace(tmp_path)
    workspace.git("init", "-b", "main")
    return workspace


@pytest.fixture
def team(solo):
    assert solo.run("init", "--preset", "team").exit_code == 0
    return solo


@pytest.fixture
def on_day(monkeypatch):
    """Sets the clock to noon on a day of December 2026."""
    return lambda day: monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1796040000 + day * 86400))


@pytest.fixture(scope="session")
def model():
    """The real all-MiniLM-L6-v2, fetched by name."""
    try:
        from runatlas.project.similarity.semantic import Semantic

        return Semantic()
    except (ImportError, RunatlasError) as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the model cannot be had: {error}")
