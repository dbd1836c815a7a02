"""Digests of our own code, by which stored results are known to be stale. Nobody has to remember to raise a number."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent


@cache
def code_digest(*parts: str) -> str:
    """Of the named files and folders of the package."""
    digest = hashlib.blake2b(digest_size=8)
    for path in (_PACKAGE / part for part in parts):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.suffix in (".py", ".html", ".css"):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def parser_digest() -> str:
    return code_digest("model", "readers", "formats/trace_file.py")


def pages_digest() -> str:
    return code_digest("model", "formats", "store", "privacy", "analysis", "draw", "pages", "pipeline")
