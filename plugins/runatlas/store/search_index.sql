-- What the text was gated under. An index that was made under anything else is thrown away whole.
CREATE TABLE IF NOT EXISTS made_under (key TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, key TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    -- Of the entries that share one, only the best is an answer.
    place TEXT NOT NULL,
    at_ms INTEGER,
    is_tool_text INTEGER NOT NULL,
    -- The text's words as they are compared, with a space at each end.
    folded TEXT NOT NULL,
    -- The whole entry as JSON, and its CRC-32: SQLite notices damage to its own structure, but not to a value.
    checksum INTEGER NOT NULL,
    entry BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_session ON entries (session_id);

-- Trigrams find any part of an identifier or a path, and words in scripts that use no spaces. They only narrow the
-- entries down, and `folded` decides, so their positions need not be kept.
CREATE VIRTUAL TABLE IF NOT EXISTS trigrams USING fts5 (
    folded, content = entries, content_rowid = id, tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0
);
