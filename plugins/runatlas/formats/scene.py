"""Loads scene files, and says where and why one is wrong."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, get_args

import msgspec

from runatlas.errors import RunatlasError
from runatlas.formats.yaml_file import Document, open_document
from runatlas.model import is_folder_name
from runatlas.model.scene import Event, EventKind, Role, Scene, SceneAgent

MAX_EVENTS = 10_000
MAX_MS = 10**12
SUFFIXES = (".yml", ".yaml", ".json")

_NEED_A_TARGET = ("agent.spawn", "hub.message", "advisor.span")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def load_scene(path: str | PathLike[str]) -> Scene:
    """The scene in a YAML or JSON file, with its events in order of time. Raises `RunatlasError` if it is wrong."""
    document = open_document(Path(path))
    top = _Entry(document, document.value, "the scene", Scene)
    if not top.flag("mock"):
        top.fail('must say "mock: true", as a scene is made up and is shown as such.')
    scene_id = top.text("id")
    if not is_folder_name(scene_id):
        top.fail(f"has the id {_quoted(scene_id)}, which cannot name a folder; use letters, digits, - and _.")
    duration_ms = top.milliseconds("durationMs")
    if duration_ms == 0:
        top.fail("needs a durationMs above 0.")
    event_entries = top.entries("events", "event", Event)
    agents = _agents(top.entries("agents", "agent", SceneAgent))
    if not agents:
        top.fail("needs at least one agent.")
    events = [_event(entry, agents, duration_ms) for entry in event_entries]
    events.sort(key=lambda event: event.t)
    return Scene(
        scene_id, top.name("title"), top.text("summary"), True, duration_ms, tuple(agents.values()), tuple(events)
    )


def load_scenes(folder: Path) -> list[Scene]:
    """Every scene in and below `folder`, in order of file name. An absent folder has none."""
    if folder.exists() and not folder.is_dir():
        raise RunatlasError(f"{folder}: the scenes setting must name a folder, and this is a file.")
    scenes = []
    files: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or path.suffix.lower() not in SUFFIXES or path.is_dir():
            continue
        scene = load_scene(path)
        # Ids that differ only in case would share a folder on macOS and Windows.
        first = files.setdefault(scene.id.lower(), path)
        if first != path:
            raise RunatlasError(f'{path}: duplicate scene id "{scene.id}"; {first} has it too.')
        scenes.append(scene)
    return scenes


def scene_schema() -> dict[str, Any]:
    """The JSON Schema of a scene file. Rules that compare entries, such as unique ids, are beyond it."""
    schema = msgspec.json.schema(Scene)
    for definition in schema["$defs"].values():
        definition["additionalProperties"] = False
        definition.pop("description", None)
        for name, field in definition["properties"].items():
            if name in ("id", "parent", "actor", "target", "title", "summary", "label", "detail", "seat"):
                definition["properties"][name] = {"type": ["string", "number", *["null"] * ("anyOf" in field)]}
            elif name in ("t", "durationMs"):
                field.update(minimum=0, maximum=MAX_MS)
    fields = schema["$defs"]["Scene"]["properties"]
    fields["$schema"] = {"type": "string"}
    fields["id"]["pattern"] = "^[A-Za-z0-9]([A-Za-z0-9_.-]{0,126}[A-Za-z0-9_-])?$"
    fields["durationMs"]["minimum"] = 1
    fields["agents"]["minItems"] = 1
    fields["events"]["maxItems"] = MAX_EVENTS
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "runatlas scene", **schema}


class _Entry:
    """One mapping of a scene file, read field by field."""

    def __init__(self, document: Document, value: object, place: str, record: type[msgspec.Struct]) -> None:
        self._document, self._place = document, place
        known = record.__struct_encode_fields__
        if not isinstance(value, dict):
            raise document.error(f"{place} must be a mapping with the fields {', '.join(known)}.")
        self._fields: dict[str, object] = value
        for name in value:
            if name not in known and not (record is Scene and name == "$schema"):
                self.fail(f"has the unknown field {_quoted(name)}; {_hint(name, known, 'the fields are')}")

    def fail(self, cause: str) -> NoReturn:
        raise self._document.error(f"{self._place} {cause}", self._fields)

    def has(self, name: str) -> bool:
        return self._fields.get(name) is not None

    def text(self, name: str) -> str:
        if not self.has(name):
            self.fail(f'is missing "{name}".')
        value = self._fields[name]
        if isinstance(value, dict | list):
            self.fail(f'has a list or mapping for "{name}"; it must be one value.')
        text = str(value).lower() if isinstance(value, bool) else str(value)
        # JSON can spell half a surrogate pair, which no page could be written with.
        return text.encode(errors="replace").decode().replace("\0", "").strip()

    def name(self, name: str) -> str:
        return self.text(name) or self.fail(f'has an empty "{name}".')

    def choice(self, name: str, choices: Collection[str]) -> Any:
        text = self.text(name)
        if text not in choices:
            self.fail(f"has the unknown {name} {_quoted(text)}; {_hint(text, choices, 'use one of')}")
        return text

    def number(self, name: str) -> float:
        text = self.text(name)
        try:
            number = float(text)
            if math.isfinite(number):
                return number
        except ValueError:
            pass
        self.fail(f'has {_quoted(text)} for "{name}"; it must be a plain number.')

    def milliseconds(self, name: str) -> int:
        number = self.number(name)
        if not (number.is_integer() and 0 <= number <= MAX_MS):
            self.fail(f'has {self.text(name)} for "{name}"; it must be whole milliseconds, from 0 to {MAX_MS:,}.')
        return int(number)

    def flag(self, name: str) -> bool:
        text = self.text(name) if self.has(name) else "false"
        if text.lower() not in _FLAGS:
            self.fail(f'has {_quoted(text)} for "{name}"; it must be true or false.')
        return _FLAGS[text.lower()]

    def agent(self, name: str, agents: Collection[str]) -> str:
        agent_id = self.text(name)
        if agent_id not in agents:
            self.fail(f"names the unknown {name} {_quoted(agent_id)}; the scene has {_some(agents)}.")
        return agent_id

    def entries(self, name: str, noun: str, record: type[msgspec.Struct]) -> list["_Entry"]:
        items = self._fields.get(name)
        if not isinstance(items, list):
            self.fail(f'needs a list of "{name}".')
        if len(items) > MAX_EVENTS:
            self.fail(f"has {len(items):,} {name}, over the limit of {MAX_EVENTS:,}.")
        entries = []
        numbers: dict[str, int] = {}
        for number, item in enumerate(items, 1):
            item_id = item.get("id") if isinstance(item, dict) else None
            place = str(item_id)[:60] if isinstance(item_id, str | int | float) and item_id != "" else None
            entry = _Entry(self._document, item, f"{noun} {place or f'number {number}'}", record)
            first = numbers.setdefault(entry.name("id"), number)
            if first != number:
                entry.fail(f"has a duplicate id: {name} number {first} and {number} share it.")
            entries.append(entry)
        return entries


def _agents(listed: Iterable[_Entry]) -> dict[str, SceneAgent]:
    entries = {entry.name("id"): entry for entry in listed}
    agents = {
        agent_id: SceneAgent(
            id=agent_id,
            label=entry.name("label"),
            role=entry.choice("role", get_args(Role)),
            seat=entry.name("seat"),
            lane=entry.number("lane"),
            parent=entry.agent("parent", entries) if entry.has("parent") else None,
        )
        for agent_id, entry in entries.items()
    }
    for agent in agents.values():
        if agent.parent and agent.role == "advisor":
            entries[agent.id].fail("is an advisor, so it has no parent; name its host in an advisor.span event.")
        if agent.parent and agents[agent.parent].role == "advisor":
            entries[agent.id].fail(f"has the advisor {_quoted(agent.parent)} as its parent; an advisor owns no agent.")
    cycle = _parent_cycle(agents)
    if cycle:
        entries[cycle[0]].fail(f"is in a parent cycle: {_some([*cycle, cycle[0]], ' → ')}.")
    return agents


def _parent_cycle(agents: dict[str, SceneAgent]) -> list[str]:
    rooted: set[str] = set()
    for start in agents:
        path: dict[str, int] = {}
        step: str | None = start
        while step is not None and step not in rooted:
            if step in path:
                return list(path)[path[step] :]
            path[step] = len(path)
            step = agents[step].parent
        rooted.update(path)
    return []


def _event(entry: _Entry, agents: dict[str, SceneAgent], scene_ms: int) -> Event:
    kind = entry.choice("kind", get_args(EventKind))
    event = Event(
        id=entry.name("id"),
        t=entry.milliseconds("t"),
        kind=kind,
        actor=entry.agent("actor", agents),
        label=entry.text("label"),
        target=entry.agent("target", agents) if entry.has("target") or kind in _NEED_A_TARGET else None,
        detail=entry.text("detail") if entry.has("detail") else None,
        duration_ms=entry.milliseconds("durationMs") if entry.has("durationMs") else None,
        final=entry.flag("final"),
        wait=entry.flag("wait"),
    )
    by_advisor = agents[event.actor].role == "advisor"
    to_advisor = event.target is not None and agents[event.target].role == "advisor"
    if event.t > scene_ms:
        entry.fail(f"is at {event.t} ms, past the end of the scene (durationMs is {scene_ms}).")
    if event.final and kind != "agent.result":
        entry.fail('has "final", which only an agent.result may have.')
    if event.wait and kind != "agent.block":
        entry.fail('has "wait", which only an agent.block may have.')
    if kind == "agent.spawn" and (by_advisor or to_advisor):
        entry.fail("is a spawn with an advisor in it; an advisor is never a child or a parent, so use advisor.span.")
    if kind == "agent.spawn" and event.actor == event.target:
        entry.fail(f"has {_quoted(event.actor)} spawn itself; the target is the new agent.")
    if kind == "advisor.span" and (to_advisor or not by_advisor):
        entry.fail("needs an advisor as its actor, and the agent that it advises as its target.")
    return event


def _quoted(text: str) -> str:
    return f'"{text[:60]}{"…" * (len(text) > 60)}"'


def _some(names: Collection[str], separator: str = ", ") -> str:
    return separator.join([name[:60] for name in names][:12] + ["…"] * (len(names) > 12))


def _hint(word: str, known: Collection[str], lead: str) -> str:
    close = get_close_matches(word[:60], known, 1)
    if close:
        return f'did you mean "{close[0]}"?'
    return f"{lead} {_some(known)}."
