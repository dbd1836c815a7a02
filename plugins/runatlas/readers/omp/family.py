"""Reads the files of one session, and finds who is in it and who spawned whom."""

from dataclasses import dataclass, field

from runatlas.model import MAIN, Edge, Trigger, closes_a_cycle
from runatlas.model.files import SessionFiles
from runatlas.model.values import one_line
from runatlas.readers.jsonl import NoticeLog
from runatlas.readers.omp.entries import ENTRIES
from runatlas.readers.omp.layout import TOMBSTONE, place_of, run_agent_id, time_in_name
from runatlas.readers.omp.peers import Child, agent_id
from runatlas.readers.omp.transcript import Transcript

ADVISOR_STEM = "__advisor"

Place = tuple[str, ...]
"""The folders and the stem of a file, below its session's folder."""


@dataclass
class Family:
    transcripts: dict[str, Transcript] = field(default_factory=dict)
    copies: dict[str, Transcript] = field(default_factory=dict)
    """The files that a fork took from its origin and never added to."""
    folders: dict[str, str] = field(default_factory=dict)
    """For each subagent, the agent in whose folder it lies."""
    hosts: dict[str, str] = field(default_factory=dict)
    """For each advisor, the agent that it watches."""
    killed: set[str] = field(default_factory=set)
    children: dict[str, Child] = field(default_factory=dict)
    spawns: dict[str, Edge] = field(default_factory=dict)
    has_omp_layout: bool = False
    _ids: dict[Place, str] = field(default_factory=lambda: {(): MAIN})

    def name(self, place: Place) -> str:
        """The id of the agent at a place. Those above it are on record too, with or without a file."""
        owner = MAIN
        for depth, stem in enumerate(place, 1):
            if place[:depth] not in self._ids:
                is_advisor = stem == ADVISOR_STEM or stem.startswith(ADVISOR_STEM + ".")
                name = advisor_id(owner, stem) if is_advisor else agent_id(stem) or "unnamed"
                while name == MAIN or name in self.folders or name in self.hosts:
                    name = f"{owner}/{name}"
                (self.hosts if is_advisor else self.folders)[name] = owner
                self._ids[place[:depth]] = name
            owner = self._ids[place[:depth]]
        return owner

    def adopt(self, spawn: Edge) -> None:
        """The first parent wins, and no agent is its own ancestor."""
        child = spawn.receiver
        is_free = child != MAIN and child not in self.spawns and child not in self.hosts
        if is_free and not closes_a_cycle(spawn, self.spawns):
            self.spawns[child] = spawn


def advisor_id(host: str, stem: str) -> str:
    """Every host's advisor has the same file name."""
    return ("" if host == MAIN else f"{host}/") + (one_line(stem) or ADVISOR_STEM)


def read_family(files: SessionFiles, log: NoticeLog) -> Family:
    family = Family()
    forked_ms = None
    for file in files.files:
        root, *place = place_of(file.name or file.basename)
        owner = family.name(tuple(place))
        family.has_omp_layout |= bool(place) and not run_agent_id(file.name)
        if file.path.endswith(TOMBSTONE):
            family.killed.add(owner)
            continue
        if forked_ms is None and place:
            # Without the main transcript, the folder's name still tells which files are older than the session.
            main = family.transcripts.get(MAIN)
            forked_ms = main.copied_before_ms if main and main.header else time_in_name(root) or 0
        trigger: Trigger = "person" if owner == MAIN else "message" if owner in family.hosts else "spawn"
        transcript = Transcript(owner, trigger, forked_ms or 0).read(ENTRIES.records(file, log))
        # A side task also starts as a copy, but it is made in this session.
        taken = owner != MAIN and transcript.is_copy and transcript.copied_before_ms == forked_ms
        (family.copies if taken else family.transcripts)[owner] = transcript
        family.transcripts.update((child.owner, child) for child in transcript.inline)
    _join(family)
    return family


def _join(family: Family) -> None:
    for parent, transcript in family.transcripts.items():
        for child in transcript.peers.children:
            if child.id not in family.copies:
                family.children.setdefault(child.id, child)
                family.adopt(Edge("spawn", parent, child.id, "tool_use", child.t_ms))
    for name, parent in family.folders.items():
        if name not in family.copies and parent not in family.copies and parent not in family.hosts:
            own = family.transcripts.get(name)
            family.adopt(Edge("spawn", parent, name, "directory", own.start_ms if own else None))
