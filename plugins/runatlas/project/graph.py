"""The graph as it stands at one moment: objects, links, and the paths between them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from runatlas.model import Record
from runatlas.project.index import Index
from runatlas.project.method.parts import Method
from runatlas.project.method.paths import ANY, GraphPath, Stop
from runatlas.project.record import Link, bare_name, type_of
from runatlas.project.spelling import choices, keyword
from runatlas.project.state import Node, fold

LinkStatus = Literal["active", "expired", "not yet valid"]
MAX_NAME_CHARS = 300
_FOR_EVER = 1 << 62


class Edge(Record, frozen=True):
    """A link as it stands, with the id of the record that last stated it."""

    source: str
    type: str
    target: str
    record: str
    status: LinkStatus


class Graph(Record, frozen=True, gc=True):
    """A view of the index at one moment, under one method."""

    index: Index
    method: Method
    at_ms: int
    """The moment at which a link is valid or expired."""
    known_ms: int = _FOR_EVER
    """Records made after this are not known yet."""
    hidden: frozenset[str] = frozenset()

    def as_of(self, at_ms: int) -> "Graph":
        """The graph as it was known at a time."""
        return msgspec.structs.replace(self, at_ms=at_ms, known_ms=at_ms)

    def without(self, record_ids: Iterable[str]) -> "Graph":
        """The graph as if these records had not been written."""
        return msgspec.structs.replace(self, hidden=self.hidden.union(record_ids))

    def node(self, name: str) -> Node:
        """An object, worked out from the records that this view of the graph knows."""
        history = [r for r in self.index.history(name) if r.at_ms <= self.known_ms and r.id not in self.hidden]
        node = fold(name, history)
        lifecycle = self.method.lifecycles.get(node.type)
        if lifecycle and node.origin and node.state is None:  # it is older than its lifecycle
            return msgspec.structs.replace(node, state=lifecycle.initial)
        return node

    def edges(self, name: str, forward: bool, link_type: str = ANY) -> list[Edge]:
        """The links from an object, or to it if not `forward`, each with its status."""
        rows = self.index.db.execute(
            f"""SELECT source, type, target, record, from_ms, until_ms FROM links
                WHERE {"source" if forward else "target"} = ?1 AND {"?2 = ?2" if link_type == ANY else "type = ?2"}
                AND at_ms <= ?3 ORDER BY record""",
            (name, link_type, self.known_ms),
        )
        latest = {}
        for source, kind, target, record, from_ms, until_ms in rows:
            if record not in self.hidden:
                latest[source, kind, target] = Edge(source, kind, target, record, self._status(from_ms, until_ms))
        return list(latest.values())

    def neighbours(self, name: str, forward: bool, link_type: str) -> list[str]:
        """The objects at the other end of the active links."""
        edges = self.edges(name, forward, link_type)
        return [edge.target if forward else edge.source for edge in edges if edge.status == "active"]

    def reach(self, start: str, path: GraphPath, adding: Sequence[Link] = ()) -> set[str]:
        """The objects at the far end of `path`, over valid links and those that a move is `adding`."""
        reached = {start} if self._fits(start, path.stops[0]) else set()
        for hop, stop in zip(path.hops, path.stops[1:], strict=True):
            added = [(link.source, link.target) for link in adding if hop.link in (ANY, link.type)]
            ends = {far for near, far in (pair if hop.forward else pair[::-1] for pair in added) if near in reached}
            ends.update(far for near in reached for far in self.neighbours(near, hop.forward, hop.link))
            reached = {name for name in ends if self._fits(name, stop)}
        return reached

    def names(self, type_name: str | None = None) -> list[str]:
        """Every object that a record or a link has ever named, or those of one type."""
        span = (f"{type_name}:", f"{type_name};") if type_name else ("", "\U0010ffff")
        rows = self.index.db.execute(
            """SELECT object FROM records WHERE object > ?1 AND object < ?2
               UNION SELECT source FROM links WHERE source > ?1 AND source < ?2
               UNION SELECT target FROM links WHERE target > ?1 AND target < ?2""",
            span,
        )
        return [name for (name,) in rows]

    def resolve(self, written: str, type_name: str | None = None) -> str:
        """`written` as `Type:name` in the method's spelling. Raises ValueError with the cause."""
        written = " ".join(unicodedata.normalize("NFC", written).split())
        head, colon, name = written.partition(":")
        known_type = self.method.type_named(head) if colon else None
        if type_name and not known_type:
            known_type, name = type_name, written
        elif not (colon and re.fullmatch(r"\w+", head.strip())):
            raise ValueError(f'"{written}" is not an object; write it as Type:name')
        name = name.strip()
        if not name or len(name) > MAX_NAME_CHARS:
            raise ValueError(f"an object's name has from 1 to {MAX_NAME_CHARS} characters")
        if known_type == self.method.names.role:
            name = name.lower()
        if known_type == self.method.names.commit and re.fullmatch(r"[0-9a-fA-F]{7,64}", name):
            name = self._commit(name.lower())
        return f"{known_type or head.strip()}:{name}"

    def missing(self, name: str) -> str:
        """The sentence for an object that is not there."""
        others = [bare_name(other) for other in self.names(type_of(name)) if other != name]
        hint = choices(bare_name(name), others)
        if hint.endswith("?"):
            return f"{name} does not exist; {hint}"
        return f"{name} does not exist; create it first."

    def _commit(self, digits: str) -> str:
        """Commits are named by 12 digits, and people type 7 or paste 40."""
        known = [bare_name(name) for name in self.names(self.method.names.commit)] if len(digits) < 12 else []
        longer = [name for name in known if name.startswith(digits)]
        return longer[0] if len(longer) == 1 else digits[:12]

    def _status(self, from_ms: int | None, until_ms: int | None) -> LinkStatus:
        if until_ms is not None and until_ms < self.at_ms:
            return "expired"
        if from_ms is not None and from_ms > self.at_ms:
            return "not yet valid"
        return "active"

    def _fits(self, name: str, stop: Stop) -> bool:
        if stop.type != ANY and keyword(type_of(name)) != keyword(stop.type):
            return False
        if not stop.states:
            return True
        node = self.node(name)
        return not node.expired(self.at_ms) and all(s in stop.states for s in node.claimed_states or [node.state or ""])
