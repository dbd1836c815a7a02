"""Writes small Gemini CLI sessions. Times are seconds after the start."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

import runatlas
from runatlas.model.conversation import unpack
from runatlas.readers.discovery import find_sessions, read_session
from runatlas.readers.protocol import ReadOptions

ROOT = "5e551011-0000-4000-8000-000000000001"
CHILD = "c0000000-0000-4000-8000-000000000001"
CWD = "/work/shop"
START = datetime(2026, 2, 2, 9, tzinfo=UTC)


def at(t):
    return (START + timedelta(seconds=t)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def header(t=0, session=ROOT, kind="main", cwd=CWD, **more):
    project_hash = hashlib.sha256(cwd.encode()).hexdigest()
    fields = {"sessionId": session, "projectHash": project_hash, "startTime": at(t), "lastUpdated": at(t)}
    return fields | ({"kind": kind} if kind else {}) | more


def message(t, type_, content, **more):
    return {"id": f"{type_}-{t}", "timestamp": at(t), "type": type_, "content": content} | more


def prompt(t, text="Fix the total.", **more):
    return message(t, "user", [{"text": text}], **more)


def reply(t, text="", *calls, thinking="", **tokens):
    """A paid response, of 100 tokens in and 10 out unless told otherwise."""
    counts = {"input": 100, "output": 10, "cached": 0, "thoughts": 0, "tool": 0} | tokens
    thoughts = [{"subject": "Plan", "description": thinking, "timestamp": at(t)}] if thinking else []
    more = {"toolCalls": list(calls)} if calls else {}
    return message(t, "gemini", text, thoughts=thoughts, tokens=counts, model="gemini-2.5-pro", **more)


def call(t, name, args, output="", status="success", **more):
    """One that ended at `t`, or with the status `scheduled` was asked for then."""
    fields = {"id": f"{name}-{t}", "name": name, "args": args, "status": status, "timestamp": at(t)} | more
    if status == "scheduled":
        return fields
    response = {"output" if status == "success" else "error": output}
    return fields | {"result": [{"functionResponse": {"id": fields["id"], "name": name, "response": response}}]}


def shell(t, command, printed, notes=""):
    output = f"<untrusted_context>\nOutput: {printed}\n{notes}Process Group PGID: 7\n</untrusted_context>"
    return call(t, "run_shell_command", {"command": command}, output)


def edit(t, path, old, new):
    diff = f"Index: x\n====\n--- x\tCurrent\n+++ x\tProposed\n@@ -1,1 +1,1 @@\n-{old}\n+{new}\n"
    args = {"file_path": path, "old_string": old, "new_string": new}
    return call(t, "replace", args, "Modified.", resultDisplay={"filePath": f"{CWD}/{path}", "fileDiff": diff})


def todos(t, **statuses):
    listed = [{"description": text, "status": status} for text, status in statuses.items()]
    return call(t, "write_todos", {"todos": listed})


def invoke(t, task, result="Fine.", reason="GOAL", agent="explore", **more):
    output = f"Subagent '{agent}' finished.\nTermination Reason: {reason}\nResult:\n{result}"
    return call(t, "invoke_agent", {"agent_name": agent, "prompt": task}, output, **more)


def child(t, task, result="Fine.", agent_id=CHILD):
    """The records of a subagent that starts at `t`. It completes two seconds later, unless `result` is None."""
    records = [header(t, agent_id, "subagent"), prompt(t, task)]
    if result is None:
        return records
    return [*records, reply(t + 1, "", call(t + 2, "complete_task", {"result": result}))]


def write(home, *records, name=None, ending=".jsonl", cwd=CWD, project="shop"):
    """One file below `home`, named after its header. With `cwd=None` the project's folder is not noted."""
    head, *messages = records
    chats = home / ".gemini/tmp" / project / "chats"
    if name is None and head.get("kind") == "subagent":
        name = f"{ROOT}/{head['sessionId']}"
    path = chats / ((name or f"session-2026-02-02T09-00-{head['sessionId'][:8]}") + ending)
    path.parent.mkdir(parents=True, exist_ok=True)
    if cwd:
        (chats.parent / ".project_root").write_text(cwd)
    if ending == ".json":
        path.write_text(json.dumps(head | {"messages": messages}, indent=2))
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(path):
    (trace,) = runatlas.read(path)
    return trace


def words(path):
    """The texts of the one session's conversation, with the part that each is."""
    (found,) = find_sessions(path)
    return [(kept.part, kept.text) for kept in unpack(read_session(found, ReadOptions(keeps_words=True)).conversation)]
