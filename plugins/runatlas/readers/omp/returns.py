"""Pairs the ends of an agent's turns with what the others accepted. A return is not an end: it can be woken."""

from collections.abc import Sequence

from runatlas.model import Edge
from runatlas.readers.omp.peers import Acceptance
from runatlas.readers.omp.turns import Ending, Stint


def settle(
    child: str, parent: str | None, stints: Sequence[Stint], accepted: Sequence[Acceptance]
) -> tuple[list[Edge], Ending | None]:
    """Its returns, and its fate: how its last turn ended, if there is evidence."""
    waiting = sorted(accepted, key=lambda acceptance: acceptance.t_ms)
    endings = [stint.ending for stint in stints if stint.ending]
    edges: list[Edge] = []
    fate = None
    for index, ending in enumerate(endings):
        until_ms = endings[index + 1].t_ms if index + 1 < len(endings) else float("inf")
        acceptance = next((one for one in waiting if ending.t_ms <= one.t_ms < until_ms), None)
        if acceptance:
            waiting.remove(acceptance)
        fate = _reconcile(ending, acceptance)
        returned = ending.source in ("yield", "api_error") or (acceptance and fate.outcome != "stopped")
        if returned and (receiver := acceptance.by if acceptance else parent):
            source = acceptance.source if acceptance and ending.source == "final_answer" else ending.source
            edges.append(Edge("result", child, receiver, source, ending.t_ms, ending.text))
    if stints and stints[-1].ending:
        return edges, fate

    # Its file is absent or stops short, so only the others can say how it ended.
    later = [one for one in waiting if not stints or one.t_ms >= stints[-1].last_ms]
    edges += [
        Edge("result", child, one.by, one.source, one.t_ms, one.text) for one in later if one.outcome != "stopped"
    ]
    return edges, Ending(later[-1].t_ms, later[-1].outcome, later[-1].source, later[-1].text) if later else None


def _reconcile(own: Ending, acceptance: Acceptance | None) -> Ending:
    if acceptance is None:
        return own
    if own.source == "yield" and own.outcome == "done" and acceptance.outcome == "stopped":
        return own  # there was nothing left to cancel
    # The parent's tag says "cancelled" of a child that yielded an error.
    outcome = "failed" if own.outcome == "failed" else acceptance.outcome or own.outcome
    return Ending(acceptance.t_ms, outcome, acceptance.source, own.text or acceptance.text)
