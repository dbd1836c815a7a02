"""Tells a reader where a leak stands, in words that can go to a public log."""

import json
import re
from collections.abc import Collection, Mapping

from runatlas.privacy.passages import passages
from runatlas.privacy.scrub import Scrubber

_CONTEXT_CHARS = 40
_SCRUBBED_CHARS = 1000  # far more than is shown, since no rule knows a secret that a cut has halved
# What follows a secret may be the rest of it, so only these finds are shown with the words after them.
_WHOLE_FINDS = ("email", "home-folder", "cloud-account")
_MAX_DESCRIBED = 200
_HIDDEN = "****"


def contexts(name: str, text: str, rules: Mapping[str, str], scrub: Scrubber) -> dict[str, str]:
    """By each value found in a file, the words around it, with every find hidden. `rules` is by value too."""
    if not rules:
        return {}
    any_value = re.compile("|".join(map(re.escape, sorted(rules, key=len, reverse=True))))
    found: dict[str, str] = {}
    for page, passage in _passages_by_page(name, text):
        for match in any_value.finditer(passage):
            if match[0] in found:
                continue
            before = scrub(any_value.sub(_HIDDEN, passage[: match.start()])[-_SCRUBBED_CHARS:])
            after = ""
            if rules[match[0]] in _WHOLE_FINDS:
                after = scrub(any_value.sub(_HIDDEN, passage[match.end() :])[:_SCRUBBED_CHARS])
            found[match[0]] = _described(scrub(any_value.sub(_HIDDEN, page)), before, after)
            if len(found) == min(len(rules), _MAX_DESCRIBED):
                return found
    return found


def _described(page: str, before: str, after: str) -> str:
    parts = []
    if page:
        parts.append(f"from the page {page}")
    if (before + after).strip():
        parts.append(f'in "{before[-_CONTEXT_CHARS:].lstrip()}{_HIDDEN}{after[:_CONTEXT_CHARS].rstrip()}"')
    return "".join(filter(str.isprintable, " ".join(", ".join(parts).split())))


def _passages_by_page(name: str, text: str) -> Collection[tuple[str, str]]:
    """A search index holds the text of every page, and says whose each is. Any other file is its own page."""
    if name == "search_index.json":
        try:
            return [
                (f"/{entry['location']}", passage)
                for entry in json.loads(text)["docs"]
                for passage in passages(name, json.dumps(entry))
            ]
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
    return [("", passage) for passage in passages(name, text)]
