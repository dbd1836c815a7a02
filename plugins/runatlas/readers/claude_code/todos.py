"""Turns an agent's todo calls into the statuses that each item went through."""

from collections.abc import Iterable
from typing import get_args

from msgspec.structs import replace

from runatlas.model import Todo, TodoStatus
from runatlas.model.values import one_line
from runatlas.readers.claude_code.calls import Call

_STATUSES: dict[str, TodoStatus] = {status: status for status in get_args(TodoStatus)} | {"deleted": "abandoned"}


def read_todos(agent_id: str, calls: Iterable[Call], origin_ms: int) -> list[Todo]:
    history: list[Todo] = []
    current: dict[str, int] = {}
    numbers: dict[str, int] = {}

    def change(key: str, status: TodoStatus | None, text: str | None, t_ms: int) -> None:
        if (index := current.get(key)) is not None:
            if history[index].status == status:
                return
            history[index] = replace(history[index], end_ms=max(t_ms, history[index].start_ms))
            text = text or history[index].text
            del current[key]
        if status:
            current[key] = len(history)
            history.append(Todo(agent_id, numbers.setdefault(key, len(numbers) + 1), status, t_ms, text=text))

    for call in calls:
        if call.input is None or call.failed or call.start_ms is None:
            continue
        given, t_ms = call.input, call.start_ms - origin_ms
        if call.tool == "TodoWrite" and isinstance(given.todos, list):
            # Each call holds the whole list, and items have no id but their text.
            items = {one_line(i.get("content")) or "": str(i.get("status")) for i in given.todos if isinstance(i, dict)}
            for text in [*(key for key in current if key not in items), *items]:
                change(text, _STATUSES.get(items.get(text, "")), text or None, t_ms)
        elif call.tool == "TaskCreate" and call.result and call.result.task:
            change(f"#{call.result.task.id}", "pending", one_line(given.subject), t_ms)
        elif call.tool == "TaskUpdate" and (status := _STATUSES.get(str(given.status))):
            change(f"#{given.taskId}", status, one_line(given.subject), t_ms)
    return history
