-- A cache of a project folder. It holds nothing that cannot be read again from the files.
CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, record TEXT) WITHOUT ROWID;

CREATE TABLE records (id TEXT PRIMARY KEY, object TEXT NOT NULL, at_ms INTEGER NOT NULL, json BLOB NOT NULL);
CREATE INDEX records_by_object ON records (object, id);

-- Every time that a link was stated. The latest statement is the one that holds.
CREATE TABLE links (
    source TEXT NOT NULL, type TEXT NOT NULL, target TEXT NOT NULL,
    record TEXT NOT NULL, at_ms INTEGER NOT NULL, from_ms INTEGER, until_ms INTEGER
);
CREATE INDEX links_by_source ON links (source, type);
CREATE INDEX links_by_target ON links (target, type);
CREATE INDEX links_by_record ON links (record);

-- What precedent search looks through: one row for each decision and each piece of inventory.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, object TEXT NOT NULL UNIQUE, type TEXT NOT NULL,
    live INTEGER NOT NULL, since_ms INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'porter unicode61');
CREATE VIRTUAL TABLE word_counts USING fts5vocab (words, 'row');
CREATE TABLE vectors (text TEXT PRIMARY KEY, vector BLOB NOT NULL);
