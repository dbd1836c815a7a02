"""The atlas's place in the site's nav."""

from collections.abc import Collection

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files, InclusionLevel

from runatlas.config_file import nav_targets


class Nav:
    """Gives the nav one entry for the atlas, whether the author wrote the nav or a plugin made it from the files."""

    def __init__(self, config: MkDocsConfig) -> None:
        """Notes what the author named, before any plugin has added to it."""
        self._named = set(nav_targets(config.nav))

    def settle(self, sources: Collection[str], overview: str, title: str, files: Files, config: MkDocsConfig) -> None:
        """Drops the pages of ours that a wildcard swept in, and adds the overview if nothing then leads to the atlas.

        `sources` are the source paths of our pages, and `overview` is one of them.
        """
        if config.nav is None:
            files.src_uris[overview].inclusion = InclusionLevel.INCLUDED
            return
        included = {file.src_uri for file in files if file.inclusion == InclusionLevel.INCLUDED}
        config.nav = _without(config.nav, set(sources) - self._named - included - {overview})
        if set(sources).isdisjoint(nav_targets(config.nav)):
            config.nav.append({title: overview})


def _without(entries: list[object], unwanted: set[str]) -> list[object]:
    """Leaves out unwanted pages and the sections that this empties. An entry with a title is an author's, and stays."""
    kept: list[object] = []
    for entry in entries:
        if isinstance(entry, str) and entry in unwanted:
            continue
        if isinstance(entry, dict) and len(entry) == 1:
            ((title, children),) = entry.items()
            if title is None and isinstance(children, str) and children in unwanted:
                continue  # as literate-nav writes a page with no title
            if isinstance(children, list) and children:
                entry = {title: _without(children, unwanted)}
                if not entry[title]:
                    continue
        kept.append(entry)
    return kept
