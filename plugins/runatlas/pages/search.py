"""The files that `assets/search.js` reads. All are plain JSON, so that an audit sees what they hold.

search/sessions.json        every session, with the facts that it is found by
search/said/<session>.json  one session's prompts and replies, at `full` and above
search/stems/<n>.json       for the start of each word in those, the sessions that have it
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from runatlas.analysis.facts import Fact
from runatlas.analysis.session import SessionReport
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.wording import day
from runatlas.model import MAIN, Record, Remark
from runatlas.model.conversation import GatedConversation
from runatlas.pages.page import Download, Links, call_anchor, turn_anchor

_SAID = "search/said/"
# search.js has the same three, and so finds the same stems in a query.
_SHARDS = 32
_STEM_CHARS = 5
# Thai, Chinese and Japanese put no space between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+|[{_UNSPACED}]")
# What the harness adds, such as reminders, is the same in every session and would bury the rest.
_SEARCHED = ("prompt", "reply", "command", "plan", "message")


class _Passage(Record, frozen=True, array_like=True):
    anchor: str
    place: str
    day: str
    text: str


class _Stems(Record, frozen=True):
    """The part of a session's file that the index across sessions is made from."""

    stems: str


def passage_files(report: SessionReport, conversation: GatedConversation) -> Iterator[Download]:
    """The file of what was said in a session. There is none where the level holds no such words."""
    passages = list(dict.fromkeys(_passages(report, conversation)))
    if not passages:
        return
    words = set(_WORD.findall(" ".join(passage.text for passage in passages).lower()))
    stems = " ".join(sorted({word[:_STEM_CHARS] for word in words}))
    yield Download(f"{_SAID}{report.trace.id}.json", msgspec.json.encode({"stems": stems, "passages": passages}))


def stems_in(downloads: Iterable[Download]) -> str:
    """The starts of all words that were said in the session that has these files, with spaces between."""
    for download in downloads:
        if download.path.startswith(_SAID):
            return msgspec.json.decode(download.data, type=_Stems).stems
    return ""


def sessions_file(sessions: Sequence[SessionSummary], stems: Mapping[str, str], links: Links) -> Download:
    """Lists the sessions, oldest first. The stems name a session by its place in this list."""
    rows = (
        {
            "id": session.id,
            "href": links.session(session.id),
            "title": session.title,
            "day": day(session.start_epoch_ms),
            "repo": session.repo or "",
            "mock": session.sample,
            "facts": [(fact.kind, fact.text, _anchor(fact)) for fact in session.facts],
        }
        for session in sessions
    )
    encoded = [msgspec.Raw(msgspec.json.encode(row)) for row in rows]
    has_words = any(stems[session.id] for session in sessions)
    return Download("search/sessions.json", msgspec.json.encode({"hasWords": has_words, "sessions": encoded}))


def stem_files(stems_by_session: Sequence[str]) -> list[Download]:
    """The index across sessions, split by first letter so that a search fetches one small file for each word."""
    sessions: dict[str, list[int]] = defaultdict(list)
    for number, stems in enumerate(stems_by_session):
        for stem in stems.split():
            sessions[stem].append(number)
    if not sessions:
        return []
    shards: list[list[tuple[str, list[int]]]] = [[] for _ in range(_SHARDS)]
    for stem, numbers in sorted(sessions.items()):
        shards[ord(stem[0]) % _SHARDS].append((stem, numbers))
    return [Download(f"search/stems/{number}.json", msgspec.json.encode(shard)) for number, shard in enumerate(shards)]


def _anchor(fact: Fact) -> str:
    if fact.step_id:
        return call_anchor(fact.step_id)
    if fact.agent_id:
        return f"agent-{fact.agent_id}"
    return ""


def _passages(report: SessionReport, conversation: GatedConversation) -> Iterator[_Passage]:
    start_ms = report.trace.start_epoch_ms
    for agent in report.tree.ordered:
        whose = "" if agent.id == MAIN else f" of {report.names[agent.id]}"
        turns = report.outline.turns(agent.id)
        for turn in turns:
            remarks = [step for step in turn.steps if isinstance(step, Remark) and step.kind in _SEARCHED]
            said: list[tuple[str, str | None]] = [(step.kind, conversation.text(step.id)) for step in remarks]
            if not any(text for _, text in said):
                # With no conversation in the archive, the trace still has the prompts and the last answer.
                said = [("prompt", turn.turn.prompt)]
                if turn is turns[0]:
                    said.append(("prompt", agent.prompt))
                if turn is turns[-1]:
                    said.append(("reply", agent.result))
            date = day(start_ms and start_ms + turn.turn.start_ms)
            for kind, text in said:
                if text and text.strip():
                    place = f"{kind.capitalize()} in turn {turn.number}{whose}"
                    yield _Passage(turn_anchor(turn.number, agent.id), place, date, text)
