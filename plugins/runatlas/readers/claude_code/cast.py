"""Works out who took part in a session: one thread for each agent, and who spawned it."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from runatlas.model import MAIN, AgentKind
from runatlas.model.values import one_line
from runatlas.readers.claude_code.copies import drop_copies, drop_replays, merge_threads
from runatlas.readers.claude_code.joins import Evidence, Spawn, join_children
from runatlas.readers.claude_code.notifications import TEAMMATE_TAG
from runatlas.readers.claude_code.records import Sidecar
from runatlas.readers.claude_code.thread import Thread
from runatlas.readers.claude_code.transcript import MODEL_CALLS, Transcripts
from runatlas.readers.claude_code.workflows import Workflow

_SYSTEM_ID = re.compile(rf"a(?:compact|side_question|prompt_suggestion)-|{MODEL_CALLS}$")


class Cast(NamedTuple):
    threads: dict[str, Thread]
    spawns: dict[str, Spawn]
    launchers: dict[str | None, str]
    """Run id to the agent that launched it."""

    def kind(self, thread: Thread) -> AgentKind:
        if thread.id == MAIN:
            return "main"
        return "system" if thread.id not in self.spawns and _looks_like_system(thread) else "task"

    def ids(self) -> dict[str, str]:
        """Every id and name by which a message or notification can mean an agent. A name that two share means none."""
        named: dict[str, set[str]] = {"team-lead": {MAIN}}
        for agent_id, spawn in self.spawns.items():
            if spawn.call and (name := spawn.call.given_name) and spawn.source != "directory":
                named.setdefault(name, set()).add(agent_id)
        known = {alias: thread.id for thread in self.threads.values() for alias in (thread.id, *thread.aliases)}
        return {name: next(iter(owners)) for name, owners in named.items() if len(owners) == 1} | known


def assemble_cast(
    transcripts: Transcripts, sidecars: Mapping[str, tuple[Sidecar, str | None]], workflows: Mapping[str, Workflow]
) -> Cast:
    threads = _one_for_each_id(transcripts.threads)
    _hand_copied_agents_to_main(threads)
    with_files = {thread.id for thread in transcripts.threads}
    for agent_id, (sidecar, run_id) in sidecars.items():
        # A sidecar can reach the disk before its transcript.
        if agent_id in threads or agent_id not in with_files:
            threads.setdefault(agent_id, Thread(agent_id, run_id)).sidecar = sidecar
    for run_id, workflow in workflows.items():
        for agent_id in workflow.steps:
            threads.setdefault(agent_id, Thread(agent_id)).run_id = run_id
    _merge_teammate_files(threads)
    drop_copies(sorted(threads.values(), key=lambda t: (t.id != MAIN, _looks_like_system(t), *_age(t))))
    for thread in threads.values():
        if _SYSTEM_ID.match(thread.id):
            drop_replays(thread, threads[MAIN])

    evidence = Evidence(transcripts, threads)
    aliases = {alias for thread in threads.values() for alias in thread.aliases}
    for agent_id in evidence.agent_ids():
        if agent_id not in aliases and one_line(agent_id) == agent_id:
            threads.setdefault(agent_id, Thread(agent_id))
    spawns = join_children(sorted(threads.values(), key=_age), evidence)
    _settle_teammates(threads, spawns, evidence)
    return Cast(threads, spawns, {run_id: origin.parent_id for run_id, origin in evidence.launches.items()})


def _age(thread: Thread) -> tuple[float, float, str]:
    return thread.start_ms or float("inf"), thread.end_ms or float("inf"), thread.id


def _looks_like_system(thread: Thread) -> bool:
    is_stub = thread.flat and thread.prompt is None and len(thread.responses.all) == 1 and not thread.calls
    return bool(_SYSTEM_ID.match(thread.id)) or thread.prompt == "Warmup" or is_stub


def _one_for_each_id(read: Iterable[Thread]) -> dict[str, Thread]:
    threads: dict[str, Thread] = {}
    for thread in read:
        if (first := threads.setdefault(thread.id, thread)) is not thread:
            merge_threads(first, thread)
    threads.setdefault(MAIN, Thread(MAIN))
    return threads


def _hand_copied_agents_to_main(threads: dict[str, Thread]) -> None:
    """An agent file that a fork copied whole is inherited history, not an agent of the fork."""
    for thread in list(threads.values()):
        responses = thread.responses.all
        if thread.id != MAIN and responses and not thread.forked and all(response.inherited for response in responses):
            threads[MAIN].responses.all += threads.pop(thread.id).responses.all


def _merge_teammate_files(threads: dict[str, Thread]) -> None:
    """A teammate may get a new file for each turn, which repeats the ones before."""
    by_first_record: dict[str, Thread] = {}
    for thread in sorted(threads.values(), key=_age):
        if thread.id == MAIN or _looks_like_system(thread) or not (thread.prompt or "").startswith(TEAMMATE_TAG):
            continue
        if thread.turns and (uuid := thread.turns[0].uuid):
            first = by_first_record.setdefault(uuid, thread)
            if first is not thread:
                merge_threads(first, threads.pop(thread.id))


def _settle_teammates(threads: dict[str, Thread], spawns: dict[str, Spawn], evidence: Evidence) -> None:
    """One call makes one teammate, however many files it has, or none."""
    by_call: dict[str, Thread] = {}
    for agent_id, spawn in list(spawns.items()):
        if spawn.call and spawn.source != "directory":
            first = by_call.setdefault(spawn.call.id, threads[agent_id])
            if first.id != agent_id and spawn.source == "teammate_name":
                merge_threads(first, threads.pop(agent_id))
                del spawns[agent_id]
                spawns.update({k: s._replace(parent_id=first.id) for k, s in spawns.items() if s.parent_id == agent_id})
    unjoined = any(
        agent_id not in spawns and not _looks_like_system(t) for agent_id, t in threads.items() if t.id != MAIN
    )
    for name, origins in evidence.teammates.items():
        for parent_id, call in origins:
            if call is None or call.status != "teammate_spawned":
                continue
            team_id = f"{name}@{call.team or 'team'}"
            if call.id in by_call:
                by_call[call.id].aliases.append(team_id)
            elif not unjoined and team_id not in threads and parent_id in threads:
                # With an orphan about, its file may well be here, and a second node would count it twice.
                threads[team_id], spawns[team_id] = Thread(team_id), Spawn(parent_id, call, "tool_use")
