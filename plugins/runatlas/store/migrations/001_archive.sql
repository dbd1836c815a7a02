-- The contract: sessions, agents, orchestration_edges and token_usage. Times named *_at are ISO 8601, in UTC.

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    harness TEXT NOT NULL,
    host_id TEXT NOT NULL,
    forked_from TEXT,
    started_at TEXT,
    ended_at TEXT,
    -- Sorts older sessions first. The oldest session that holds a response pays for it.
    seniority TEXT NOT NULL,
    -- One to a line.
    branches TEXT NOT NULL,
    -- Changes whenever anything that a page could show does.
    digest TEXT NOT NULL
);

CREATE TABLE agents (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    public_id TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('main', 'task', 'advisor', 'system')),
    workflow_id TEXT,
    outcome TEXT CHECK (outcome IN ('done', 'failed', 'stopped')),
    PRIMARY KEY (session_id, id)
) WITHOUT ROWID;

CREATE TABLE orchestration_edges (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    parent_agent_id TEXT NOT NULL,
    child_agent_id TEXT NOT NULL,
    source TEXT NOT NULL CHECK (source IN (
        'directory', 'tool_use', 'queue_operation', 'task_notification', 'teammate_name', 'legacy_explore',
        'prompt_match'
    )),
    instance TEXT NOT NULL,
    host_id TEXT NOT NULL,
    created_at TEXT,
    UNIQUE (session_id, parent_agent_id, child_agent_id),
    UNIQUE (session_id, child_agent_id)
);
CREATE INDEX edges_by_session ON orchestration_edges (session_id);
CREATE INDEX edges_by_parent ON orchestration_edges (parent_agent_id);
CREATE INDEX edges_by_child ON orchestration_edges (child_agent_id);

-- Every response that a session's own files do not mark as copied.
CREATE TABLE responses (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    request_key TEXT,
    agent_id TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_5m_tokens INTEGER NOT NULL,
    cache_write_1h_tokens INTEGER NOT NULL,
    -- The older session that has it too.
    copied_from TEXT
);
CREATE INDEX responses_by_session ON responses (session_id);
CREATE INDEX responses_by_key ON responses (key);
CREATE INDEX responses_by_request ON responses (request_key) WHERE request_key IS NOT NULL;

CREATE VIEW token_usage AS
SELECT
    session_id, agent_id, model,
    sum(input_tokens) AS input_tokens,
    sum(output_tokens) AS output_tokens,
    sum(cache_read_tokens) AS cache_read_tokens,
    sum(cache_write_5m_tokens) AS cache_write_5m_tokens,
    sum(cache_write_1h_tokens) AS cache_write_1h_tokens
FROM responses
WHERE copied_from IS NULL
GROUP BY session_id, agent_id, model;

-- The archive itself: a session's Trace as JSON, once from its transcripts and once from its trace files.
-- They are kept apart, so that what came from a trace file can go when the file does.
CREATE TABLE readings (
    session_id TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('transcripts', 'trace files')),
    -- Of the files' names, sizes and times, and of the parser.
    fingerprint TEXT NOT NULL,
    -- JSON: the largest size that each file has had.
    sizes BLOB NOT NULL,
    trace BLOB NOT NULL,
    PRIMARY KEY (session_id, origin)
);

-- Where a session was found, which decides the settings that select it after its files have gone.
CREATE TABLE sightings (
    session_id TEXT NOT NULL,
    origin TEXT NOT NULL,
    -- A path, `auto`, or `auto:` and the repo in which the session ran.
    place TEXT NOT NULL,
    PRIMARY KEY (session_id, origin, place)
) WITHOUT ROWID;

CREATE TABLE forgotten (session_id TEXT PRIMARY KEY) WITHOUT ROWID;
