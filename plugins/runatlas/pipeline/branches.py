"""Gives a branch one spelling in all sessions: if any of them hides a user's name in it, all show `…/rest`."""

import sqlite3
from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from runatlas.model import GatedTrace
from runatlas.model.branches import HIDDEN_NAME, branch_key
from runatlas.privacy.scrub import Scrubber, local_user_names
from runatlas.store.queries import StoredSession

Spellings = Mapping[str, str]
"""By a branch's key, how it is shown."""

_USER_MARKER = "[redacted:user]"


def hidden_branches(
    db: sqlite3.Connection, sessions: Sequence[StoredSession], redact: Sequence[str]
) -> dict[str, Spellings]:
    """For each session, the spellings of those of its branches in which some session hides a name."""
    names = local_user_names()

    @cache
    def shown(name: str, cwd: str | None) -> str:
        # As in the gate: only a session that was read from its transcripts is searched for local names.
        scrub = Scrubber(redact, [cwd], names) if cwd else Scrubber(redact)
        return scrub(name).replace(_USER_MARKER, HIDDEN_NAME)

    keys: dict[str, list[str]] = {session.id: [] for session in sessions}
    spellings: dict[str, set[str]] = {}
    for session_id, key, name, cwd in db.execute("SELECT session_id, key, name, cwd FROM session_branches"):
        if session_id in keys:
            keys[session_id].append(key)
            if HIDDEN_NAME in shown(name, cwd):
                spellings.setdefault(key, set()).add(shown(name, cwd))
    shortest = {key: min(sorted(found), key=len) for key, found in spellings.items()}
    return {id_: {key: shortest[key] for key in own if key in shortest} for id_, own in keys.items()}


def with_branches_as_shown(trace: GatedTrace, spellings: Spellings) -> GatedTrace:
    """The trace with each branch under its common spelling, and with no marker for a user's name."""
    keys = {switch.name: switch.key for switch in trace.branch_switches}

    def shown(name: str, key: str | None = None) -> str:
        return spellings.get(key or keys.get(name) or branch_key(name), name.replace(_USER_MARKER, HIDDEN_NAME))

    return replace(
        trace,
        branch=trace.branch and shown(trace.branch),
        earlier_branches=tuple(dict.fromkeys(map(shown, trace.earlier_branches))),
        branch_switches=tuple(replace(s, name=shown(s.name, s.key)) for s in trace.branch_switches),
    )
