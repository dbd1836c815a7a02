"""Writes small Codex rollouts. Times are seconds from the start of the session."""

import json
from datetime import UTC, datetime

START_MS = 1_800_000_000_000
CWD = "/work/shop"


def uuid_at(t, serial=0):
    """As Codex's ids do, these sort by time."""
    digits = f"{START_MS + int(t * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-{serial:012x}"


def stamp(t):
    return datetime.fromtimestamp(START_MS / 1000 + t, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def counts(input, output, cached=0):
    return {"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output}


class Rollout:
    """One file. Each method adds records, and returns the rollout."""

    def __init__(self, t=0, rollout_id=None, **header):
        self.id = header.setdefault("id", uuid_at(t))
        self.name = f"rollout-2027-01-15T08-00-00-{self.id}{'_' + rollout_id if rollout_id else ''}.jsonl"
        self.records = []
        self.add(t, "session_meta", **{"timestamp": stamp(t), "cwd": CWD, "model_provider": "openai", **header})

    def add(self, t, record_type, /, **payload):
        line = {"timestamp": stamp(t), "ordinal": len(self.records), "type": record_type, "payload": payload}
        self.records.append(line)
        return self

    def event(self, t, event_type, /, **fields):
        return self.add(t, "event_msg", type=event_type, **fields)

    def seen(self, t, item_type, /, **fields):
        """What the model sees."""
        return self.add(t, "response_item", type=item_type, **fields)

    def item(self, t, item_type, /, **fields):
        return self.event(t, "item_completed", item={"type": item_type, **fields})

    def turn(self, t, model="gpt-5"):
        return self.event(t, "task_started", turn_id=uuid_at(t, 1)).add(t, "turn_context", model=model, cwd=CWD)

    def user(self, t, text):
        return self.seen(t, "message", role="user", content=[{"type": "input_text", "text": text}])

    def prompt(self, t, text="Go on."):
        return self.turn(t).user(t, text).item(t, "UserMessage", content=[{"type": "text", "text": text}])

    def think(self, t, text):
        self.item(t, "Reasoning", summary_text=[text])
        return self.seen(t, "reasoning", summary=[{"type": "summary_text", "text": text}], content=None)

    def reply(self, t, text="Done."):
        self.item(t, "AgentMessage", content=[{"type": "Text", "text": text}])
        return self.seen(t, "message", role="assistant", content=[{"type": "output_text", "text": text}])

    def usage(self, t, input=100, output=10, cached=0):
        usage = counts(input, output, cached)
        return self.add(t, "token_usage_record", thread_id=self.id, response_id=f"resp_{t}", usage=usage)

    def count(self, t, last, total):
        """An older file's record of tokens. Each is a pair of input and output."""
        return self.event(
            t, "token_count", info={"last_token_usage": counts(*last), "total_token_usage": counts(*total)}
        )

    def complete(self, t, **fields):
        return self.event(t, "task_complete", **fields)

    def answer(self, t, text="Done."):
        return self.reply(t, text).usage(t).complete(t, last_agent_message=text)

    def call(self, t, tool, call_id, **arguments):
        return self.seen(t, "function_call", name=tool, call_id=call_id, arguments=json.dumps(arguments))

    def output(self, t, call_id, output=""):
        text = json.dumps(output) if isinstance(output, dict) else output
        return self.seen(t, "function_call_output", call_id=call_id, output=text)

    def script(self, t, call_id, source):
        return self.seen(t, "custom_tool_call", name="exec", call_id=call_id, input=source)

    def script_output(self, t, call_id, *printed, state="completed"):
        texts = (f"Script {state}\nWall time 0.2 seconds\nOutput:\n", *printed)
        parts = [{"type": "input_text", "text": text} for text in texts]
        return self.seen(t, "custom_tool_call_output", call_id=call_id, output=parts)

    def ran(self, t, item_id, command, output="", exit_code=0):
        words = ["/bin/bash", "-lc", command]
        fields = {"command": words, "cwd": f"file://{CWD}", "aggregated_output": output, "exit_code": exit_code}
        return self.item(t, "CommandExecution", id=item_id, **fields)

    def added(self, t, item_id, path, content):
        changes = {f"{CWD}/{path}": {"type": "add", "content": content}}
        return self.item(t, "FileChange", id=item_id, changes=changes, status="completed")

    def reach(self, t, tool, kind, path, thread_id, **arguments):
        """A call of the second tool set that Codex accepted."""
        call_id = f"call_{tool}_{t}"
        self.call(t, tool, call_id, **arguments)
        self.item(t, "SubAgentActivity", id=call_id, kind=kind, agent_thread_id=thread_id, agent_path=path)
        return self.output(t, call_id)

    def receive(self, t, kind, author, text):
        heading = f"Message Type: {kind}\nTask name: /root\nSender: {author}\nPayload:\n"
        content = [{"type": "input_text", "text": heading + text}]
        if text.startswith("gAAAAA"):
            content = [
                {"type": "input_text", "text": heading},
                {"type": "encrypted_content", "encrypted_content": text},
            ]
        return self.seen(t, "agent_message", author=author, content=content)

    def spawn(self, t, name, task="Look into it.", **header):
        """Returns the child, which has been given its task."""
        path = f"/root/{name}"
        child = Rollout(t, parent_thread_id=self.id, agent_path=path, **header)
        self.reach(t, "spawn_agent", "started", path, child.id, task_name=name, message=task)
        return child.turn(t).receive(t, "NEW_TASK", "/root", task)

    def fork(self, t, **header):
        """Returns a new thread that opens with a copy of this one, stamped anew."""
        fork = Rollout(t, forked_from_id=self.id, **header)
        fork.records += [{**record, "timestamp": stamp(t)} for record in self.records]
        return fork

    def text(self):
        return "".join(json.dumps(record) + "\n" for record in self.records)

    def write(self, codex_home, folder="sessions/2027/01/15"):
        path = codex_home / folder / self.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text())
        return path
