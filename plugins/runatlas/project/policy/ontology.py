"""Does what a move would write fit the ontology?"""

import msgspec

from runatlas.project.dates import last_ms
from runatlas.project.graph import Graph
from runatlas.project.method.fields import Field
from runatlas.project.method.parts import TITLE, Action, Ontology
from runatlas.project.method.paths import ANY
from runatlas.project.policy.inputs import typed_values
from runatlas.project.policy.refusal import Refusal
from runatlas.project.record import DECIDE, IMPORT, LINK, Context, Effects, Link, type_of
from runatlas.project.spelling import choices, either
from runatlas.project.state import STATE, Node


def check_ontology(action: Action, node: Node, effects: Effects, context: Context, graph: Graph) -> Effects:
    """Returns the effects with each property in its declared type."""
    if action.object and node.type != action.object:
        raise Refusal(f"{action.name} acts on {action.object} objects, and {node.name} is not one.")
    ontology = graph.method.ontology
    if not ontology:
        return effects
    _check_type(node.name, ontology)
    if action.creates:
        settles = any(clash.about != STATE for clash in node.clashes)
        if node.origin and action.name != DECIDE and not settles:
            raise Refusal(f"{node.name} exists already; use it, or choose another name.")
    elif action.name != IMPORT:
        _check_exists(node.name, graph)
    ended = context.valid_until is not None and last_ms(context.valid_until) < graph.at_ms
    for link in effects.links:
        _check_ends(link, node.name, ontology, graph)
        if not ended:
            _check_cardinality(link, ontology, graph)
    if action.name in (IMPORT, LINK):
        return effects
    fields = {TITLE: Field("string"), **ontology.objects[node.type]}
    if node.origin or not action.creates:
        fields = {name: field for name, field in fields.items() if name in effects.properties}
    return msgspec.structs.replace(effects, properties=typed_values(effects.properties, fields, "property"))


def _check_type(name: str, ontology: Ontology) -> None:
    if type_of(name) not in ontology.objects:
        raise Refusal(f'The ontology has no type "{type_of(name)}"; {choices(type_of(name), ontology.objects)}')


def _check_exists(name: str, graph: Graph) -> None:
    """An object that no action creates, such as a role, comes into being when it is first named."""
    method = graph.method
    created = {method.names.decision, *(action.object for action in method.actions.values() if action.creates)}
    if type_of(name) in created and not graph.node(name).origin:
        raise Refusal(graph.missing(name))


def _check_ends(link: Link, own: str, ontology: Ontology, graph: Graph) -> None:
    kind = ontology.links.get(link.type)
    if not kind:
        raise Refusal(f'The ontology has no link type "{link.type}"; {choices(link.type, ontology.links)}')
    if link.source == link.target:
        raise Refusal(f"{link.source} cannot be linked to itself; name another object.")
    for end, allowed in ((link.source, kind.sources), (link.target, kind.targets)):
        _check_type(end, ontology)
        if ANY not in allowed and type_of(end) not in allowed:
            raise Refusal(
                f"{link.type} goes from {either(kind.sources)} to {either(kind.targets)}; {end} does not fit."
            )
        if end != own:
            _check_exists(end, graph)


def _check_cardinality(link: Link, ontology: Ontology, graph: Graph) -> None:
    cardinality = ontology.links[link.type].cardinality
    rivals = graph.edges(link.target, False, link.type) if cardinality.startswith("one") else []
    rivals += graph.edges(link.source, True, link.type) if cardinality.endswith("one") else []
    for rival in rivals:
        if rival.status != "expired" and (rival.source, rival.target) != (link.source, link.target):
            raise Refusal(
                f"{link.type} is {cardinality}, and {rival.source} -{link.type}-> {rival.target} holds; "
                "end that link first, by stating it again with a valid_until that is past."
            )
