"""Adds the pages that the site generator does not know of to its sitemap."""

import gzip
import html
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

_END = "</urlset>"


def extend_sitemap(site_dir: Path, site_url: str | None, addresses: Iterable[str]) -> None:
    """`addresses` are relative to the site. A sitemap holds whole URLs, so without `site_url` nothing is added."""
    file = site_dir / "sitemap.xml"
    if not site_url or not file.is_file():
        return
    urls = (f"{site_url.rstrip('/')}/{quote(address)}" for address in addresses)
    entries = "".join(f"<url><loc>{html.escape(url)}</loc></url>\n" for url in urls)
    data = file.read_text("utf-8").replace(_END, entries + _END).encode()
    file.write_bytes(data)
    packed = site_dir / "sitemap.xml.gz"
    if packed.exists():
        packed.write_bytes(gzip.compress(data, mtime=0))
