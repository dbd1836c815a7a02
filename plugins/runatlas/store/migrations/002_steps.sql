-- The contract gains tool_calls, file_changes, session_refs and session_links. Copied history has no rows in them.
-- From here on, readings.trace is compressed with Zstandard when it is written. What format 1 wrote stays plain JSON.

CREATE TABLE tool_calls (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    -- As the harness has it. NULL where only format 1 or a trace file tells of the call.
    call_id TEXT,
    tool TEXT,
    action TEXT,
    -- NULL while the call is open.
    status TEXT,
    started_at TEXT,
    ended_at TEXT
);
CREATE INDEX tool_calls_by_session ON tool_calls (session_id);

CREATE TABLE file_changes (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    call_id TEXT,
    -- Relative to the repo, if it lies inside. NULL where a trace file hides it.
    path TEXT,
    lines_added INTEGER,
    lines_removed INTEGER
);
CREATE INDEX file_changes_by_session ON file_changes (session_id);

CREATE TABLE session_refs (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    -- 'commit' or 'pr'.
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (session_id, agent_id, kind, value)
) WITHOUT ROWID;

-- Not part of the contract. It tells, without loading any trace, which sessions share a branch and how each spells it.
CREATE TABLE session_branches (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    -- A hash of the unscrubbed name.
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The session's folder, which may show the user's name that is to be hidden.
    cwd TEXT,
    PRIMARY KEY (session_id, key)
) WITHOUT ROWID;

-- Not part of the contract. What each session says of where it came from, out of which the links are made.
CREATE TABLE session_origins (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    seniority TEXT NOT NULL,
    forked_from TEXT,
    fork_source TEXT,
    handed_from TEXT,
    hand_off_source TEXT,
    host_slug TEXT,
    opens_with_plan INTEGER NOT NULL,
    last_copy TEXT  -- of a fork that does not name its origin: the key of the last response that it copied
) WITHOUT ROWID;
CREATE INDEX origins_by_fork ON session_origins (forked_from) WHERE forked_from IS NOT NULL;
CREATE INDEX origins_by_hand_off ON session_origins (handed_from) WHERE handed_from IS NOT NULL;
CREATE INDEX origins_by_copy ON session_origins (last_copy) WHERE last_copy IS NOT NULL;
CREATE INDEX origins_by_slug ON session_origins (host_slug, seniority) WHERE host_slug IS NOT NULL;

-- From the earlier session to the later.
CREATE TABLE session_links (
    from_session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    to_session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    PRIMARY KEY (from_session_id, to_session_id, kind)
) WITHOUT ROWID;
CREATE INDEX links_by_later_session ON session_links (to_session_id);

-- The words of each reading. They lie apart from it, so that only what shows them loads them.
CREATE TABLE conversations (
    session_id TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('transcripts', 'trace files')),
    -- Of `packed`, which comes last so that this is read without it.
    digest TEXT NOT NULL,
    packed BLOB NOT NULL,
    PRIMARY KEY (session_id, origin)
);

-- `source` loses its list of joins, so that a new harness needs no migration. SQLite cannot drop a CHECK in place, and
-- renaming a new table into place would fail on any view that a user has made of the old one.
CREATE TABLE edges_of_format_1 AS SELECT * FROM orchestration_edges;
DROP TABLE orchestration_edges;
CREATE TABLE orchestration_edges (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    parent_agent_id TEXT NOT NULL,
    child_agent_id TEXT NOT NULL,
    source TEXT NOT NULL,
    instance TEXT NOT NULL,
    host_id TEXT NOT NULL,
    created_at TEXT,
    UNIQUE (session_id, parent_agent_id, child_agent_id),
    UNIQUE (session_id, child_agent_id)
);
INSERT INTO orchestration_edges
SELECT id, session_id, parent_agent_id, child_agent_id, source, instance, host_id, created_at FROM edges_of_format_1;
DROP TABLE edges_of_format_1;
CREATE INDEX edges_by_session ON orchestration_edges (session_id);
CREATE INDEX edges_by_parent ON orchestration_edges (parent_agent_id);
CREATE INDEX edges_by_child ON orchestration_edges (child_agent_id);
