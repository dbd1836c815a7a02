"""Sessions that turned out to be agents of another, such as a teammate that was stored before its lead."""

import sqlite3

# The agent has the session's id. Only a teammate that ran as a session has an id as long as a UUID.
# A review may have been stored before it had a response, and before its parent's file had their shared turn.
_ABSORBED = """
    SELECT agents.id, agents.session_id FROM agents JOIN sessions ON sessions.id = agents.id
    WHERE agents.id != agents.session_id AND EXISTS (
        SELECT 1 FROM responses AS own JOIN responses AS held ON held.key = own.key
        WHERE own.session_id = agents.id AND held.session_id = agents.session_id AND held.agent_id = agents.id
    )
    UNION
    SELECT child_agent_id, session_id FROM orchestration_edges
    WHERE source = 'teammate_name' AND child_agent_id LIKE '________-____-____-____-____________'
    UNION
    SELECT child_agent_id, session_id FROM orchestration_edges JOIN sessions ON sessions.id = child_agent_id
    WHERE source = 'shared_turn'
    ORDER BY 1, 2
"""


def absorbed_sessions(db: sqlite3.Connection) -> dict[str, str]:
    """For the id of each, the session of which it is an agent. Its own readings stay in the archive."""
    hosts: dict[str, str] = {}
    for agent_id, session_id in db.execute(_ABSORBED):
        # Two sessions that name each other must not both vanish.
        if session_id not in hosts:
            hosts[agent_id] = session_id
    return hosts
