"""Keeps the suite from doing the same work twice."""

import os
from functools import cache

from filelock import FileLock
from jinja2 import FileSystemBytecodeCache, FileSystemLoader
from mkdocs.theme import Theme


def common_folder(tmp_path_factory, name):
    """A scratch folder that all the processes of this run of the suite share."""
    base = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base = base.parent
    (base / name).mkdir(exist_ok=True)
    return base / name


def filled_once(tmp_path_factory, name, fill):
    """A common folder, which the first process to ask for it fills by calling `fill(folder)`."""
    folder = common_folder(tmp_path_factory, name)
    done = folder.with_suffix(".done")
    with FileLock(folder.with_suffix(".lock")):
        if not done.exists():
            fill(folder)
            done.touch()
    return folder


def remember_themes(monkeypatch, folder):
    """Three quarters of a small build go to compiling the theme's templates and listing Material's 14,000 icons."""
    get_env = Theme.get_env

    def get_env_that_remembers(theme):
        environment = get_env(theme)
        environment.bytecode_cache = FileSystemBytecodeCache(str(folder))
        environment.loader.list_templates = lambda: sorted({name for top in theme.dirs for name in _files_in(top)})
        return environment

    monkeypatch.setattr(Theme, "get_env", get_env_that_remembers)


def _files_in(folder):
    if "site-packages" in folder:
        return _files_of_installed_theme(folder)
    return FileSystemLoader(folder).list_templates()


@cache
def _files_of_installed_theme(folder):
    # MkDocs copies nothing from a hidden folder, such as `.icons`.
    return [name for name in FileSystemLoader(folder).list_templates() if not name.startswith(".")]
