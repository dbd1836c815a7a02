"""Finds which of many fixed strings a text holds, in one pass over it."""

from collections.abc import Iterable

from ahocorasick_rs import BytesAhoCorasick, Implementation


class Literals:
    """Groups of strings, such as the hints of each rule."""

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        numbered = [(number, literal) for number, group in enumerate(groups) for literal in group]
        self._group_of = [number for number, _ in numbered]
        # Bytes, since a text may hold half of a surrogate pair.
        literals = [literal.encode() for _, literal in numbered]
        self._automaton = BytesAhoCorasick(literals, implementation=Implementation.DFA)

    def groups_in(self, text: str) -> list[int]:
        """The number of each group with a string that is in the text, in order."""
        matches = self._automaton.find_matches_as_indexes(text.encode(errors="replace"), overlapping=True)
        return sorted({self._group_of[index] for index, _, _ in matches})
