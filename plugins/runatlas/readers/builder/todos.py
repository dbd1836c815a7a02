"""Turns an agent's todo events into the statuses that each item went through."""

from collections import Counter
from collections.abc import Hashable, Iterable

from msgspec.structs import replace

from runatlas.model import Todo, TodoStatus
from runatlas.readers.events import TodoChanged, TodosListed


def todo_history(agent_id: str, events: Iterable[TodosListed | TodoChanged]) -> list[Todo]:
    """A record for each item in each of its statuses."""
    todos = _TodoList(agent_id)
    for event in events:
        if isinstance(event, TodoChanged):
            todos.change(event.id, event.status, event.text, event.t_ms)
        else:
            todos.replace_all(event)
    return todos.history


class _TodoList:
    def __init__(self, agent_id: str) -> None:
        self.history: list[Todo] = []
        self._agent_id = agent_id
        self._numbers: dict[Hashable, int] = {}
        self._current: dict[Hashable, int] = {}
        """For each item on the list, the place of its status in the history."""

    def replace_all(self, event: TodosListed) -> None:
        # Items have no id, so one is known by its text, and by its rank among those with the same text.
        ranks: Counter[str | None] = Counter()
        listed: dict[Hashable, tuple[TodoStatus, str | None]] = {}
        for text, status in event.items:
            ranks[text] += 1
            listed[text, ranks[text]] = (status, text)
        for key in [key for key in self._current if key not in listed]:
            self._close(key, event.t_ms)
        for key, (status, text) in listed.items():
            self.change(key, status, text, event.t_ms)

    def change(self, key: Hashable, status: TodoStatus, text: str | None, t_ms: int) -> None:
        if key in self._current:
            before = self.history[self._current[key]]
            if before.status == status:
                return
            text = text or before.text
            self._close(key, t_ms)
        number = self._numbers.setdefault(key, len(self._numbers) + 1)
        self._current[key] = len(self.history)
        self.history.append(Todo(self._agent_id, number, status, t_ms, text=text))

    def _close(self, key: Hashable, t_ms: int) -> None:
        place = self._current.pop(key)
        self.history[place] = replace(self.history[place], end_ms=max(t_ms, self.history[place].start_ms))
