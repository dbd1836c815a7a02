"""The ids of agents, steps and responses, which are the same on every machine."""

import hashlib
import re

MAIN = "main"
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
STEP_ID = re.compile(r"[0-9a-f]{12}")
RESPONSE_KEY = re.compile(r"[0-9a-f]{16}")
_OPAQUE_ID = re.compile(rf"main|[0-9a-fA-F]{{1,64}}|{UUID}")
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7|[a-z]{3}_[0-9a-f]{12}", re.IGNORECASE)
_FOLDER_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,126}[A-Za-z0-9_-])?")


def is_opaque_id(text: str) -> bool:
    """Whether an id is of a form that cannot hold a user's words."""
    return _OPAQUE_ID.fullmatch(text) is not None


def begins_with_a_time(text: str) -> bool:
    """Whether ids that are made in the same minute begin alike, as a version 7 UUID does, or `ses_` and a clock."""
    return _TIMED_ID.match(text) is not None


def public_agent_id(session_id: str, agent_id: str) -> str:
    """The id used in links. Any but an opaque id may hold a user's words, so it is hashed."""
    if is_opaque_id(agent_id):
        return agent_id
    return "h-" + step_id(session_id, agent_id)


def step_id(session_id: str, own_id: str) -> str:
    """The id by which links name a call or a remark. `own_id` is the harness's."""
    return hashlib.sha256(f"{session_id}/{own_id}".encode(errors="replace")).hexdigest()[:12]


def response_key(*ids: str) -> str:
    """The 16 hex digits by which a response is known in every session that holds it."""
    return hashlib.blake2b("\n".join(ids).encode(errors="replace"), digest_size=8).hexdigest()


def is_folder_name(text: str) -> bool:
    """Whether an id can name a folder of the site without leading out of it."""
    return _FOLDER_NAME.fullmatch(text) is not None
