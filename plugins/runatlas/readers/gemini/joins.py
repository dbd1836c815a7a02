"""Pairs subagents with the calls that started them. Only the root can start one, so no parent is ever in doubt."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from runatlas.readers.gemini.chat import Chat, Message
from runatlas.readers.gemini.tool_names import COMPLETE_TASK
from runatlas.readers.gemini.tools import Call, Delegation


class SpawnCall(NamedTuple):
    """A call that asked for a subagent, with the response that made it."""

    message: Message
    call: Call
    delegation: Delegation

    def ran_at(self, t_ms: int | None) -> bool:
        """Whether it had not ended by then. Old releases date a call's message by its end, so its start is no test."""
        return not (t_ms and self.call.end_ms) or t_ms <= self.call.end_ms


def spawn_calls(chats: Iterable[Chat]) -> list[SpawnCall]:
    """In order. A call that was refused started nothing, and a fork's copies started nothing of its own."""
    found: list[SpawnCall] = []
    open_places: dict[str, int] = {}
    for message in (message for chat in chats for message in chat.messages.values() if not message.inherited):
        for call in message.calls.values():
            if call.delegation is None:
                continue
            place = open_places.pop(call.id, None)
            if place is None:
                place = len(found)
                found.append(SpawnCall(message, call, call.delegation))
            else:
                # Its result was written in a later message.
                found[place] = SpawnCall(found[place].message, call, call.delegation)
            if call.status is None:
                open_places[call.id] = place
    return [spawn for spawn in found if not _was_refused(spawn)]


def pair(calls: list[SpawnCall], children: Mapping[str, Chat]) -> dict[str, SpawnCall]:
    """The call of each child: the one that names it, else one whose prompt the child was given.

    A child that a call names is in the answer even if it has no file.
    """
    paired = {spawn.delegation.agent_id: spawn for spawn in calls if spawn.delegation.agent_id}
    by_prompt: dict[str, list[SpawnCall]] = defaultdict(list)
    for spawn in calls:
        if not spawn.delegation.agent_id and (prompt := spawn.delegation.prompt.strip()):
            by_prompt[prompt].append(spawn)
    unpaired = [child_id for child_id in children if child_id not in paired]
    for child_id in sorted(unpaired, key=lambda child_id: children[child_id].start_ms or 0):
        if best := _best_call(children[child_id], by_prompt):
            by_prompt[best.delegation.prompt.strip()].remove(best)
            paired[child_id] = best
    return paired


def _was_refused(spawn: SpawnCall) -> bool:
    delegation = spawn.delegation
    return spawn.call.status in ("failed", "rejected") and not (delegation.outcome or delegation.agent_id)


def _best_call(child: Chat, by_prompt: Mapping[str, list[SpawnCall]]) -> SpawnCall | None:
    opening = child.opening.strip()
    # An agent's definition may wrap the prompt in words of its own.
    prompts = [opening] if by_prompt.get(opening) else [prompt for prompt in by_prompt if prompt in opening]
    candidates = [spawn for prompt in prompts for spawn in by_prompt[prompt] if spawn.ran_at(child.start_ms)]
    completed = _has_completed(child)

    def misfit(spawn: SpawnCall) -> tuple[int, int, bool]:
        distance_ms = abs((child.start_ms or 0) - (spawn.message.t_ms or 0))
        # Only the result tells apart the calls of one response that have one prompt.
        return -len(spawn.delegation.prompt), distance_ms, (spawn.delegation.outcome == "done") != completed

    asked_before = [spawn for spawn in candidates if (spawn.message.t_ms or 0) <= (child.start_ms or 0)]
    if asked_before:
        return min(asked_before, key=misfit)
    dated_by_end = [spawn for spawn in candidates if _is_dated_by_its_end(spawn)]
    return min(dated_by_end, key=misfit, default=None)


def _is_dated_by_its_end(spawn: SpawnCall) -> bool:
    """A message that was made only to hold results is no older than they are."""
    return spawn.call.end_ms is not None and spawn.call.end_ms <= (spawn.message.t_ms or 0)


def _has_completed(child: Chat) -> bool:
    calls = (call for message in child.messages.values() for call in message.calls.values())
    return any(call.tool == COMPLETE_TASK and call.status == "ok" for call in calls)
