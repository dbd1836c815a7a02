"""Reads the four YAML files of a method. Each is checked against those before it, where they exist."""

import re
from typing import cast, get_args

from runatlas.project.method.fields import Field, Kind
from runatlas.project.method.located import Located
from runatlas.project.method.parts import (
    TITLE,
    Action,
    Cardinality,
    Effect,
    EffectKind,
    Grant,
    Lifecycle,
    LinkType,
    Ontology,
    Transition,
)
from runatlas.project.method.paths import ANY, GraphPath, parse_path
from runatlas.project.record import ADR, DECIDE, IMPORT, LINK
from runatlas.project.spelling import choices, find, keyword

PARAMETER = re.compile(r"\$([^\W\d]\w*)")


def read_ontology(objects: Located, links: Located) -> Ontology:
    """The object types and link types of `ontology.yml`."""
    types = {_word(name, "a type"): _fields(properties) for name, properties in objects.pairs("object types")}
    link_types = {}
    for name, entry in links.pairs("link types"):
        link = entry.fields("from", "to", "cardinality")
        sources, targets = (
            tuple(end.one_of([*types, ANY], "type") for end in link[side].items())
            or entry.fail(f"a link type needs `{side}`")
            for side in ("from", "to")
        )
        cardinality = link["cardinality"].one_of(get_args(Cardinality), "cardinality") if link["cardinality"] else None
        link_types[keyword(name.text("a link type"))] = LinkType(
            sources, targets, cast(Cardinality, cardinality or "many-to-many")
        )
    return Ontology(types, link_types)


def read_lifecycles(document: Located, ontology: Ontology | None) -> dict[str, Lifecycle]:
    """The lifecycles of `lifecycle.yml`, by object type."""
    lifecycles = {}
    guards: list[tuple[Located, GraphPath]] = []
    for name, entry in document.pairs("lifecycles"):
        type_name = _type(name, ontology)
        parts = entry.fields("states", "initial", "transitions")
        states = tuple(dict.fromkeys(keyword(state.text("a state")) for state in parts["states"].items()))
        if not states:
            entry.fail(f"the lifecycle of {type_name} needs `states`")
        transitions = []
        for item in parts["transitions"].items():
            step = item.fields("from", "to", "roles", "guard")
            for limit in ("roles", "guard"):
                if step[limit].is_written and not step[limit].items():
                    step[limit].fail(f"`{limit}` is empty; fill it in, or leave it out to set no limit")
            roles = tuple(role.text("a role").lower() for role in step["roles"].items())
            own = [(guard, _guard(guard, type_name)) for guard in step["guard"].items()]
            guards += own
            target = step["to"].one_of(states, "`to` state")
            for source in step["from"].items() or item.fail("a transition needs `from`"):
                transitions.append(Transition(source.one_of(states, "state"), target, roles, tuple(p for _, p in own)))
        initial = parts["initial"].one_of(states, "state") if parts["initial"] else states[0]
        lifecycles[type_name] = Lifecycle(states, initial, tuple(transitions))
    for place, path in guards:
        fault = path_fault(path, ontology, lifecycles)
        if fault:
            place.fail(fault)
    return lifecycles


def read_actions(document: Located, ontology: Ontology | None, lifecycles: dict[str, Lifecycle]) -> dict[str, Action]:
    """The actions of `actions.yml`, by name."""
    actions = {}
    for key, entry in document.pairs("actions"):
        name = _word(key, "an action")
        if name.lower() in (DECIDE, LINK, IMPORT, ADR):
            key.fail(f"{name} is built in; give the action another name")
        parts = entry.fields("object", "about", "relation_type", "parameters", "effects")
        type_name = _type(parts["object"] or key.fail(f"{name} needs `object`, the type that it acts on"), ontology)
        parameters = _fields(parts["parameters"])
        reader = _EffectReader(type_name, parameters, ontology, lifecycles.get(type_name))
        effects = tuple(effect for item in parts["effects"].items() for effect in reader.read(item))
        if not effects:
            key.fail(f"{name} needs `effects`")
        if sum(effect.kind == "transition" for effect in effects) > 1:
            parts["effects"].fail(f"{name} may have one transition at most")
        if any(effect.kind == "create" for effect in effects):
            parameters.setdefault(TITLE, Field("string"))
        shouted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()
        relation = parts["relation_type"].text("a name") if parts["relation_type"] else shouted
        about = parts["about"].text("a sentence") if parts["about"] else ""
        actions[name] = Action(name, type_name, relation, parameters, effects, about)
    return actions


def read_grants(
    document: Located, ontology: Ontology | None, lifecycles: dict[str, Lifecycle], actions: dict[str, Action] | None
) -> tuple[Grant, ...]:
    """The grants of `access.yml`, checked against the rest of the method."""
    grants = []
    for role, entry in document.pairs("roles"):
        for item in entry.items():
            moves, condition = item, None
            if item.is_mapping:
                parts = item.fields("allow", "if")
                moves = parts["allow"] or item.fail("a grant needs `allow`")
                condition = _path(parts["if"]) if parts["if"].is_written else None
                if condition and (fault := path_fault(condition, ontology, lifecycles)):
                    parts["if"].fail(fault)
            name = role.text("a role").lower()
            grants += [Grant(name, _granted(move, ontology, actions), condition) for move in moves.items()]
    return tuple(grants)


