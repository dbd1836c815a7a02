"""The text by which an object is compared, and the words in it."""

import re
from collections.abc import Mapping

from runatlas.project.record import Value

_JOINT = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_+|(?<=\w)\.(?=[^\W\d])")
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z0-9]+\b")
_IDENTIFIER = re.compile(r"\b(?![A-Z][A-Za-z0-9]*\b(?!\.\w))[\w.]+")
# Scripts without spaces are searched by the character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and any are as at be been but by can did do does each for from given has have how if in into is it its
        of on one or our s so than that the their them then there these they this to was we were what when where whether
        which who why will with get return returns""",
    )
)
_MAX_CHARS = 2000


def split_identifiers(text: str) -> str:
    """For a model, which knows `SQLite` and `GitHub` better whole."""
    return _IDENTIFIER.sub(lambda found: _JOINT.sub(" ", found[0]), text)


def search_words(text: str) -> list[str]:
    """A name such as `SQLite` is kept whole beside its parts, since people also type it in lower case."""
    names = [name for name in _CAPITALISED.findall(text) if _JOINT.search(name)]
    words = _WORD.findall(" ".join([_JOINT.sub(" ", text), *names]).lower())
    return [word for word in words if word not in _EMPTY_WORDS]


def summary(title: str, properties: Mapping[str, Value], why: str, reasoned: bool) -> str:
    """What a thing is. The reason counts where it is the substance, as in a decision, or where nothing else is said."""
    description = str(properties.get("description", ""))
    # The package in an imported name is shared by everything, and so says nothing.
    name = title if " " in title else ".".join(title.split(".")[-2:])
    return ". ".join(filter(None, (name, description, why if reasoned or not description else "")))[:_MAX_CHARS]
