"""Finds each agent's parent. No evidence, no edge."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from runatlas.model import MAIN, Join
from runatlas.model.values import one_line
from runatlas.readers.claude_code.calls import SPAWNING_TOOLS, Call
from runatlas.readers.claude_code.notifications import Carrier
from runatlas.readers.claude_code.records import Sidecar
from runatlas.readers.claude_code.thread import Thread
from runatlas.readers.claude_code.transcript import Transcripts

_NAME_IN_ID = re.compile(r"a(.+)-[0-9a-f]{16}")


class Origin(NamedTuple):
    parent_id: str
    call: Call | None


class Spawn(NamedTuple):
    parent_id: str
    call: Call | None
    source: Join


class Evidence:
    """The session's calls and notifications, indexed in the ways that the joins ask for."""

    def __init__(self, transcripts: Transcripts, threads: Mapping[str, Thread]) -> None:
        self.transcripts = transcripts
        self.threads = threads
        self.calls: dict[str | None, Origin] = {}
        self.named_by_result: dict[str, Origin] = {}
        self.launches: dict[str | None, Origin] = {}
        self.teammates: dict[str | None, list[Origin]] = defaultdict(list)
        self.prompts: dict[str | None, list[Origin]] = defaultdict(list)
        self.notified: dict[tuple[Carrier, str], Origin] = {}
        calls = ((call, thread.id) for thread in threads.values() for call in thread.calls.values() if call.input)
        for call, agent_id in sorted(calls, key=lambda pair: pair[0].start_ms or 0):
            self._index(call, Origin(agent_id, call))
        for notification in transcripts.notifications:
            if origin := self.calls.get(notification.call_id):
                self.notified.setdefault((notification.carrier, notification.task_id), origin)

    def _index(self, call: Call, origin: Origin) -> None:
        if call.tool == "Workflow" and call.result and call.result.run_id:
            self.launches.setdefault(call.result.run_id, origin)
        if call.tool not in SPAWNING_TOOLS and call.tool != "Skill":
            return
        self.calls.setdefault(call.id, origin)
        if call.result and call.result.agent_id:
            self.named_by_result.setdefault(call.result.agent_id, origin)
        elif is_teammate_call(call):
            self.teammates[call.given_name].append(origin)
        elif call.arguments.prompt:
            self.prompts[call.arguments.prompt].append(origin)

    def agent_ids(self) -> Iterator[str]:
        """The agents that a call is known to have spawned, whether or not their transcripts are here."""
        yield from self.named_by_result
        yield from (task_id for _, task_id in self.notified)
        yield from (agent for agent, call_id in self.transcripts.progress_calls.items() if call_id in self.calls)


def is_teammate_call(call: Call) -> bool:
    if call.failed or not call.given_name:
        return False
    return call.status == "teammate_spawned" or (call.status is None and bool(call.arguments.team_name))


def by_directory(child: Thread, evidence: Evidence) -> Origin | None:
    return evidence.launches.get(child.run_id)


def by_tool_use(child: Thread, evidence: Evidence) -> Origin | None:
    origin = (
        evidence.calls.get(child.sidecar.tool_use_id)
        or evidence.named_by_result.get(child.id)
        or evidence.calls.get(evidence.transcripts.progress_calls.get(child.id))
    )
    if origin is None and child.sidecar.tool_use_id:
        # The call is in a transcript that is absent, but the sidecar says whose it was.
        parent = evidence.threads.get(child.sidecar.parent_agent_id or "")
        return Origin(parent.id, None) if parent and not parent.turns else None
    return origin


def by_queue_operation(child: Thread, evidence: Evidence) -> Origin | None:
    return evidence.notified.get(("queue_operation", child.id))


def by_task_notification(child: Thread, evidence: Evidence) -> Origin | None:
    return evidence.notified.get(("task_notification", child.id))


def by_teammate_name(child: Thread, evidence: Evidence) -> Origin | None:
    team, in_id = one_line(child.sidecar.team_name), _NAME_IN_ID.fullmatch(child.id)
    name = child.sidecar.name or (in_id[1] if in_id else child.sidecar.agent_type)
    matches = [
        origin
        for origin in evidence.teammates.get(one_line(name) or "", ())
        if origin.call and (team is None or origin.call.team in (team, None))
    ]
    return matches[0] if len(matches) == 1 else None


def by_legacy_explore(child: Thread, evidence: Evidence) -> Origin | None:
    parent_id = evidence.transcripts.progress_mentions.get(child.id)
    return Origin(parent_id, None) if parent_id and child.sidecar == Sidecar(agent_type="Explore") else None


def by_prompt_match(child: Thread, evidence: Evidence) -> Origin | None:
    """Each call spawns one agent, so equal prompts are paired in order of time. A call that had ended spawned none."""
    waiting = evidence.prompts.get(child.prompt, []) if child.inline else []
    for index, (_, call) in enumerate(waiting):
        if call and not (call.end_ms and child.start_ms and call.end_ms < child.start_ms):
            return waiting.pop(index)
    return None


# Order matters: the first join that names a parent wins, and inference comes last.
JOINS: tuple[tuple[Join, Callable[[Thread, Evidence], Origin | None]], ...] = (
    ("directory", by_directory),
    ("tool_use", by_tool_use),
    ("queue_operation", by_queue_operation),
    ("task_notification", by_task_notification),
    ("teammate_name", by_teammate_name),
    ("legacy_explore", by_legacy_explore),
    ("prompt_match", by_prompt_match),
)


def join_children(children: Iterable[Thread], evidence: Evidence) -> dict[str, Spawn]:
    spawns: dict[str, Spawn] = {}
    for child in children:
        if child.id == MAIN:
            continue
        for source, join in JOINS:
            origin = join(child, evidence)
            if origin and not _descends_from(origin.parent_id, child.id, spawns):
                spawns[child.id] = Spawn(*origin, source)
                break
    return spawns


def _descends_from(agent_id: str, ancestor_id: str, spawns: Mapping[str, Spawn]) -> bool:
    while agent_id != ancestor_id and agent_id in spawns:
        agent_id = spawns[agent_id].parent_id
    return agent_id == ancestor_id
