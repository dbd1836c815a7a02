"""Writes small OpenCode sessions, the same in each of its layouts. Times are seconds from a fixed start."""

import copy
import json
import sqlite3
from contextlib import closing

START_MS = 1_780_000_000_000
LAYOUTS = ("json", "1.x", "2.x")
MODEL = "claude-sonnet-4-5"
TIMES = "time_created integer NOT NULL, time_updated integer NOT NULL"
SESSION = f"id text PRIMARY KEY, parent_id text, directory text NOT NULL, title text, share_url text, {TIMES}"
SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS session ({SESSION});
    CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id text, {TIMES}, data text);
    CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text, session_id text, {TIMES}, data text);
    CREATE TABLE IF NOT EXISTS session_message (
        id text PRIMARY KEY, session_id text, type text, seq integer, {TIMES}, data text
    );
    CREATE TABLE IF NOT EXISTS credential (id text PRIMARY KEY, value text);
"""
SCHEMA_2 = f"""
    CREATE TABLE IF NOT EXISTS session_v2 ({SESSION}, fork_session_id text);
    CREATE TABLE IF NOT EXISTS session_part (
        message_id text, session_id text, ordinal integer, {TIMES}, data text, PRIMARY KEY (message_id, ordinal)
    );
"""


def at(seconds):
    return START_MS + int(seconds * 1000)


def tokens(output=10, **more):
    return {"input": 100, "output": output, "reasoning": 0, "cache": {"read": 0, "write": 0}} | more


class Agent:
    """What OpenCode calls a session. Its messages are kept as 1.x has them."""

    def __init__(self, id="ses_root", created=0, title="Rounding", parent=None, directory="/work/shop"):
        self.id, self.created, self.title, self.parent, self.directory = id, created, title, parent, directory
        self.forked_from = None
        self.messages = []

    def child(self, id, created, label="Tax check", kind="explore"):
        return Agent(id, created, f"{label} (@{kind} subagent)", self.id, self.directory)

    def fork(self, id, created):
        fork = Agent(id, created, f"{self.title} (fork #1)", directory=self.directory)
        fork.forked_from = self.id
        fork.messages = copy.deepcopy(self.messages)
        return fork

    def add(self, t, role, /, *parts, **fields):
        self.messages.append(({"role": role, "time": {"created": at(t)}, **fields}, list(parts)))
        return self

    def prompt(self, t, text="Why is the total wrong?", **fields):
        return self.add(t, "user", {"type": "text", "text": text, **fields})

    def reply(self, t, text=None, thinking=None, **fields):
        """One request, which takes a second unless calls are added to it."""
        parts = [{"type": kind, "text": said} for kind, said in (("reasoning", thinking), ("text", text)) if said]
        usual = {"modelID": MODEL, "providerID": "anthropic", "tokens": tokens(), "cost": 0.01, "finish": "stop"}
        self.add(t, "assistant", {"type": "step-start"}, *parts, **(usual | fields))
        self.messages[-1][0]["time"]["completed"] = at(t + 1)
        return self

    def step(self, t, **fields):
        """A request that goes on to make calls."""
        return self.reply(t, finish="tool-calls", **fields)

    def fail(self, t, name="APIError", message="Overloaded"):
        error = {"name": name, "data": {"message": message, "responseHeaders": {"set-cookie": "zqcookieqz"}}}
        return self.reply(t, error=error, finish=None, tokens=None)

    def call(self, t, tool, input=None, output="", metadata=None, until=None, **state):
        message, parts = self.messages[-1]
        time = {"start": at(t), "end": at(until or t + 1)}
        state = {"status": "completed", "input": input or {}, "output": output, "metadata": metadata or {}} | state
        parts.append({"type": "tool", "tool": tool, "callID": f"call_{at(t)}", "state": state | {"time": time}})
        message["time"]["completed"] = time["end"]
        return self

    def spawn(self, t, child, prompt="See whether rates changed.", result="They did not.", until=None, **input):
        output = f'<task id="{child.id}" state="completed">\n<task_result>\n{result}\n</task_result>\n</task>'
        metadata = {"sessionId": child.id, "background": input.get("background", False)}
        return self.call(t, "task", {"prompt": prompt, **input}, output, metadata, until)

    def numbered(self):
        return [(f"msg_{self.id}_{number:04}", *message) for number, message in enumerate(self.messages)]


def write(folder, layout, *agents, part_rows=False):
    """Adds the agents to a data folder, or writes them again. Returns the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    if layout == "json":
        for agent in agents:
            _write_files(folder / "storage", agent)
        return folder
    with closing(sqlite3.connect(folder / "opencode.db")) as db, db:
        db.executescript(SCHEMA + (SCHEMA_2 if layout == "2.x" else ""))
        for agent in agents:
            if layout == "2.x":
                _insert_2x(db, agent, part_rows)
            else:
                insert_1x(db, agent)
    return folder


