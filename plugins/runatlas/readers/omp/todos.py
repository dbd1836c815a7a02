"""Turns a series of whole todo lists into the life of each item."""

from collections import Counter
from typing import get_args

from msgspec.structs import replace

from runatlas.model import Todo, TodoStatus
from runatlas.model.values import one_line
from runatlas.readers.omp.entries import rows

_STATUSES = get_args(TodoStatus)


class TodoList:
    def __init__(self, agent_id: str) -> None:
        self._agent_id = agent_id
        # Items have no id, so one is known by its text, and by its rank among those with the same text.
        self._numbers: dict[tuple[str | None, int], int] = {}
        self._current: dict[int, Todo] = {}
        self._past: list[Todo] = []

    def update(self, phases: object, t_ms: int) -> None:
        if not isinstance(phases, list):
            return
        listed: dict[int, Todo] = {}
        seen: Counter[str | None] = Counter()
        for task in (task for phase in rows(phases) for task in rows(phase.get("tasks"))):
            if task.get("status") in _STATUSES:
                text = one_line(task.get("content"))
                seen[text] += 1
                number = self._numbers.setdefault((text, seen[text]), len(self._numbers) + 1)
                listed[number] = Todo(self._agent_id, number, task["status"], t_ms, text=text)
        for number, todo in self._current.items():
            if number in listed and listed[number].status == todo.status:
                listed[number] = todo
            else:
                self._past.append(replace(todo, end_ms=max(t_ms, todo.start_ms)))
        self._current = listed

    def todos(self) -> list[Todo]:
        return sorted([*self._past, *self._current.values()], key=lambda todo: (todo.start_ms, todo.number))
