"""Reads `mkdocs.yml` as it is written, without loading the theme or the plugins that it names."""

from pathlib import Path
from typing import Any

from runatlas.errors import RunatlasError
from runatlas.repository import Repository


def find_config(here: Path) -> Path:
    """The nearest `mkdocs.yml` up to the repo's root, or where one would be."""
    repository = Repository(here)
    for folder in (here, *here.parents):
        for name in ("mkdocs.yml", "mkdocs.yaml", "properdocs.yml", "properdocs.yaml"):
            if (folder / name).is_file():
                return folder / name
        if repository.git_dir and folder.resolve() == repository.root:
            return folder / "mkdocs.yml"
    return here / "mkdocs.yml"


def read_config(path: Path) -> dict[str, Any]:
    import yaml
    from mkdocs.exceptions import ConfigurationError
    from mkdocs.utils.yaml import get_yaml_loader, yaml_load

    # Tags that only a build needs are passed over, so that no plugin has to be importable.
    loader = get_yaml_loader(yaml.SafeLoader)
    loader.add_constructor(None, lambda *_: None)
    try:
        with path.open("rb") as file:
            site = yaml_load(file, loader)
    except (ConfigurationError, TypeError, AttributeError) as error:
        raise RunatlasError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(site, dict):
        raise RunatlasError(f"{path}: expected a mapping of settings.")
    return site


def plugin_entry(plugins: object) -> object:
    entries = plugins if isinstance(plugins, list) else [plugins]
    return next((entry["runatlas"] for entry in entries if isinstance(entry, dict) and "runatlas" in entry), None)
