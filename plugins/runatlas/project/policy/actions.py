"""Finds a move's action, and works out what its effects come to. The built-in actions are data like any other."""

import re
from collections.abc import Mapping

from runatlas.project.graph import Graph
from runatlas.project.method.fields import Field, clean_text
from runatlas.project.method.parts import GONE, TITLE, Action, Effect, Method
from runatlas.project.method.read_yaml import PARAMETER
from runatlas.project.policy.refusal import Refusal, refusing
from runatlas.project.record import DECIDE, IMPORT, LINK, Effects, Link, Move, Value, bare_name, type_of
from runatlas.project.spelling import choices, either, find, keyword
from runatlas.project.state import Node

_NEEDED = Field("string", required=True)
_IMPORTED = {
    TITLE: Field("string"),
    "description": Field("text"),
    "signature": Field("string"),
    "path": Field("string"),
    "date": Field("date"),
    GONE: Field("boolean"),
}


def built_in_actions(method: Method) -> dict[str, Action]:
    """The actions that every method has, by name."""
    names = method.names
    declared = method.ontology.objects.get(names.decision, {}) if method.ontology else {}
    deciding = Effect("create", {name: f"${name}" for name in declared})
    linking = Effect("link", {"type": "$type", "to": "$to"})
    importing = (
        Effect("set", {name: f"${name}" for name in _IMPORTED}),
        Effect("link", {"type": names.exposes, "from": f"{names.module}:$module"}),
    )
    return {
        DECIDE: Action(
            DECIDE, names.decision, "DECIDE", {TITLE: Field("string"), **declared}, (deciding,), "Record a decision."
        ),
        LINK: Action(LINK, "", "LINK", {"type": _NEEDED, "to": _NEEDED}, (linking,), "Link two objects."),
        IMPORT: Action(
            IMPORT, "", "IMPORT", _IMPORTED | {"module": Field("string")}, importing, "Import commits and inventory."
        ),
    }


def find_action(written: str, method: Method) -> Action:
    """The action that `written` spells. Raises `Refusal` if there is none."""
    actions = built_in_actions(method) | method.actions
    name = find(written, actions)
    if not name:
        known = [name for name in actions if name != IMPORT]
        raise Refusal(f'Unknown action "{written}"; {choices(written, known)}')
    return actions[name]


def grant_name(action: Action, move: Move) -> str:
    """What access.yml calls this move."""
    if action.name != LINK:
        return action.name
    given = {keyword(name): value for name, value in move.params.items()}
    with refusing("The link type"):
        return f"{LINK}:{keyword(clean_text(given.get('type') or ''))}"


def work_out(action: Action, node: Node, params: Mapping[str, Value], graph: Graph) -> Effects:
    """The effects that an action with these parameters would have on an object."""
    names = graph.method.names
    inventory = (names.commit, names.module, names.capability)
    if action.name == IMPORT and node.type not in inventory:
        raise Refusal(f"Only {either(inventory)} objects are imported.")
    properties: dict[str, Value] = {}
    state = None
    links = []
    for effect in action.effects:
        filled = {name: _fill(text, params) for name, text in effect.values.items()}
        values = {name: value for name, value in filled.items() if value is not None}
        if effect.kind == "create" and (TITLE in params or not node.origin or node.clashes):
            properties[TITLE] = params.get(TITLE, bare_name(node.name))
        if effect.kind in ("create", "set"):
            properties |= values
        elif len(values) < len(effect.values):
            continue  # it rests on an optional parameter that was left out
        elif effect.kind == "transition":
            state = keyword(str(values["to"]))
        else:
            links.append(_link(effect, values, node.name, graph))
    return Effects(properties, state, tuple(links))


def _fill(template: str, params: Mapping[str, Value]) -> Value | None:
    whole = PARAMETER.fullmatch(template)
    if whole:
        return params.get(keyword(whole[1]))
    if any(keyword(name) not in params for name in PARAMETER.findall(template)):
        return None
    return PARAMETER.sub(lambda found: str(params[keyword(found[1])]), template)


def _link(effect: Effect, values: Mapping[str, Value], name: str, graph: Graph) -> Link:
    side = "from" if "from" in values else "to"
    end = str(values[side])
    # `Module:$module` takes both `billing` and `Module:billing`.
    if ":" in effect.values[side] and keyword(type_of(bare_name(end))) == keyword(type_of(end)):
        end = bare_name(end) if ":" in bare_name(end) else end
    with refusing("The link"):
        other = graph.resolve(end)
    link_type = keyword(str(values["type"]))
    if not re.fullmatch(r"\w{1,100}", link_type):
        raise Refusal("A link type is a few words of letters and digits, such as depends_on.")
    if side == "from":
        return Link(other, link_type, name)
    return Link(name, link_type, other)
