"""The text by which an object is compared, and the words in it."""

import re
from collections.abc import Mapping

from runatlas.project.record import Value

_JOINT = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_+|(?<=\w)\.(?=[^\W\d])")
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
    return _JOINT.sub(" ", text)


def search_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(split_identifiers(text).lower()) if word not in _EMPTY_WORDS]


def summary(title: str, properties: Mapping[str, Value], why: str, reasoned: bool) -> str:
    """What a thing is. The reason counts where it is the substance, as in a decision, or where nothing else is said."""
    description = str(properties.get("description", ""))
    # The package in an imported name is shared by everything, and so says nothing.
    name = title if " " in title else ".".join(title.split(".")[-2:])
    return ". ".join(filter(None, (name, description, why if reasoned or not description else "")))[:_MAX_CHARS]
