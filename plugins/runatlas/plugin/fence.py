"""Teaches MkDocs the `runatlas` fence."""

import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig

from runatlas.pipeline.themed.embeds import hold_place

_SUPERFENCES = "pymdownx.superfences"


def add_fence(config: MkDocsConfig) -> None:
    """Superfences changes how every code block is drawn, so a site that has no such fence is not given it."""
    loaded = next((name for name in (_SUPERFENCES, "pymdownx.extra") if name in config.markdown_extensions), None)
    if loaded is None:
        if not any(
            re.search(rb"(```|~~~) *runatlas\b", file.read_bytes())
            for file in Path(config.docs_dir).rglob("*.md")
            if file.is_file()
        ):
            return
        config.markdown_extensions.append(_SUPERFENCES)
    settings = config.mdx_configs.setdefault(loaded or _SUPERFENCES, {})
    if loaded == "pymdownx.extra":
        settings = settings.setdefault(_SUPERFENCES, {})
    others = [fence for fence in settings.get("custom_fences", ()) if fence.get("name") != "runatlas"]
    settings["custom_fences"] = [*others, {"name": "runatlas", "class": "runatlas", "format": _format}]


def _format(source: str, *_: Any, **__: Any) -> str:
    # Superfences swallows a formatter's errors, and does not say which page it is on. So the work is done later.
    return hold_place(source)
