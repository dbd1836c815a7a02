"""Words for plugins that copy a page before its pictures or its body are put in, as print-site does."""

import html
import re

from mkdocs.structure.pages import Page

from runatlas.pipeline.themed.embeds import EMBED

_STAND_IN = re.compile(r'<p class="ra-stand-in">.*?</p>')


def for_body(page: Page) -> str:
    """Says where to read a page of the atlas."""
    return _sentence("page", page)


def for_pictures(content: str, page: Page) -> str:
    """Says, at the place of each picture, where to see it."""
    return EMBED.sub(lambda mark: mark[0] + _sentence("picture", page), content)


def remove(content: str) -> str:
    """The content as the site and its search should have it."""
    return _STAND_IN.sub("", content)


def _sentence(thing: str, page: Page) -> str:
    place = ""
    if page.canonical_url:
        url = html.escape(page.canonical_url)
        place = f', at <a href="{url}">{url}</a>'
    return f'<p class="ra-stand-in"><em>This {thing} is only on the site{place}.</em></p>'