def path_fault(path: GraphPath, ontology: Ontology | None, lifecycles: dict[str, Lifecycle]) -> str | None:
    """A misspelt path would never match, and so would shut a door without saying why."""
    for stop in path.stops:
        if ontology and stop.type != ANY and not find(stop.type, ontology.objects):
            return f'unknown type "{stop.type}"; {choices(stop.type, ontology.objects)}'
        lifecycle = lifecycles.get(find(stop.type, lifecycles) or "")
        for state in stop.states:
            if lifecycle and state not in lifecycle.states:
                return f'{stop.type} has no state "{state}"; {choices(state, lifecycle.states)}'
    for hop in path.hops:
        if ontology and hop.link != ANY and hop.link not in ontology.links:
            return f'unknown link type "{hop.link}"; {choices(hop.link, ontology.links)}'
    return None


class _EffectReader:
    def __init__(
        self, type_name: str, parameters: dict[str, Field], ontology: Ontology | None, lifecycle: Lifecycle | None
    ) -> None:
        self.type_name, self.parameters, self.ontology, self.lifecycle = type_name, parameters, ontology, lifecycle

    def read(self, item: Located) -> list[Effect]:
        if not item.is_mapping:
            item.one_of(["create"], "effect without a value")
            return [Effect("create", {})]
        effects = []
        for key, body in item.pairs("effects"):
            kind = cast(EffectKind, key.one_of(get_args(EffectKind), "effect"))
            values = {"link": self._link, "transition": self._transition}.get(kind, self._properties)(body)
            effects.append(Effect(kind, values))
        return effects

    def _template(self, place: Located) -> str:
        text = place.text("a value or a $parameter")
        for name in PARAMETER.findall(text):
            if keyword(name) not in self.parameters:
                place.fail(f"${name} is not a parameter of this action; {choices(name, self.parameters)}")
        return text

    def _transition(self, body: Located) -> dict[str, str]:
        state = self._template(body)
        if self.lifecycle and not PARAMETER.search(state):
            state = body.one_of(self.lifecycle.states, "state")
        return {"to": state}

    def _link(self, body: Located) -> dict[str, str]:
        link = body.fields("type", "from", "to")
        if bool(link["from"]) == bool(link["to"]):
            body.fail("a link effect needs either `from` or `to`; the action's object is the other end")
        side = "from" if link["from"] else "to"
        end = self._template(link[side])
        if ":" not in end and not PARAMETER.fullmatch(end):
            link[side].fail(f'"{end}" is not an object; write it like Type:$parameter')
        if self.ontology:
            return {"type": link["type"].one_of(self.ontology.links, "link type"), side: end}
        return {"type": keyword(link["type"].text("a link type")), side: end}

    def _properties(self, body: Located) -> dict[str, str]:
        known = {TITLE: Field("string"), **self.ontology.objects[self.type_name]} if self.ontology else None
        values = {}
        for key, place in body.pairs("properties"):
            name = key.one_of(known, f"property of {self.type_name}") if known else keyword(key.text("a property"))
            values[name] = self._template(place)
            if known and not PARAMETER.search(values[name]):
                _constant(place, known[name])
        return values


def _fields(mapping: Located) -> dict[str, Field]:
    fields = {}
    for name, entry in mapping.pairs("names with their types"):
        if entry.is_mapping:
            parts = entry.fields("type", "required", "values", "default")
            kind = cast(Kind, parts["type"].one_of(get_args(Kind), "property type"))
            values = tuple(value.text("a value") for value in parts["values"].items())
            required = bool(parts["required"] and _constant(parts["required"], Field("boolean")))
            default = _constant(parts["default"], Field(kind, values=values)) if parts["default"] else None
            field = Field(kind, required, values, default)
        else:
            field = Field(cast(Kind, entry.one_of(get_args(Kind), "property type")))
        if (field.type == "enum") != bool(field.values):
            entry.fail("an enum needs `values`, and no other type takes them")
        fields[keyword(name.text("a name"))] = field
    return fields


def _constant(place: Located, field: Field) -> str | bool | int | float:
    try:
        return field.convert(place.text(f"a {field.type}"))
    except ValueError as error:
        place.fail(str(error))


def _word(place: Located, what: str) -> str:
    text = place.text(what)
    if not re.fullmatch(r"\w+", text):
        place.fail(f'"{text}" cannot name {what}; use one word')
    return text


def _type(place: Located, ontology: Ontology | None) -> str:
    return place.one_of(ontology.objects, "type") if ontology else _word(place, "a type")


def _path(place: Located) -> GraphPath:
    try:
        return parse_path(place.text("a path"))
    except ValueError as error:
        place.fail(str(error))


def _guard(place: Located, type_name: str) -> GraphPath:
    return _path(place).starting_at(type_name) or place.fail(f"this guard must start or end at {type_name}")


def _granted(place: Located, ontology: Ontology | None, actions: dict[str, Action] | None) -> str:
    move = place.text("an action")
    if move.lower() == LINK:
        return f"{LINK}:*"
    wild = bool(set(move) & set("*?["))
    if move.lower().startswith(f"{LINK}:"):
        link = keyword(move.partition(":")[2])
        if ontology and not wild and link not in ontology.links:
            place.fail(f'unknown link type "{link}"; {choices(link, ontology.links)}')
        return f"{LINK}:{link}"
    if wild or actions is None:
        return move
    return place.one_of([DECIDE, IMPORT, *actions], "action")
