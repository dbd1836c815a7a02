"""Reads words back from a store."""

from pathlib import Path

from runatlas.model import MAIN
from runatlas.model.conversation import unpack
from runatlas.store.database import open_store
from runatlas.store.queries import StoredSession, load_conversation, load_trace
from tests.transcripts import FIRST


def replies(store, session_id=FIRST):
    """Main's, in order. One whose words were not kept is None."""
    session = StoredSession(session_id, "", None, None, True, ("transcripts",), True)
    with open_store(Path(store)) as db:
        said = {w.step_id: w.text + w.tail for w in unpack(load_conversation(db, session)) if w.part == "said"}
        remarks = load_trace(db, session).remarks
    return [said.get(remark.id) for remark in remarks if remark.kind == "reply" and remark.agent_id == MAIN]
