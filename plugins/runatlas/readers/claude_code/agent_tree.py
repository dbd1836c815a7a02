"""Works out who took part in a session: one history for each agent, and who spawned it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runatlas.model import MAIN, AgentKind
from runatlas.model.values import one_line
from runatlas.readers.claude_code.copies import drop_copies, drop_replays, merge_histories
from runatlas.readers.claude_code.history import AgentHistory
from runatlas.readers.claude_code.joins import JoinIndex, Spawn, join_children
from runatlas.readers.claude_code.notifications import TEAMMATE_TAG
from runatlas.readers.claude_code.records import Sidecar
from runatlas.readers.claude_code.transcript import MODEL_CALLS, Transcripts
from runatlas.readers.claude_code.workflows import Workflow

_SYSTEM_ID = re.compile(rf"a(?:compact|side_question|prompt_suggestion)-|{MODEL_CALLS}$")


class AgentTree(NamedTuple):
    """The agents of a session, and their parents."""

    histories: dict[str, AgentHistory]
    spawns: dict[str, Spawn]
    launchers: dict[str | None, str]
    """Run id to the agent that launched it."""

    def kind(self, history: AgentHistory) -> AgentKind:
        if history.id == MAIN:
            return "main"
        return "system" if history.id not in self.spawns and _looks_like_system(history) else "task"

    def ids(self) -> dict[str, str]:
        """Every id and name by which a message or notification can mean an agent. A name that two share means none."""
        named: dict[str, set[str]] = {"team-lead": {MAIN}}
        for agent_id, spawn in self.spawns.items():
            if spawn.call and (name := spawn.call.given_name) and spawn.source != "directory":
                named.setdefault(name, set()).add(agent_id)
        known = {alias: history.id for history in self.histories.values() for alias in (history.id, *history.aliases)}
        return {name: next(iter(owners)) for name, owners in named.items() if len(owners) == 1} | known


def assemble_tree(
    transcripts: Transcripts, sidecars: Mapping[str, tuple[Sidecar, str | None]], workflows: Mapping[str, Workflow]
) -> AgentTree:
    histories = _one_for_each_id(transcripts)
    _hand_copied_agents_to_main(histories)
    with_files = {history.id for history in transcripts.histories}
    _stand_in_for_absent_files(transcripts, histories, with_files)
    for agent_id, (sidecar, run_id) in sidecars.items():
        # A sidecar can reach the disk before its transcript.
        if agent_id in histories or agent_id not in with_files:
            histories.setdefault(agent_id, transcripts.new_history(agent_id, run_id)).sidecar = sidecar
    for run_id, workflow in workflows.items():
        for agent_id in workflow.steps:
            histories.setdefault(agent_id, transcripts.new_history(agent_id)).run_id = run_id
    _merge_teammate_files(histories)
    drop_copies(sorted(histories.values(), key=lambda t: (t.id != MAIN, _looks_like_system(t), *_age(t))))
    for history in histories.values():
        if _SYSTEM_ID.match(history.id):
            drop_replays(history, histories[MAIN])

    index = JoinIndex(transcripts, histories)
    aliases = {alias for history in histories.values() for alias in history.aliases}
    for agent_id in index.agent_ids():
        if agent_id not in aliases and one_line(agent_id) == agent_id:
            histories.setdefault(agent_id, transcripts.new_history(agent_id))
    spawns = join_children(sorted(histories.values(), key=_age), index)
    _settle_teammates(histories, spawns, index)
    return AgentTree(histories, spawns, {run_id: caller.parent_id for run_id, caller in index.launches.items()})


def _age(history: AgentHistory) -> tuple[float, float, str]:
    return history.start_ms or float("inf"), history.end_ms or float("inf"), history.id


def _looks_like_system(history: AgentHistory) -> bool:
    is_stub = (
        history.flat and history.prompt is None and len(history.responses.all) == 1 and not history.log.calls.spans
    )
    return bool(_SYSTEM_ID.match(history.id)) or history.prompt == "Warmup" or is_stub


def _one_for_each_id(transcripts: Transcripts) -> dict[str, AgentHistory]:
    histories: dict[str, AgentHistory] = {}
    for history in transcripts.histories:
        if (first := histories.setdefault(history.id, history)) is not history:
            merge_histories(first, history)
    histories.setdefault(MAIN, transcripts.new_history(MAIN))
    return histories


def _hand_copied_agents_to_main(histories: dict[str, AgentHistory]) -> None:
    """An agent file that a fork copied whole is inherited history, not an agent of the fork."""
    for history in list(histories.values()):
        responses = history.responses.all
        if (
            history.id != MAIN
            and responses
            and not history.forked
            and all(response.inherited for response in responses)
        ):
            histories[MAIN].responses.all += histories.pop(history.id).responses.all


def _stand_in_for_absent_files(
    transcripts: Transcripts, histories: dict[str, AgentHistory], with_files: set[str]
) -> None:
    """An agent whose own file is absent, or holds no response yet, is read from its parent's progress records."""
    own_calls = {call_id for one in (*histories.values(), *transcripts.relayed.values()) for call_id in one.calls}
    for agent_id, relayed in transcripts.relayed.items():
        if transcripts.forked_from and transcripts.progress_calls[agent_id] not in own_calls:
            continue  # The call was copied, so the agent worked for the origin.
        own = histories.get(relayed.id)
        knows_more = own and own.id != MAIN and relayed.responses.all and not own.responses.all
        if relayed.id not in with_files or knows_more:
            histories[relayed.id] = relayed


def _merge_teammate_files(histories: dict[str, AgentHistory]) -> None:
    """A teammate may get a new file for each turn, which repeats the ones before."""
    by_first_record: dict[str, AgentHistory] = {}
    for history in sorted(histories.values(), key=_age):
        if history.id == MAIN or _looks_like_system(history) or not (history.prompt or "").startswith(TEAMMATE_TAG):
            continue
        if history.turns and (uuid := history.turns[0].id):
            first = by_first_record.setdefault(uuid, history)
            if first is not history:
                merge_histories(first, histories.pop(history.id))


def _settle_teammates(histories: dict[str, AgentHistory], spawns: dict[str, Spawn], index: JoinIndex) -> None:
    """One call makes one teammate, however many files it has, or none."""
    by_call: dict[str, AgentHistory] = {}
    for agent_id, spawn in list(spawns.items()):
        if spawn.call and spawn.source != "directory":
            first = by_call.setdefault(spawn.call.id, histories[agent_id])
            if first.id != agent_id and spawn.source == "teammate_name":
                merge_histories(first, histories.pop(agent_id))
                del spawns[agent_id]
                spawns.update({k: s._replace(parent_id=first.id) for k, s in spawns.items() if s.parent_id == agent_id})
    unjoined = any(
        agent_id not in spawns and not _looks_like_system(t) for agent_id, t in histories.items() if t.id != MAIN
    )
    for name, callers in index.teammates.items():
        for parent_id, call in callers:
            if call is None or call.status != "teammate_spawned":
                continue
            team_id = f"{name}@{call.team or 'team'}"
            if call.id in by_call:
                by_call[call.id].aliases.append(team_id)
            elif not unjoined and team_id not in histories and parent_id in histories:
                # With an orphan about, its file may well be here, and a second node would count it twice.
                histories[team_id] = index.transcripts.new_history(team_id)
                spawns[team_id] = Spawn(parent_id, call, "tool_use")
