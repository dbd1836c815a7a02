"""Works out how a workflow can install the runatlas that is running now.

Its bare name is never written: on an index that runatlas did not come from, it could be anybody's package.
"""

import ipaddress
import json
import re
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from runatlas.config_file import plugin_names

DISTRIBUTION = "mkdocs-runatlas"

# These serve a public repository at the same path over HTTPS, which needs no key.
_PUBLIC_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
_PRIVATE_DOMAINS = (".local", ".internal", ".lan", ".corp", ".home.arpa", ".ts.net")
_ADDRESS = re.compile(r"(?m)^[^#\n]*?\b(?:\w+\+)?(\w+://[^\s#]+)")


def installed_from() -> str | None:
    """The installer's record of its source (`direct_url.json`). An install from an index leaves none."""
    try:
        return metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None


def needed_by(site: dict[str, Any], repo: Path) -> list[str]:
    """Requirements for the theme and the plugins that a site names, as far as they are installed here."""
    theme = site.get("theme")
    names = {str(theme.get("name") if isinstance(theme, dict) else theme), *plugin_names(site.get("plugins"))}
    points = [*metadata.entry_points(group="mkdocs.themes"), *metadata.entry_points(group="mkdocs.plugins")]
    lines = set()
    for found in (point.dist for point in points if point.name in names):
        if found and found.name not in (DISTRIBUTION, "mkdocs", "mkdocs-material", "properdocs"):
            origin = found.read_text("direct_url.json")
            lines.add(requirement(origin, repo, found.name) if origin else f"{found.name}=={found.version}")
    return sorted(filter(None, lines))


def requirement(direct_url_json: str | None, repo: Path, name: str = DISTRIBUTION) -> str | None:
    """A line for a requirements file, with no credentials and no path outside the repository; None if unknown."""
    try:
        origin = json.loads(direct_url_json or "")
        url = urlsplit(origin["url"])
    except (ValueError, KeyError, TypeError):
        return None
    vcs = origin.get("vcs_info")
    if url.scheme == "file":
        path = Path(url2pathname(url.path), origin.get("subdirectory", "")).resolve()
        if vcs or not path.is_relative_to(repo.resolve()):
            return None
        relative = path.relative_to(repo.resolve()).as_posix()
        if relative == ".":
            return "."
        if " " in relative:
            return f'"./{relative}"'
        return f"./{relative}"
    if url.hostname in (None, "localhost", "127.0.0.1", "::1"):
        return None
    user, _, host = url.netloc.rpartition("@")
    address = f"{url.scheme}://{'git@' if user == 'git' else ''}{host}{url.path}"
    if url.scheme == "ssh" and url.hostname in _PUBLIC_FORGES:
        address = f"https://{url.hostname}{url.path}"
    if vcs:
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if origin.get("subdirectory"):
        address += f"#subdirectory={origin['subdirectory']}"
    return f"{name} @ {address}"


def addresses_in(requirements: str) -> list[str]:
    """The URLs in the text of a requirements file, without any password or token."""
    return [re.sub(r"://(?!git@)[^/@]*@", "://", address) for address in _ADDRESS.findall(requirements)]


def why_out_of_reach(address: str) -> str | None:
    """Why GitHub's runners cannot install from an address. None if the address itself shows no reason."""
    scheme, _, rest = address.partition("://")
    host = re.sub(r"^.*@|:\d*$|[][]", "", rest.partition("/")[0]).lower()
    if scheme == "ssh":
        return "it has no SSH key"
    try:
        is_private = not ipaddress.ip_address(host).is_global
    except ValueError:
        is_private = "." not in host or host.endswith(_PRIVATE_DOMAINS)
    return "that address is on a private network" if is_private else None