def _write_files(storage, agent):
    header = {"id": agent.id, "parentID": agent.parent, "directory": agent.directory, "title": agent.title}
    files = {f"session/shop/{agent.id}": header | {"time": {"created": at(agent.created)}}}
    for id, message, parts in agent.numbered():
        files[f"message/{agent.id}/{id}"] = message
        files |= {f"part/{id}/prt_{number:04}": part for number, part in enumerate(parts)}
    for name, value in files.items():
        (storage / name).parent.mkdir(parents=True, exist_ok=True)
        (storage / f"{name}.json").write_text(json.dumps(value, indent=2))


def _insert(db, table, *values):
    row = [json.dumps(value) if isinstance(value, dict) else value for value in values]
    db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _session_row(agent):
    return agent.id, agent.parent, agent.directory, agent.title, None, at(agent.created), at(agent.created)


def _times(message):
    time = message["time"]
    return time["created"], time.get("completed", time["created"])


def insert_1x(db, agent):
    _insert(db, "session", *_session_row(agent))
    for id, message, parts in agent.numbered():
        _insert(db, "message", id, agent.id, *_times(message), message)
        for number, part in enumerate(parts):
            _insert(db, "part", f"prt_{id}_{number:04}", id, agent.id, *_times(message), part)


def _insert_2x(db, agent, part_rows):
    _insert(db, "session_v2", *_session_row(agent), agent.forked_from)
    for seq, (id, message, parts) in enumerate(agent.numbered()):
        kind, data = _message_2x(message, parts)
        if part_rows and "content" in data:
            for ordinal, part in enumerate(data["content"]):
                _insert(db, "session_part", id, agent.id, ordinal, *_times(message), part)
            data["content"] = []
        _insert(db, "session_message", id, agent.id, kind, seq, *_times(message), data)


def _message_2x(message, parts):
    data = copy.deepcopy(message)
    kind = data.pop("role")
    if kind == "user":
        kind = "synthetic" if all(part.get("synthetic") for part in parts) else "user"
        return kind, data | {"text": parts[0].get("text", "")}
    if kind != "assistant":
        return kind, data
    data["model"] = {"id": data.pop("modelID"), "providerID": data.pop("providerID")}
    (data["tokens"] or {}).pop("total", None)
    if error := data.get("error"):
        error_type = "aborted" if error["name"] == "MessageAbortedError" else "provider.unknown"
        data |= {"finish": "error", "error": {"type": error_type, "message": error["data"]["message"]}}
    if data.get("summary"):
        return "compaction", data | {"summary": "So far", "status": "completed", "finish": None}
    return kind, data | {"content": [_part_2x(part) for part in parts if part["type"] != "step-start"]}


def _part_2x(part):
    if part["type"] != "tool":
        return part
    state = dict(part["state"])
    time = state.pop("time")
    state["content"] = [{"type": "text", "text": state.pop("output")}]
    if isinstance(state.get("error"), str):
        state["error"] = {"type": "tool.execution", "message": state["error"]}
    times = {"created": time["start"], "completed": time["end"]}
    return {"type": "tool", "id": part["callID"], "name": part["tool"], "state": state, "time": times}
