"""What differs between `serve`, `build` and a deploy: the sources, the privacy level, and what is said aloud."""

import dataclasses
import ipaddress
import logging
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files

from runatlas.analysis.titles import short_id
from runatlas.analysis.wording import plural
from runatlas.config_file import read_config
from runatlas.errors import RunatlasError
from runatlas.model import Level
from runatlas.pages.render import render
from runatlas.pipeline.exclusions import unchecked_exclusions
from runatlas.pipeline.sessions import Sessions, without_auto
from runatlas.pipeline.site import Site
from runatlas.privacy.kinds_of_text import kinds_of_text, warning_at
from runatlas.settings import AUTO, Settings, read_settings
from runatlas.store.database import deploy_store_of

log = logging.getLogger("mkdocs.plugins.runatlas")

# `runatlas build` and `serve` hand over their settings under this key, which no YAML file can spell.
READY_MADE = object()

DEPLOY = "gh-deploy"

PAGES_LIMIT_BYTES = 10**9
_WARN_FROM_BYTES = PAGES_LIMIT_BYTES // 2
_TRANSCRIPT_ENDINGS = (".jsonl", ".json", ".jsonl.gz", ".jsonl.zst", ".jsonl.record")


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
    return settings.options.privacy_on_serve if _is_private(command, config) else settings.options.privacy


def unexported_banner(command: str, site: Site, config: MkDocsConfig) -> str:
    """HTML that says how many sessions a deploy would leave out. Empty if none, or if nobody else can see the site."""
    if _is_private(command, config):
        return ""
    count = len(site.sessions.unexported)
    if not count:
        return ""
    return str(render("unexported_banner.html", sessions=plural(count, "session")))


def svg_link_attribute(config: MkDocsConfig) -> str:
    """How to spell a link inside a picture.

    Material's instant navigation assigns to every `href` of a page, which fails inside an SVG. It passes over the
    older spelling, which browsers follow too.
    """
    if "navigation.instant" in (config.theme.get("features") or ()):
        return "xlink:href"
    return "href"


def withhold_sources(files: Files, settings: Settings) -> None:
    """MkDocs copies every file of the docs folder to the site, which would publish transcripts there ungated."""
    folders = [Path(source.path) for source in settings.sources if source.path != AUTO]
    folders = [
        f
        for f in (*folders, settings.project_dir)
        if f.is_relative_to(settings.docs_dir) or settings.docs_dir.is_relative_to(f)
    ]
    for file in list(files) if folders else ():
        if not file.abs_src_path or not (path := Path(file.abs_src_path)).is_relative_to(settings.docs_dir):
            continue
        for folder in folders:
            holds_only_sources = folder != settings.docs_dir and folder.is_relative_to(settings.docs_dir)
            if path.is_relative_to(folder) and (holds_only_sources or path.name.endswith(_TRANSCRIPT_ENDINGS)):
                files.remove(file)
                break


def with_help_for_missing_sessions(html: str, settings: Settings) -> str:
    """The theme's 404 page, with how to publish the session or thread that a link asks for."""
    folder = f"/{settings.prefix}"
    atlas_url = urlsplit(settings.site_url or "").path.rstrip("/") + folder
    return html.replace("</h1>", "</h1>" + str(render("not_found.html", folder=folder, atlas_url=atlas_url)), 1)


def warn_if_unexported(sessions: Sessions, session_id: str, where: str) -> None:
    """Says that what a hand-written page names, at `where`, will be missing from the published site."""
    if session_id in sessions.unexported:
        # A WARNING would fail `--strict` for someone who only reads on this machine.
        log.info(
            "runatlas: WARNING: %s names a session that is not exported, so the published site will lack it; "
            "run `runatlas export %s`.",
            where,
            short_id(session_id),
        )


def announce(command: str, site: Site, size_bytes: int) -> None:
    """Logs what the build holds, and warns of private text and of a site too large to host."""
    sessions, level = site.sessions.with_pages, site.sessions.view.level
    line = (
        f"runatlas: {'serving' if command == 'serve' else 'publishing'} {plural(len(sessions), 'session')} at {level}"
    )
    if (local := site.settings.local) and local.sources != site.settings.sources:
        omitted = len(Sessions(local).with_pages.keys() - sessions.keys())
        line += f"; left out {plural(omitted, 'local session')} that `runatlas export` has not written"
    elif command == "build":
        unexported = len(site.sessions.unexported)
        line += f"; {unexported:,} from transcripts, not exported" if unexported else ""
    log.info(line)
    if command == "serve":
        return
    log.info("runatlas: %s", kinds_of_text(level))
    for unchecked in unchecked_exclusions(site.sessions):
        log.info("runatlas: WARNING: %s", unchecked)
    warning = warning_at(level, "the site holds")
    if warning:
        # A WARNING would fail `--strict` for a level that the user has chosen.
        log.info("runatlas: WARNING: %s", warning)
    if size_bytes > _WARN_FROM_BYTES:
        log.warning("runatlas: the atlas takes %d MB; GitHub Pages allows 1,000. See `exclude`.", size_bytes // 10**6)


def warn_if_served_to_others(command: str, level: Level, config: MkDocsConfig) -> None:
    """A preview that other machines can reach publishes its text as a build does."""
    if command != "serve" or _is_private(command, config):
        return
    if warning := warning_at(level, f"everyone who can reach {config.dev_addr} can read"):
        # Not a WARNING, for the same reason as in `announce`.
        log.info("runatlas: WARNING: %s", warning)


def _is_private(command: str, config: MkDocsConfig) -> bool:
    return command == "serve" and is_loopback(config.dev_addr.host)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach a server that listens there."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
