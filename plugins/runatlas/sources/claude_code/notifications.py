"""The tagged text by which background work reports back."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from runatlas.model import Record
from runatlas.sources.values import bounded

TAG = "<task-notification>"
TEAMMATE_TAG = "<teammate-message"

Carrier = Literal["queue_operation", "task_notification"]

_BETWEEN = re.compile(r"</task-notification>\s*<task-notification>")
_FIELD = re.compile(r"<(task-id|tool-use-id|status)>([^<]{1,200})<")
_IDLE = re.compile(r'<teammate-message teammate_id="([^"]{1,200})"[^>]{0,400}>\s*\{\s*"type":\s*"idle_notification"')


class Notification(Record, frozen=True):
    carrier: Carrier
    task_id: str
    call_id: str | None
    status: str | None
    t_ms: int | None
    result: str | None


def parse_notifications(text: str, carrier: Carrier, t_ms: int | None) -> Iterator[Notification]:
    for part in _BETWEEN.split(text):
        # The summary and the result are free text, and may quote tags of their own.
        header, _, body = part.partition("<result>")
        fields = {name: value.strip() for name, value in reversed(_FIELD.findall(header))}
        if task_id := fields.get("task-id"):
            result = bounded(body.rpartition("</result>")[0])
            yield Notification(carrier, task_id, fields.get("tool-use-id"), fields.get("status"), t_ms, result)


def without_repeats(notifications: Iterable[Notification]) -> list[Notification]:
    """Most are logged twice: when they are queued, and when they are delivered. The queue's time is the true one."""
    distinct = list(dict.fromkeys(notifications))
    queued = {(n.task_id, n.call_id, n.status) for n in distinct if n.carrier == "queue_operation"}
    return [n for n in distinct if n.carrier == "queue_operation" or (n.task_id, n.call_id, n.status) not in queued]


def idle_teammates(text: str) -> list[str]:
    return _IDLE.findall(text)
