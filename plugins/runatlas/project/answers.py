"""What `why` and `show` say."""

from msgspec import Struct

from runatlas.errors import RunatlasError
from runatlas.project.adr import UNDATED
from runatlas.project.graph import Graph, LinkStatus
from runatlas.project.method.fields import clean_text
from runatlas.project.method.parts import GONE
from runatlas.project.record import LINK, Context, MoveRecord, Value, bare_name
from runatlas.project.similarity.measure import Measure
from runatlas.project.similarity.search import Search
from runatlas.project.state import Clash, Node

HITS = 10
_LATER_REASONS = 3
_NOT_ADOPTED = frozenset({"draft", "proposed", "rejected"})


# Plain Structs, so that JSON always has every key.
class Hit(Struct, frozen=True):
    """One precedent in the answer to `why`."""

    object: str
    score: float
    method: str
    title: str
    description: str | None
    status: str
    why: str
    later_reasons: tuple[str, ...]
    """Such as why it was rejected: what keeps a settled matter from being argued again."""
    role: str | None
    at: str | None
    flags: tuple[str, ...]


class StatedLink(Struct, frozen=True):
    """A link, with the record that last stated it."""

    source: str
    type: str
    target: str
    status: LinkStatus
    record: str
    role: str | None
    context: Context


class Report(Struct, frozen=True):
    """All that `show` says of one object."""

    object: str
    title: str
    state: str | None
    status: str
    contested: bool
    clashes: tuple[Clash, ...]
    evidence: bool
    properties: dict[str, Value]
    links: tuple[StatedLink, ...]
    history: tuple[MoveRecord, ...]


def why(query: str, graph: Graph, measure: Measure) -> list[Hit]:
    """The precedents nearest to a query, with their reasons."""
    try:
        query = clean_text(query)
    except ValueError as error:
        raise RunatlasError(f"The query: {error}.") from error
    if not query:
        raise RunatlasError("The query is empty; say what you are about to build or decide.")
    hits = []
    for found in Search(graph, measure).nearest(query, HITS):
        node = graph.node(found.object)
        origin = node.origin
        if found.score > 0 and origin:
            description = node.properties.get("description")
            hits.append(
                Hit(
                    object=found.object,
                    score=found.score,
                    method=found.method,
                    title=node.title,
                    description=str(description) if description else None,
                    status=status(node, graph),
                    why=node.why,
                    later_reasons=_later_reasons(node),
                    role=origin.role,
                    at=None if origin.at == UNDATED else origin.at,
                    flags=tuple(str(flag) for record in node.history for flag in record.flags),
                )
            )
    return hits


def _later_reasons(node: Node) -> tuple[str, ...]:
    reasoned = [record for record in node.history if record.action != LINK and record.why]
    return tuple(f"{record.effects.state or record.action}: {record.why}" for record in reasoned[1:][-_LATER_REASONS:])


def show(written: str, graph: Graph) -> Report:
    """The report on an object as someone typed its name. The type may be left out where that is clear."""
    try:
        written = clean_text(written)
        # A name without its type will do where only one object has it.
        named = [] if ":" in written else [name for name in graph.names() if bare_name(name) == written]
        name = named[0] if len(named) == 1 else graph.resolve(written)
    except ValueError as error:
        raise RunatlasError(f"{error}.") from error
    found = report(graph.node(name), graph)
    if not found.history and not found.links:
        if name in graph.names():
            raise RunatlasError(f"{name} did not exist yet at that date.")
        raise RunatlasError(graph.missing(name))
    return found


def report(node: Node, graph: Graph) -> Report:
    """An object's state, links and history."""
    links = []
    for edge in dict.fromkeys([*graph.edges(node.name, True), *graph.edges(node.name, False)]):
        record = graph.index.record(edge.record)
        links.append(
            StatedLink(edge.source, edge.type, edge.target, edge.status, record.id, record.role, record.context)
        )
    return Report(
        object=node.name,
        title=node.title,
        state=node.state,
        status=status(node, graph),
        contested=bool(node.clashes),
        clashes=node.clashes,
        evidence=node.evidence,
        properties=node.properties,
        links=tuple(links),
        history=node.history,
    )


def status(node: Node, graph: Graph) -> str:
    """The state, with whatever else a reader must know before leaning on the object."""
    challengers = graph.neighbours(node.name, False, graph.method.names.supersedes)
    successors = [name for name in challengers if _was_adopted(graph.node(name))]
    superseded = f"superseded by {', '.join(successors)}" if successors else ""
    words = [
        " or ".join(node.claimed_states) or ("" if superseded.startswith(node.state or "") else node.state),
        superseded,
        "contested" if node.clashes else "",
        "expired" if node.expired(graph.at_ms) else "",
        "gone from the code" if node.properties.get(GONE) is True else "",
    ]
    return ", ".join(filter(None, words)) or ("current" if node.origin else "named in links")


def _was_adopted(node: Node) -> bool:
    """What is only proposed, or was turned down on any branch, replaces nothing."""
    return _NOT_ADOPTED.isdisjoint(node.claimed_states or [node.state])
