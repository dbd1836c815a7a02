NYGARD = """# 1. Use Postgres

Date: 14 Dec 2026

## Status

Superseded by [2. Use SQLite](0002-use-sqlite.md)

## Context

We need transactions.

## Decision

We will run Postgres.
"""
MADR = """---
status: "accepted"
date: 2026-12-16
---
# Use SQLite

## Context and Problem Statement

Laptops have no server.

## Decision Outcome

Chosen option: "SQLite", because it is one file.
"""


def test_adr_and_madr_files_are_decisions_read_in_place(solo):
    solo.write("docs/adr/0001-use-postgres.md", NYGARD.replace("\n", "\r\n").encode("utf-8-sig"))
    solo.write("docs/design/0002-use-sqlite.md", MADR)
    solo.write("docs/blog/2026-12-01-sqlite.md", "---\nstatus: new\n---\n# SQLite and Postgres")
    hits = sorted(solo.json("why", "sqlite postgres")["precedents"], key=lambda hit: hit["object"])
    assert [(hit["title"], hit["status"], hit["at"], hit["why"]) for hit in hits] == [
        ("Use Postgres", "superseded by Decision:0002-use-sqlite", "2026-12-14", "We need transactions."),
        ("Use SQLite", "accepted", "2026-12-16", "Laptops have no server."),
    ]
    assert not solo.folder.exists()


def test_an_adr_can_be_linked_and_follows_its_file(team):
    team.write("docs/decisions/0002-use-sqlite.md", MADR)
    assert team.link("architect", "Decision:0002-use-sqlite", "applies_to", "Module:db")["outcome"] == "PASS"
    team.write("docs/decisions/0002-use-sqlite.md", "# Use SQLite\n\n* **Status:** Rejected\n")
    assert team.json("show", "Decision:0002-use-sqlite")["state"] == "rejected"
    assert team.run("check").exit_code == 0
