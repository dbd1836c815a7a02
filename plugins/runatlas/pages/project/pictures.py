"""The project graph and its lifecycles as pictures."""

from runatlas.draw.graph import NODE_LIMIT, Link, Node, draw_graph
from runatlas.draw.picture import Picture
from runatlas.pages.page import Links
from runatlas.pages.project.snapshot import Snapshot
from runatlas.project.method.parts import Lifecycle
from runatlas.project.record import type_of

# Layout time grows with links far faster than with nodes.
_LINK_LIMIT = 2 * NODE_LIMIT


def drawn_objects(snapshot: Snapshot) -> list[str]:
    """The linked objects that were last moved for a reason. Inventory is drawn only where such a link touches it."""
    chosen: dict[str, None] = {}
    for record in reversed(snapshot.records.values()):
        for link in () if record.evidence else record.effects.links:
            if len(chosen) + (link.source not in chosen) + (link.target not in chosen) <= NODE_LIMIT:
                chosen |= dict.fromkeys((link.source, link.target))
    unlinked = [record.object for record in reversed(snapshot.records.values()) if not record.evidence]
    return sorted(list(chosen | dict.fromkeys(unlinked))[:NODE_LIMIT])


def graph_picture(snapshot: Snapshot, names: list[str], links: Links | None) -> Picture:
    """Without `links` its boxes lead nowhere, as suits a file that stands alone."""
    flagged = {record.object for record in snapshot.open_flags}
    nodes = []
    for shown in (snapshot.objects[name] for name in names):
        state = "contested" if shown.contested else shown.state
        note = " · ".join(filter(None, (type_of(shown.object), state, "flagged" if shown.object in flagged else None)))
        href = links.page(snapshot.paths[shown.object]) if links else None
        nodes.append(Node(shown.object, shown.title, (note,), href=href))
    drawn = set(names)
    stated = [link for name in names for link in snapshot.objects[name].links if link.source == name]
    stated = sorted((link for link in stated if link.target in drawn), key=lambda link: link.record, reverse=True)
    lines = [
        Link(
            link.source,
            link.target,
            provenance="declared",
            label=link.type if link.status == "active" else f"{link.type} ({link.status})",
        )
        for link in stated[:_LINK_LIMIT]
    ]
    cut = f"; the newest {_LINK_LIMIT} of {len(stated)} links" if len(stated) > _LINK_LIMIT else ""
    label = _label(snapshot, "as its records state it") + cut
    attribute = links.svg_link_attribute if links else "href"
    return draw_graph(nodes, lines, title="Project graph", label=label, link_attribute=attribute)


def lifecycle_picture(snapshot: Snapshot, type_name: str, lifecycle: Lifecycle) -> Picture:
    """The states of one type of object, and the steps between them."""
    onward = {step.source for step in lifecycle.transitions}
    # Said on the state, since a label on a line gets crossed by the lines that lead back.
    guarded = {step.target for step in lifecycle.transitions if step.guards or step.roles}
    nodes = []
    for state in lifecycle.states[:NODE_LIMIT]:
        marks = {"initial": state == lifecycle.initial, "guarded": state in guarded, "final": state not in onward}
        nodes.append(Node(state, state, (", ".join(filter(marks.get, marks)),) if any(marks.values()) else ()))
    lines = [
        Link(
            step.source,
            step.target,
            provenance="declared",
            ranks=lifecycle.states.index(step.source) < lifecycle.states.index(step.target),
        )
        for step in lifecycle.transitions[:_LINK_LIMIT]
    ]
    return draw_graph(nodes, lines, title=f"Lifecycle of {type_name}", label=_label(snapshot, "by the method"))


def _label(snapshot: Snapshot, source: str) -> str:
    return "MOCK DATA" if snapshot.mock else f"declared: {source}"
