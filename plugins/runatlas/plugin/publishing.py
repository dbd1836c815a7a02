"""What differs between `serve`, `build` and a deploy: the sources and the privacy level."""

import dataclasses
import ipaddress
import os
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files

from runatlas.config_file import read_config
from runatlas.errors import RunatlasError
from runatlas.model import Level
from runatlas.pipeline.sessions import without_auto
from runatlas.pipeline.themed.publishing import SourcesInDocs, warn_without_failing
from runatlas.privacy.kinds_of_text import warning_at
from runatlas.settings import Settings, read_settings
from runatlas.store.database import deploy_store_of

# `runatlas build` and `serve` hand over their settings under this key, which no YAML file can spell.
READY_MADE = object()

DEPLOY = "gh-deploy"


def meant_command(command: str) -> str:
    """The command whose rules hold. `mike deploy` runs `build` and commits what comes out, so it is a deploy."""
    if command == "build" and os.environ.get("MIKE_DOCS_VERSION"):
        return DEPLOY
    return command


def settings_for(command: str, options: dict[Any, Any], config: MkDocsConfig) -> Settings:
    """The checked settings for an MkDocs command. A deploy reads only the sources that CI would have."""
    config_file = Path(config.config_file_path or "mkdocs.yml")
    if (settings := options.get(READY_MADE)) is None:
        site = {key: config[key] for key in ("site_name", "site_url", "repo_url", "docs_dir")}
        if command == "serve":  # which has replaced the public address with its own
            site["site_url"] = read_config(config_file).get("site_url") if config_file.is_file() else None
        settings = read_settings(options, site, config_file)
    assert isinstance(settings, Settings)
    if settings.options.enabled and "i18n" in config.plugins:
        raise RunatlasError(
            f"{config_file.name}: the i18n plugin cannot take generated pages. Take runatlas out of its plugins, and "
            "run `runatlas build -d SITE_DIR/runs` after `mkdocs build`."
        )
    if settings.store.is_relative_to(config.site_dir):
        raise RunatlasError(f"{settings.store}: the store may not lie in the site folder, which every build wipes.")
    if command != DEPLOY:
        return settings
    # In a store of its own, a deploy knows nothing that CI would not.
    return dataclasses.replace(
        without_auto(settings), store=deploy_store_of(settings.store), archive=settings.store, local=settings
    )


def level_for(command: str, settings: Settings, config: MkDocsConfig) -> Level:
    """The privacy level: `privacy_on_serve` for a preview that only this machine can reach, else `privacy`."""
    return settings.options.privacy_on_serve if is_private(command, config) else settings.options.privacy


def withhold_sources(files: Files, settings: Settings) -> None:
    """MkDocs copies every file of the docs folder to the site, which would publish transcripts there ungated."""
    sources = SourcesInDocs(settings)
    for file in list(files):
        if file.abs_src_path and Path(file.abs_src_path) in sources:
            files.remove(file)


def warn_if_served_to_others(command: str, level: Level, config: MkDocsConfig) -> None:
    """A preview that other machines can reach publishes its text as a build does."""
    if command != "serve" or is_private(command, config):
        return
    if warning := warning_at(level, f"everyone who can reach {config.dev_addr} can read"):
        warn_without_failing(warning)


def is_private(command: str, config: MkDocsConfig) -> bool:
    """Whether it is a preview that nobody else can see."""
    return command == "serve" and is_loopback(config.dev_addr.host)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach a server that listens there."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
