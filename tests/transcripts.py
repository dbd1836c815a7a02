"""Writes Claude Code transcripts for tests. Times are seconds from 09:00 UTC on 2026-09-14."""

import itertools
import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2026, 9, 14, 9, tzinfo=UTC)
FIRST = "11111111-1111-4111-8111-111111111111"
SECOND = "22222222-2222-4222-8222-222222222222"
THIRD = "33333333-3333-4333-8333-333333333333"
SONNET, OPUS, HAIKU = "claude-sonnet-4-6", "claude-opus-4-7", "claude-haiku-4-5"
RUN = "wf_0a1b2c3d-4e5"


def stamp(seconds, start=START):
    return (start + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def tokens(output=100, fresh=10, read=0, write=0, hour=0, **more):
    return {
        "input_tokens": fresh,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write + hour,
        "cache_creation": {"ephemeral_5m_input_tokens": write, "ephemeral_1h_input_tokens": hour},
        **more,
    }


class Transcript:
    def __init__(self, session, name, **common):
        self.session, self.name, self.common, self.records = session, name, common, []

    def add(self, kind, t=None, **fields):
        record = {"type": kind, "sessionId": self.session.id}
        if t is not None:
            record |= {
                "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, self.session.fresh("record"))),
                "parentUuid": self.records[-1].get("uuid") if self.records else None,
                "timestamp": stamp(t, self.session.start),
                "cwd": str(self.session.cwd),
                "gitBranch": self.session.branch,
                **self.common,
            }
        self.records.append(record | fields)
        return self

    def prompt(self, t, text="Do the task.", **fields):
        return self.add("user", t, message={"role": "user", "content": text}, **fields)

    def reply(self, t, text="Done.", *, usage=None, model=SONNET, stop="end_turn", id=None, blocks=None, **fields):
        id = id or self.session.fresh("msg")
        content = blocks or [{"type": "text", "text": text}]
        message = {"id": id, "model": model, "content": content, "stop_reason": stop, "usage": usage or tokens()}
        return self.add("assistant", t, message=message, **{"requestId": f"req_{id}", **fields})

    def call(self, t, tool, call_id, *, model=SONNET, **given):
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
        return self.reply(t, stop="tool_use", blocks=[block], model=model)

    def result(self, t, call_id, text="ok", *, error=False, **detail):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": error}
        return self.add("user", t, message={"content": [block]}, **({"toolUseResult": detail} if detail else {}))

    def fail(self, t):
        return self.reply(t, "API Error: 500", model="<synthetic>", usage=tokens(0, 0), isApiErrorMessage=True)

    def notify(self, t, agent_id, call_id, status="completed", queued=True):
        text = (
            f"<task-notification>\n<task-id>{agent_id}</task-id>\n<tool-use-id>{call_id}</tool-use-id>\n"
            f"<status>{status}</status>\n</task-notification>"
        )
        if queued:
            return self.add(
                "queue-operation", timestamp=stamp(t, self.session.start), operation="enqueue", content=text
            )
        return self.prompt(t, text)

    def spawn(self, t, agent_id, label="Look around", *, background=False, prompt="Do the task.", **given):
        """The call, and the child's transcript with its prompt. The call's id is `call_<agent id>`."""
        self.call(t, "Agent", f"call_{agent_id}", description=label, prompt=prompt, **given)
        if background:
            self.result(t, f"call_{agent_id}", status="async_launched", agentId=agent_id)
        return self.session.agent(agent_id, toolUseId=f"call_{agent_id}").prompt(t, prompt)

    def hear(self, t, agent_id):
        return self.result(t, f"call_{agent_id}", "Done.", status="completed", agentId=agent_id)

    def copy(self, other, **changes):
        self.records += [record | changes for record in other.records]
        return self


class Session:
    def __init__(self, id=FIRST, *, title=None, cwd="/work/shop", branch="main", start=START):
        self.id, self.cwd, self.branch, self.start = id, cwd, branch, start
        self._numbers = itertools.count(1)
        self.transcripts, self.documents = {}, {}
        self.main = self.transcript(f"{id}.jsonl")
        if title:
            self.main.add("ai-title", aiTitle=title)

    def fresh(self, kind):
        return f"{kind}_{self.id[:8]}_{next(self._numbers)}"

    def transcript(self, name, **common):
        return self.transcripts.setdefault(name, Transcript(self, name, **common))

    def agent(self, agent_id, *, run=None, flat=False, **sidecar):
        folder = "" if flat else f"{self.id}/subagents/" + (f"workflows/{run}/" if run else "")
        if sidecar:
            self.documents[f"{folder}agent-{agent_id}.meta.json"] = sidecar
        return self.transcript(f"{folder}agent-{agent_id}.jsonl", isSidechain=True, agentId=agent_id)

    def journal(self, run=RUN):
        return self.transcript(f"{self.id}/subagents/workflows/{run}/journal.jsonl")

    def launch(self, t, run=RUN):
        return self.main.call(t, "Workflow", f"call_{run}").result(t, f"call_{run}", status="async_launched", runId=run)

    def step(self, agent_id, start, end, *, result="Fine.", prompt="Do the step.", **started):
        """An agent of the run. With `result=None` it never reports back."""
        self.journal().add("started", key=agent_id, agentId=agent_id, **started)
        if result is not None:
            self.journal().add("result", key=agent_id, agentId=agent_id, result=result)
        return self.agent(agent_id, run=RUN).prompt(start, prompt).reply(end, result or "Lost.")

    def files(self):
        lines = {name: [json.dumps(r) + "\n" for r in t.records] for name, t in self.transcripts.items() if t.records}
        texts = {name: "".join(records) for name, records in lines.items()}
        return {
            name: text.encode()
            for name, text in (texts | {n: json.dumps(d) for n, d in self.documents.items()}).items()
        }

    def write(self, projects):
        """Returns the project's folder."""
        folder = Path(projects, "-work-shop")
        for name, data in self.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder


def family(id=FIRST, **options):
    """Main waits for a1, which waits for a3; a2 runs in the background and falls silent. Eight responses."""
    session = Session(id, **{"title": "Tidy the checkout", **options})
    main = session.main.prompt(0, "Please tidy the checkout code.")
    main.spawn(1, "a2", "Scout", background=True).call(3, "Bash", "call_ls", command="ls src")
    api = main.spawn(2, "a1", "API", prompt="Rework the API.", subagent_type="builder")
    api.spawn(4, "a3", "Tests").reply(14, "All green.", usage=tokens(100_000), model=OPUS)
    api.hear(15, "a3").reply(17, "The API is tidy.")
    main.hear(18, "a1").reply(20)
    main.prompt(620, "Thanks.").reply(621)
    return session


def workflow(id=FIRST, **options):
    """A run of three layers: b1, then b2, b3 (which never reports back) and b4, then b5."""
    session = Session(id, **{"title": "Review the release", **options})
    session.main.prompt(0)
    session.launch(1).reply(2)
    session.step("b1", 2, 6, label="plan", result="The ledger rounds every refund down to whole cents twice.")
    session.step("b2", 6, 10, label="check:cart", prompt="Given: the ledger rounds every refund down to whole cents.")
    session.step("b3", 6, 9, label="check:tax", result=None)
    session.step("b4", 7, 16, label="check:ledger")
    session.step("b5", 16, 22, label="merge")
    return session
