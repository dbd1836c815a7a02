"""Names the places where sessions were found, so that settings still select them when the files or the repo move."""

import os
from pathlib import Path
from typing import NamedTuple

from runatlas.settings import AUTO, Settings


class Selection(NamedTuple):
    exact: frozenset[str]
    folders: tuple[str, ...]
    this_repo: str
    traces_folder: str

    def is_this_repos(self, place: str) -> bool:
        return place == self.this_repo or place.startswith(self.traces_folder)

    def covers(self, place: str) -> bool:
        return place in self.exact or place.startswith(self.folders)


class Places:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        repository = settings.repository
        # A store inside the repo moves with it, so it names things from the repo. One outside may serve several repos.
        moves_with_repo = repository.contains(settings.store)
        self._roots = [os.path.join(repository.root, "")] if moves_with_repo else []
        self.this_repo = f"{AUTO}:{'.' if moves_with_repo else _storable(str(repository.git_dir or repository.root))}"

    def of_path(self, path: str) -> str:
        """`path` has its links resolved."""
        for root in self._roots:
            if (path + os.sep).startswith(root):
                return _storable("./" + path[len(root) :]).replace(os.sep, "/")
        return _storable(path).replace(os.sep, "/")

    def adopted(self, place: str) -> str:
        """This store's name for a place that another store recorded, which may have named things from its repo."""
        repository = self._settings.repository
        if place in (f"{AUTO}:.", f"{AUTO}:{_storable(str(repository.git_dir or repository.root))}"):
            return self.this_repo
        if place.startswith("./"):
            return self.of_path(str(repository.root / place))
        return self.of_path(place)

    def selection(self) -> Selection:
        exact, folders = set(), []
        for source in self._settings.sources:
            if source.path == AUTO:
                exact.add(AUTO if self._settings.options.scope == "all" else self.this_repo)
                continue
            path = os.path.realpath(source.path)
            place = self.of_path(path)
            exact.add(place)
            folders.append(place.rstrip("/") + "/")
            if any(Path(root).is_relative_to(path) for root in self._roots):
                folders.append("./")
        traces_folder = self.of_path(os.path.realpath(self._settings.traces_dir)) + "/"
        return Selection(frozenset(exact), tuple(folders), self.this_repo, traces_folder)


def _storable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
