"""Settles history that one session holds twice: a teammate's later files, side questions, a file in two places."""

from collections.abc import Iterable

from runatlas.readers.claude_code.responses import Response
from runatlas.readers.claude_code.thread import Thread


def drop_copies(threads: Iterable[Thread]) -> None:
    """Leaves each response, call and turn with the first thread that holds it, which is the one it was served to."""
    originals: dict[str | None, Response] = {}
    turn_uuids: set[str | None] = set()
    for thread in threads:
        own, copied = [], set()
        for response in thread.responses.all:
            if original := originals.get(response.request_key) or originals.get(response.key):
                original.absorb(response)
                copied.add(response.key)
            else:
                own.append(response)
                originals[response.key] = originals[response.request_key or response.key] = response
        thread.responses.all = own
        if copied:
            thread.calls = {key: call for key, call in thread.calls.items() if call.response_key not in copied}
            thread.turns = [turn for turn in thread.turns if turn.uuid not in turn_uuids] or thread.turns[-1:]
        turn_uuids.update(turn.uuid for turn in thread.turns if turn.uuid)


def drop_replays(side_call: Thread, main: Thread) -> None:
    """A side question may replay history under new request and record ids. Its last response is its own answer."""
    own, served = side_call.responses, main.responses.by_message_id()
    replayed = {response.key for message_id, response in own.by_message_id().items() if message_id in served}
    own.all = [response for response in own.all[:-1] if response.key not in replayed] + own.all[-1:]
    side_call.calls = {key: call for key, call in side_call.calls.items() if call.response_key not in replayed}


def merge_threads(first: Thread, later: Thread) -> None:
    """Adds another file of the same agent to `first`."""
    if later.id != first.id:
        first.aliases += [later.id, *later.aliases]
    if (later.end_ms or 0) > (first.end_ms or 0):
        first.ending, first.ends_in_text, first.answer = later.ending, later.ends_in_text, later.answer
        first.handed_back = later.handed_back
    known = {response.request_key or response.key: response for response in first.responses.all}
    for response in later.responses.all:
        if original := known.get(response.request_key or response.key):
            original.absorb(response)
        else:
            first.responses.all.append(response)
    for call in later.calls.values():
        if call.id not in first.calls or not first.calls[call.id].answered:
            first.calls[call.id] = call
    turns = {turn.uuid or turn.start_ms: turn for turn in first.turns}
    for turn in later.turns:
        kept = turns.setdefault(turn.uuid or turn.start_ms, turn)
        kept.end_ms = max(kept.end_ms, turn.end_ms)
    first.turns = sorted(turns.values(), key=lambda turn: turn.start_ms)
    first.compactions = list(dict.fromkeys(first.compactions + later.compactions))
    first.prompt = first.prompt or later.prompt
    first.first_seen_ms = first.first_seen_ms or later.first_seen_ms
    first.has_own_response |= later.has_own_response
