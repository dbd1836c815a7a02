"""Material's instant navigation assigns to every `href` of a page, and fails on a link inside an SVG."""

import re

from mkdocs.config.defaults import MkDocsConfig

_SVG = re.compile(r"<svg\b.*?</svg>", re.DOTALL)


def fit_for_navigation(html: str, config: MkDocsConfig) -> str:
    """It passes over the older spelling, which browsers follow too."""
    if "navigation.instant" not in (config.theme.get("features") or ()):
        return html
    return _SVG.sub(lambda svg: svg[0].replace('<a href="', '<a xlink:href="'), html)
