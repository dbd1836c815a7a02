"""The stylesheet and scripts that pages load."""

from collections.abc import Iterator
from pathlib import Path

from runatlas.draw.picture import STYLE_FILE
from runatlas.draw.symbols import STATES
from runatlas.pages.page import Download

_FOLDER = Path(__file__).with_name("assets")


def stylesheet() -> str:
    """All of the atlas's CSS as one sheet."""
    sheets = (file.read_text("utf-8") for file in (STYLE_FILE, *sorted(_FOLDER.glob("*.css"))))
    glyphs = (f'.ra-{state} {{ --ra-glyph: "{symbol.glyph} "; }}' for state, symbol in STATES.items())
    return "\n".join((*sheets, *glyphs, ""))


def script(name: str) -> str:
    """The source of `assets/<name>.js`."""
    return (_FOLDER / f"{name}.js").read_text("utf-8")


def asset_files() -> Iterator[Download]:
    """The stylesheet and the scripts, as files of the site."""
    yield Download("assets/atlas.css", stylesheet().encode())
    for file in sorted(_FOLDER.glob("*.js")):
        yield Download(f"assets/{file.name}", file.read_bytes())
