"""Sites with passwords. The atlas's pages, pictures and JSON are written past the plugin that encrypts pages."""

from mkdocs.structure.pages import Page

from runatlas.errors import RunatlasError


def has_password(page: Page) -> bool:
    """Whether encryptcontent will encrypt it, by whichever of its settings. Known once the Markdown is read."""
    return hasattr(page, "encryptcontent")


def refuse_password(page: Page) -> None:
    """Stops the build if this page of the atlas is meant to have a password."""
    if has_password(page):
        raise RunatlasError(
            f"{page.file.src_uri}: the encryptcontent plugin gives this page a password, but cannot encrypt the "
            "atlas, which anybody could read. Set `enabled: false` for runatlas, give passwords only to your own "
            "pages, or have the host guard the whole site."
        )
