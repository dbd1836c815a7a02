"""Drives `runatlas mcp` over stdio with the official client."""

import json
import re

from runatlas.project.manifest import MCP_TOOLS
from tests.mcp_client import with_client

SESSION = "11111111-2222-4333-8444-555555555555"


def as_agent(role, conversation):
    return with_client(conversation, "--role", role)


def proposal(name, description):
    params = {"description": description, "module": "accounts"}
    return {"action": "ProposeAPI", "object": f"API:{name}", "why": "Support asked for it.", "params": params}


def transcript(folder, calls):
    """A Claude Code session that made each call, by its tool-use id, and got that output."""
    lines = [{"type": "user", "message": {"role": "user", "content": "Add the endpoints"}}]
    for call, output in calls.items():
        use = {"type": "tool_use", "id": call, "name": "mcp__runatlas__invoke", "input": {}}
        result = {"type": "tool_result", "tool_use_id": call, "content": [{"type": "text", "text": output}]}
        message = {"id": f"msg_{call}", "role": "assistant", "model": "claude-sonnet-4-5", "content": [use]}
        lines += [{"type": "assistant", "message": message}]
        lines += [{"type": "user", "message": {"role": "user", "content": [result]}}]
    shared = {"sessionId": SESSION, "cwd": str(folder), "version": "2.1.0"}
    return "".join(
        json.dumps(line | shared | {"uuid": f"u{n}", "timestamp": f"2026-12-14T09:00:{n:02}Z"}) + "\n"
        for n, line in enumerate(lines)
    )


def test_dont_rebuild_that_api(team, model, monkeypatch):
    from click.testing import CliRunner

    from runatlas.cli import main

    team.invoke("architect", "ProposeAPI", "reset_password", description="Email a password reset link to a user")
    team.invoke("architect", "ProposeAPI", "resize_image", description="Scale a photo to a given width")
    monkeypatch.delenv("RUNATLAS_SIMILARITY")

    async def develop(client):
        again = proposal("recover_login", "Help someone who forgot their credentials get back into the account by mail")
        novel = proposal("convert_currency", "Turn euros into dollars at today's rate")
        meta = {"claudecode/toolUseId": "toolu_01NovelProposal"}
        return await client.call_tool("invoke", again), await client.call_tool("invoke", novel, meta=meta)

    again, novel = as_agent("developer", develop)
    flagged, passed = again.structured_content, novel.structured_content
    assert (flagged["outcome"], passed["outcome"], len(passed["precedents"])) == ("FLAG", "PASS", 3)
    assert re.search(r"Nearest: API:reset_password \(0\.\d\d, all-MiniLM-L6-v2\)", flagged["reasons"][0])
    assert f"recorded {flagged['record']}" in again.content[0].text

    async def come_next(client):
        return await client.call_tool("query", {"query": "account recovery and exchange rates"})

    hits = {hit["object"]: hit for hit in as_agent("integrator", come_next).structured_content["precedents"]}
    assert (hits["API:convert_currency"]["role"], len(hits["API:recover_login"]["flags"])) == ("developer", 1)

    # One record is tied to the session by its receipt, and the other by the tool-use id alone.
    calls = {"toolu_01SecondAttempt": again.content[0].text, "toolu_01NovelProposal": "[output cleared]"}
    team.write(f"logs/{SESSION}.jsonl", transcript(team.root, calls))
    built = CliRunner().invoke(main, ["build", "--source", "logs", "-d", "site"], catch_exceptions=False)
    assert built.exit_code == 0, built.output
    (session,) = team.root.glob(f"site/**/sessions/{SESSION}/index.html")
    pages = {file.parent.name[:-9]: file for file in team.root.glob("site/**/project/objects/*/index.html")}
    assert all(file.read_text().lstrip().startswith("<!doctype html>") for file in pages.values())
    linked = {
        name: (f"sessions/{SESSION}/" in file.read_text(), file.parent.name in session.read_text())
        for name, file in pages.items()
        if name.startswith("api-")
    }
    assert linked == {
        "api-recover-login": (True, True),
        "api-convert-currency": (True, True),
        "api-reset-password": (False, False),
        "api-resize-image": (False, False),
    }


def test_the_role_is_fixed_and_every_tool_answers(team):
    async def talk(client):
        tools = (await client.list_tools()).tools
        assert tuple(tool.name for tool in tools) == MCP_TOOLS
        assert not any("role" in tool.input_schema["properties"] for tool in tools)

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        context = {"confidence_score": 0.5, "quantitative_data": {"ms": 3}, "supporting_sentences": ["a", "b"]}
        assert (await call("emit", title="Use SQLite", why="One file.", context=context))["outcome"] == "PASS"
        link = {"source": "Decision:Use SQLite", "type": "applies_to", "target": "Module:db"}
        assert (await call("emit", **link))["outcome"] == "REJECT"
        assert (await call("emit", **link, why="It stores."))["outcome"] == "PASS"
        approval = await call("invoke", action="ApproveArchitecture", object="Use SQLite", why="Yes.", role="manager")
        assert "developer may not use ApproveArchitecture" in str(approval)
        shown = await call("show", object="Decision:Use SQLite")
        assert (shown["state"], shown["history"][0]["context"]["quantitative_data"]) == ("proposed", '{"ms": 3}')
        assert "Task:none does not exist" in await call("show", object="Task:none")
        assert (await call("manifest"))["role"] == "developer"
        assert await call("sessions") == {"total": 0, "sessions": []}

    as_agent("developer", talk)
    assert len(team.records()) == 2
