"""Which flags still wait for an answer."""

import re
from collections.abc import Sequence

from runatlas.project.graph import Graph
from runatlas.project.method.paths import ANY
from runatlas.project.record import MoveRecord

_RECORD_ID = re.compile(r"\b0[0-9A-Z]{25}\b")


def open_flags(records: Sequence[MoveRecord], graph: Graph) -> list[MoveRecord]:
    """A flag is answered by a later reason that names its record, or by later doing what it asks."""
    named = {record_id for record in records for record_id in _RECORD_ID.findall(record.why)}
    return [record for record in records if record.flags and record.id not in named and not _acted_on(record, graph)]


def _acted_on(record: MoveRecord, graph: Graph) -> bool:
    """The object was retired, or has a valid link with the cited match or, where none was cited, with a decision."""
    names = graph.method.names
    history = graph.node(record.object).history
    if any(later.id > record.id and later.effects.state == names.retired for later in history):
        return True
    edges = [*graph.edges(record.object, True, ANY), *graph.edges(record.object, False, ANY)]
    answers = [edge for edge in edges if edge.record > record.id and edge.status == "active"]
    linked = {end for edge in answers for end in (edge.source, edge.target)} - {record.object}
    decided = any(name.startswith(f"{names.decision}:") for name in linked)
    return all(flag.match.object in linked if flag.match else decided for flag in record.flags)
