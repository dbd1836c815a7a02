"""Builds the trace of one session from its family of transcripts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from runatlas.model import MAIN, Agent, Edge, Record, Span, Trace, Turn, Usage, public_agent_id
from runatlas.model.files import SessionFiles
from runatlas.model.values import bounded, epoch_ms, folder_name
from runatlas.readers.jsonl import NoticeLog
from runatlas.readers.omp.family import ADVISOR_STEM, Family, advisor_id, read_family
from runatlas.readers.omp.layout import cwd_in, origin_id
from runatlas.readers.omp.messages import merge_messages
from runatlas.readers.omp.peers import Acceptance, Letter
from runatlas.readers.omp.returns import settle
from runatlas.readers.omp.transcript import Transcript
from runatlas.readers.omp.turns import Ending

R = TypeVar("R", bound=Record)

_WORD = re.compile(r"\w+")
_QUOTE_WORDS = 4


def read_session(files: SessionFiles) -> Trace:
    log = NoticeLog()
    family = read_family(files, log)
    transcripts = list(family.transcripts.values())
    main = family.transcripts.get(MAIN) or Transcript(MAIN, "person")
    reviews = _reviews(family)
    agents, edges = _agents_and_edges(files.session_id, family)
    ids = {agent.id for agent in agents}
    spans = [span if span.other_id in ids else replace(span, other_id=None) for span in _calls(family)]
    start = min((one.start_ms for one in transcripts if one.start_ms), default=None)
    cwd = next((cwd for one in (*transcripts, *family.copies.values()) if (cwd := cwd_in(one.header))), None)
    origin = _origin(main, files.session_id)

    def timed(records: Iterable[R]) -> tuple[R, ...]:
        return tuple(_since(start or 0, record) for record in records)

    return Trace(
        id=files.session_id,
        harness="omp" if main.is_omp or family.has_omp_layout or family.hosts else "pi",
        start_epoch_ms=start,
        opened_epoch_ms=epoch_ms(main.header.timestamp) if main.header else None,
        title=_unless_quoted(main.title, main.prompts),
        cwd=cwd,
        repo=folder_name(cwd),
        forked_from=origin,
        fork_source="fork_marker" if origin else None,
        agents=timed(agents),
        edges=timed(sorted(edges, key=lambda edge: edge.t_ms or 0)),
        spans=timed(sorted([*spans, *reviews], key=lambda span: span.start_ms)),
        turns=timed(turn for one in transcripts for turn in _turns(one)),
        todos=timed(todo for one in transcripts for todo in one.todos.todos()),
        usage=timed(_usage(family, ids)),
        compactions=timed(compaction for one in transcripts for compaction in one.compactions),
        references=tuple(dict.fromkeys(reference for one in transcripts for reference in one.references)),
        notices=log.notices(),
    )


def _agents_and_edges(session_id: str, family: Family) -> tuple[list[Agent], list[Edge]]:
    peers = [transcript.peers for transcript in family.transcripts.values()]
    sent = [letter for one in peers for letter in one.sent]
    messages, relayed = merge_messages(sent, [letter for one in peers for letter in one.received], family.transcripts)
    accepted: defaultdict[str, list[Acceptance]] = defaultdict(list)
    for acceptance in (*(acceptance for one in peers for acceptance in one.accepted), *relayed):
        if acceptance.child not in (MAIN, acceptance.by):
            accepted[acceptance.child].append(acceptance)

    ends = [end for message in messages for end in (message.sender, message.receiver)]
    on_record = (MAIN, *family.transcripts, *family.folders, *family.hosts, *family.children, *accepted, *ends)
    names = dict.fromkeys(name for name in on_record if name not in family.copies)
    wakes = {letter.receiver: letter for letter in sorted(sent, key=lambda letter: letter.t_ms) if letter.wakes}
    agents, edges = [], [*family.spawns.values(), *messages]
    for name in names:
        transcript, spawn = family.transcripts.get(name), family.spawns.get(name)
        stints = transcript.turns.stints if transcript else []
        returns, fate = settle(name, spawn.sender if spawn else None, stints, accepted[name])
        edges += returns
        agents.append(
            _agent(session_id, name, family, None if _woken_since(fate, wakes.get(name), transcript) else fate)
        )
    agents.sort(key=lambda agent: (agent.id != MAIN, agent.start_ms or 0, agent.id))
    return agents, [
        edge for edge in edges if edge.sender != edge.receiver and {edge.sender, edge.receiver} <= names.keys()
    ]


def _woken_since(fate: Ending | None, wake: Letter | None, transcript: Transcript | None) -> bool:
    """Where an agent's own file is absent, only a sender's receipt shows that it went back to work."""
    return transcript is None and fate is not None and wake is not None and wake.t_ms > fate.t_ms


def _agent(session_id: str, name: str, family: Family, fate: Ending | None) -> Agent:
    own = family.transcripts.get(name) or Transcript(name, "spawn")
    child, stints = family.children.get(name), own.turns.stints
    is_task = name != MAIN and name not in family.hosts
    last_ending = fate or next((stint.ending for stint in reversed(stints) if stint.ending), None)
    if name in family.killed and not (fate and fate.outcome):
        fate = Ending(own.end_ms or 0, "stopped", "sidecar")
    fate = fate if fate and fate.outcome else None
    prompt = next((stint.prompt for stint in stints if stint.prompt), child.prompt if child else None)
    prompts = [*own.prompts, prompt or "", (child and child.prompt) or ""]
    return Agent(
        id=name,
        public_id=public_agent_id(session_id, name),
        kind="task" if is_task else "main" if name == MAIN else "advisor",
        start_ms=own.start_ms or (child.t_ms if child else None),
        end_ms=own.end_ms,
        outcome=fate.outcome if fate else None,
        outcome_ms=(fate.t_ms or None) if fate else None,
        outcome_source=fate.source if fate else None,
        has_transcript=name in family.transcripts,
        model=own.model or (child.model if child else None),
        label=_unless_quoted(child.description if child else None, prompts),
        name=_given_name(name, family),
        agent_type=own.agent_type or (child.agent_type if child else None),
        advises=_host(name, family),
        prompt=prompt,
        result=last_ending.text if last_ending else None,
        spawned_in=child.response if child else None,
    )


def _given_name(name: str, family: Family) -> str | None:
    if name in family.hosts:
        return name.rpartition(ADVISOR_STEM)[2].removeprefix(".") or None
    is_inline = name in family.transcripts and name not in family.folders
    return None if name == MAIN or is_inline else name


def _host(name: str, family: Family) -> str | None:
    host = family.hosts.get(name)
    return None if host in family.copies else host


def _reviews(family: Family) -> list[Span]:
    """A span for each review. An advisor without a file is known from its notes, and is added to the family."""
    spans = []
    for name, own in family.transcripts.items():
        if host := _host(name, family):
            for stint in own.turns.stints:
                end_ms = stint.last_ms if stint.closed else None
                advice = bounded("\n\n".join(stint.advice))
                spans.append(Span(host, "advisor", stint.start_ms, end_ms, other_id=name, text=advice))
    watched = set(family.hosts.values())
    for host, own in family.transcripts.items():
        for t_ms, advisor, note in () if host in watched else own.advice:
            name = advisor_id(host, f"{ADVISOR_STEM}.{advisor}" if advisor else ADVISOR_STEM)
            family.hosts.setdefault(name, host)
            spans.append(Span(host, "advisor", t_ms, t_ms, other_id=name, text=note))
    return spans


def _calls(family: Family) -> list[Span]:
    return [span for name, own in family.transcripts.items() if name not in family.hosts for span in own.spans]


def _turns(transcript: Transcript) -> list[Turn]:
    return [
        Turn(transcript.owner, stint.trigger, stint.start_ms, stint.last_ms if stint.closed else None, stint.prompt)
        for stint in transcript.turns.stints
    ]


def _usage(family: Family, ids: set[str]) -> list[Usage]:
    logged = [usage for one in (*family.transcripts.values(), *family.copies.values()) for usage in one.usage]
    totals = [
        replace(child.usage, partial=True)
        for child in family.children.values()
        if child.usage and child.id in ids and child.id not in family.transcripts
    ]
    # A side task starts with a copy of its parent's history, which this session has paid for already.
    once: dict[str, Usage] = {}
    for usage in sorted([*logged, *totals], key=lambda usage: usage.inherited):
        once.setdefault(usage.key, usage)
    return list(once.values())


def _origin(main: Transcript, session_id: str) -> str | None:
    """A session that names another but copied nothing from it is a fresh start, not a fork."""
    named = main.header and main.has_copies and (main.header.parent_session or main.header.branched_from)
    origin = origin_id(named) if named else None
    return None if origin == session_id else origin


def _unless_quoted(label: str | None, prompts: Iterable[str]) -> str | None:
    """A label is published where prompts are not, so it may neither open a prompt nor be a passage of one."""
    words = _WORD.findall((label or "").casefold())
    if not words:
        return None
    phrase = " ".join(words)
    for prompt in prompts:
        text = " ".join(_WORD.findall(prompt.casefold()))
        is_long = min(len(words), text.count(" ") + 1) >= _QUOTE_WORDS
        if text.startswith(phrase) or (is_long and (phrase in text or text in phrase)):
            return None
    return label


def _since(start: int, record: R) -> R:
    times = ((name, getattr(record, name)) for name in record.__struct_fields__ if name.endswith("_ms"))
    return replace(record, **{name: max(0, t_ms - start) for name, t_ms in times if t_ms is not None})
