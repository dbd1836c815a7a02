"""Settles history that one session holds twice: a teammate's later files, side questions, a file in two places."""

from collections.abc import Iterable

from runatlas.readers.claude_code.history import AgentHistory
from runatlas.readers.claude_code.responses import Response


def drop_copies(histories: Iterable[AgentHistory]) -> None:
    """Leaves each response, call and turn with the first history that holds it, which is the one it was served to."""
    originals: dict[str | None, Response] = {}
    turn_ids: set[str | None] = set()
    remark_ids: set[str] = set()
    for history in histories:
        own, copied = [], set()
        for response in history.responses.all:
            if original := originals.get(response.request_key) or originals.get(response.key):
                original.absorb(response)
                copied.add(response.key)
            else:
                own.append(response)
                originals[response.key] = originals[response.request_key or response.key] = response
        history.responses.all = own
        log = history.log
        if copied:
            _drop_calls(history, copied)
            log.turns.all = [turn for turn in history.turns if turn.id not in turn_ids] or history.turns[-1:]
            log.remarks = {id_: remark for id_, remark in log.remarks.items() if id_ not in remark_ids}
        turn_ids.update(turn.id for turn in history.turns if turn.id)
        remark_ids.update(log.remarks)


def drop_replays(side_call: AgentHistory, main: AgentHistory) -> None:
    """A side question may replay history under new request and record ids. Its last response is its own answer."""
    own = side_call.responses
    replayed = {key for message_id, key in own.latest.items() if message_id in main.responses.latest}
    own.all = [response for response in own.all[:-1] if response.key not in replayed] + own.all[-1:]
    _drop_calls(side_call, replayed)


def merge_histories(first: AgentHistory, later: AgentHistory) -> None:
    """Adds another file of the same agent to `first`."""
    if later.id != first.id:
        first.aliases += [later.id, *later.aliases]
    if (later.end_ms or 0) > (first.end_ms or 0):
        first.ends_in_text = later.ends_in_text
        first.answer = later.answer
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
    first.log.absorb(later.log)
    first.prompt = first.prompt or later.prompt
    first.first_seen_ms = first.first_seen_ms or later.first_seen_ms
    first.has_own_response |= later.has_own_response


def _drop_calls(history: AgentHistory, responses: set[str]) -> None:
    history.calls = {key: call for key, call in history.calls.items() if call.response_key not in responses}
    history.log.calls.drop(responses)
