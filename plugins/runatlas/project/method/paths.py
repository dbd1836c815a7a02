"""The graph queries of guards, grants and rules: `Feature <-motivates- Decision[accepted]`."""

import re

from runatlas.model import Record
from runatlas.project.spelling import keyword

ANY = "*"
_STOP = re.compile(r"\s*(\w+|\*)\s*(?:\[([^\]]+)\])?\s*")
_HOP = re.compile(r"-+\s*(\w+|\*)\s*-+>|<-+\s*(\w+|\*)\s*-+")


class Stop(Record, frozen=True):
    """An object on a path: its type and, if any are given, the states that it may be in."""

    type: str
    states: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.type + (f"[{'|'.join(self.states)}]" if self.states else "")


class Hop(Record, frozen=True):
    """A link on a path, which is followed forwards or backwards."""

    link: str
    forward: bool

    def __str__(self) -> str:
        return f"-{self.link}->" if self.forward else f"<-{self.link}-"


class GraphPath(Record, frozen=True):
    """Stops with a hop between each two."""

    stops: tuple[Stop, ...]
    hops: tuple[Hop, ...]

    def __str__(self) -> str:
        rest = (f" {hop} {stop}" for hop, stop in zip(self.hops, self.stops[1:], strict=True))
        return str(self.stops[0]) + "".join(rest)

    def backwards(self) -> "GraphPath":
        """The same path, walked from its other end."""
        return GraphPath(self.stops[::-1], tuple(Hop(hop.link, not hop.forward) for hop in reversed(self.hops)))

    def starting_at(self, type_name: str) -> "GraphPath | None":
        """The path from whichever end has this type."""
        for path in (self, self.backwards()):
            if keyword(path.stops[0].type) in (keyword(type_name), ANY):
                return path
        return None


def parse_path(text: str) -> GraphPath:
    """Raises ValueError with the cause."""
    stops: list[Stop] = []
    hops: list[Hop] = []
    position = 0
    while stop := _STOP.match(text, position):
        stops.append(Stop(stop[1], tuple(map(keyword, re.split("[|,]", stop[2]))) if stop[2] else ()))
        if stop.end() == len(text) and hops:
            return GraphPath(tuple(stops), tuple(hops))
        hop = _HOP.match(text, stop.end())
        if not hop:
            break
        hops.append(Hop(keyword(hop[1] or hop[2]), forward=bool(hop[1])))
        position = hop.end()
    raise ValueError(f'"{text}" is not a path; write it like `Type -link-> Type` or `Type <-link- Type[state]`')
