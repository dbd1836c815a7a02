"""Installed as users install it, away from the checkout. The dependencies are this environment's."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import git, spawn

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_it_builds_a_site_with_nothing_on_the_path(work, form):
    source, installed = work / "source", work / "installed"
    shutil.copytree(ROOT / "plugins", source / "plugins", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if form == "wheel":
        spawn("build", "--wheel", "--no-isolation", source)
        (package,) = source.glob("dist/*.whl")
    else:
        git(source, "init", "-q")
        git(source, "add", ".")
        git(source, "commit", "-qm", "Copy")
        package = f"git+{source.as_uri()}"
    spawn("pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", installed, package)

    def python(*arguments):
        environment = {"PYTHONPATH": str(installed), "PATH": "", "HOME": str(work)}
        return subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.PIPE).stdout

    assert python("-c", "import runatlas; print(runatlas.__file__)").decode().startswith(str(installed))
    shutil.copytree(ROOT / "fixtures/scenes", "scenes")
    shutil.copytree(ROOT / "fixtures/project-graph", "project-graph")
    python(installed / "bin/runatlas", "init")
    python(installed / "bin/runatlas", "build", "--source", ROOT / "fixtures/transcripts")
    assert (work / "site/atlas/sessions/aad7c7c0-3a53-4176-81db-898e14c2732a/graph.svg").is_file()
    for page in ("dag", "scenes/fan-out", "project"):
        assert (work / "site/atlas" / page / "index.html").is_file()
