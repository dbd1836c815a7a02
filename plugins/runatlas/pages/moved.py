"""Keeps the address of a session that turned out to be an agent of another."""

from runatlas.model import public_agent_id
from runatlas.pages.page import Download, Links, session_path
from runatlas.pages.render import render


def moved_session(old_id: str, session_id: str, links: Links) -> Download:
    """A page that sends the reader on to the agent, with or without JavaScript."""
    path = session_path(old_id)
    target = links.at(path).session(session_id, public_agent_id(session_id, old_id))
    return Download(f"{path}index.html", render("redirect.html", target=target).encode())
