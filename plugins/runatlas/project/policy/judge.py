"""Access, then parameters and ontology, then lifecycle and guards, then rules. Writing is left to the caller."""

from collections.abc import Mapping

import msgspec

from runatlas.model import Record
from runatlas.model.values import one_line
from runatlas.project.graph import Graph
from runatlas.project.method.fields import clean_text
from runatlas.project.method.parts import TITLE, Action
from runatlas.project.method.paths import GraphPath
from runatlas.project.policy.access import check_access
from runatlas.project.policy.actions import find_action, grant_name, work_out
from runatlas.project.policy.inputs import read_context, typed_values
from runatlas.project.policy.lifecycle import check_lifecycle
from runatlas.project.policy.ontology import check_ontology
from runatlas.project.policy.refusal import Refusal, refusing
from runatlas.project.record import (
    DECIDE,
    FORMAT,
    IMPORT,
    LINK,
    Context,
    Effects,
    Move,
    MoveRecord,
    Precedent,
    Remark,
    Ruling,
    Value,
    new_id,
)
from runatlas.project.rules.evaluate import Facts, remarks
from runatlas.project.rules.tree import PARAMS, Verb
from runatlas.project.similarity.measure import Measure
from runatlas.project.similarity.search import Search
from runatlas.project.similarity.words import summary
from runatlas.project.state import Node
from runatlas.times import iso_time


class Verdict(Record, frozen=True):
    """The gate's answer to a move."""

    outcome: Ruling
    reasons: tuple[str, ...]
    precedents: tuple[Precedent, ...] = ()
    record: MoveRecord | None = None
    """What is to be written."""

    def answer(self) -> dict[str, object]:
        """The JSON of the command line and the MCP server. The receipt is what ties a record to a transcript."""
        record = self.record
        written = {"object": record.object, "receipt": f"recorded {record.id}"} if record else {}
        return {
            "outcome": self.outcome,
            "reasons": list(self.reasons),
            "record": record.id if record else None,
            "precedents": [msgspec.to_builtins(precedent) for precedent in self.precedents],
            **written,
        }


def role_name(written: str | None) -> str | None:
    """A role as it is recorded: in lower case, on one line."""
    return one_line((written or "").lower())


def judge(move: Move, graph: Graph, measure: Measure | None, rights: Graph | None = None) -> Verdict:
    """With no `measure`, rules that need one are left out, which loses no rejection.

    `rights` is the graph that grants are derived from, where less is trusted than in `graph`.
    """
    role = role_name(move.role)
    search, text = None, ""
    try:
        with refusing("The move"):
            action = find_action(clean_text(move.action), graph.method)
            node = graph.node(_object_name(clean_text(move.object), action, graph))
        check_access(role, grant_name(action, move), node.name, rights or graph)
        context = read_context(move.context, needs_reason=action.name != IMPORT)
        params = typed_values(move.params, action.parameters, "parameter")
        effects = work_out(action, node, params, graph)
        text = _summary(action, node, effects, context, graph)
        search = Search(graph, measure, besides=node.name) if measure else None
        effects = check_ontology(action, node, effects, context, graph)
        effects = check_lifecycle(action, role, node, effects, graph)
        fields = _fields(action, role, node, params, effects, context, graph) | {"summary": text}
        said = [] if action.name == IMPORT else _apply_rules(fields, node, effects, graph, search)
        objections = [str(remark) for verb, remark in said if verb == "reject"]
        if objections:
            raise Refusal(*objections)
    except Refusal as refusal:
        return Verdict("REJECT", refusal.reasons, search.precedents(text) if search else ())
    if action.name == LINK:
        params = {"type": effects.links[0].type, "to": effects.links[0].target}
    flags = tuple(remark for verb, remark in said if verb == "flag")
    record = MoveRecord(
        format=FORMAT,
        id=new_id(graph.at_ms, graph.index.latest_id()),
        at=iso_time(graph.at_ms),
        role=role,
        action=action.name,
        object=node.name,
        after=node.heads,
        params=params,
        context=context,
        effects=effects,
        outcome="FLAG" if flags else "PASS",
        flags=flags,
        notices=tuple(remark for verb, remark in said if verb == "notify"),
        precedents=search.precedents(text) if search else (),
        evidence=action.name == IMPORT,
        method_version=graph.method.version,
        tool_use_id=one_line(move.tool_use_id),
    )
    return Verdict(record.outcome, tuple(str(remark) for _, remark in said), record.precedents, record)


def _object_name(written: str, action: Action, graph: Graph) -> str:
    # In the title "API: version it by path", the first word is not a type.
    if action.name == DECIDE and not written.startswith(f"{action.object}:"):
        written = f"{action.object}:{written}"
    return graph.resolve(written, action.object)


def _summary(action: Action, node: Node, effects: Effects, context: Context, graph: Graph) -> str:
    reasoned = not action.creates or node.type == graph.method.names.decision
    title = str(effects.properties.get(TITLE, node.title))
    return summary(title, node.properties | effects.properties, context.decision_trace, reasoned)


def _fields(
    action: Action,
    role: str | None,
    node: Node,
    params: Mapping[str, Value],
    effects: Effects,
    context: Context,
    graph: Graph,
) -> dict[str, Value | None]:
    return {
        **msgspec.structs.asdict(context),
        **{PARAMS + name: value for name, value in params.items()},
        "action": action.name,
        "relation_type": effects.links[0].type if action.name == LINK else action.relation_type,
        "role": role,
        "object": node.name,
        "object_type": node.type,
        "state": node.state,
        "supporting_sentences": "\n".join(context.supporting_sentences) or None,
        "evidence_count": len(context.supporting_sentences),
        "confidence": context.confidence_score,
        "today": iso_time(graph.at_ms)[:10],
    }


def _apply_rules(
    fields: Mapping[str, Value | None], node: Node, effects: Effects, graph: Graph, search: Search | None
) -> list[tuple[Verb, Remark]]:
    def linked(path: GraphPath) -> bool:
        own = path.starting_at(node.type)
        return bool(own and graph.reach(node.name, own, effects.links))

    facts = Facts(
        fields,
        linked,
        nearest_capability=lambda text: next(iter(search.nearest_capabilities(text) if search else ()), None),
        likeness=lambda text, phrases: search.likeness(text, phrases) if search else 0.0,
    )
    return list(remarks([rule for rule in graph.method.rules if search or not rule.uses_similarity], facts))
