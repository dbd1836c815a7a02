"""The tags that make a pasted link unfurl, where the theme or Material's social plugin has written some too."""

import re

_TAG = re.compile(r'<meta (?:property|name)="((?:og|twitter):[\w:]+)"(?:"[^"]*"|[^">])*>\s*')
# `head.html` writes these for each page. Twitter's own fall back to Open Graph's.
_OURS = {"og:type", "og:site_name", "og:title", "og:description", "og:url"}
_OURS |= {"twitter:title", "twitter:description", "twitter:url"}


def without_preview(head: str) -> str:
    """The start of a page, less all its preview tags."""
    return _TAG.sub("", head)


def shared_preview(head: str) -> str:
    """Those of a page's preview tags that would do for another page, such as its image."""
    return "".join(tag[0] for tag in _TAG.finditer(head) if tag[1] not in _OURS)
