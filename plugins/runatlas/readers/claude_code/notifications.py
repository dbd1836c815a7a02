"""The tagged text by which background work reports back."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from runatlas.model import Record, Trigger
from runatlas.model.values import bounded, epoch_ms

TAG = "<task-notification>"
TEAMMATE_TAG = "<teammate-message"

Carrier = Literal["queue_operation", "task_notification"]

_BETWEEN = re.compile(r"</task-notification>\s*<task-notification>")
_FIELD = re.compile(r"<(task-id|tool-use-id|status)>([^<]{1,200})<")
_IDLE = re.compile(
    r'<teammate-message teammate_id="([^"]{1,200})"[^>]{0,400}>\s*\{\s*"type":\s*"idle_notification"([^{}]{0,600})'
)
_IDLE_FIELD = re.compile(r'"(timestamp|idleReason)":\s*"([^"]{1,40})"')
_MESSAGE_TAGS = (TEAMMATE_TAG, "<agent-message", "<cross-session-message")
_HAND_BACK = re.compile(r"<agent-message[^>]{0,400}>\s*\[Subagent hand-back\]")
_MESSAGE_BANNER = re.compile(r"Another Claude session sent a message[^\n:]{0,60}:\s*(?=<)")
_NOTIFICATION_BANNER = re.compile(r"(?:<system-reminder>\s*)?\[SYSTEM NOTIFICATION - NOT USER INPUT\]")


class Notification(Record, frozen=True):
    carrier: Carrier
    task_id: str
    call_id: str | None
    status: str | None
    t_ms: int | None
    result: str | None


class Idling(Record, frozen=True):
    """A teammate ended a turn."""

    name: str
    t_ms: int | None
    reason: str | None


def without_banner(text: str, origin: str | None = None) -> str:
    """Later versions put a warning for the model before the tag."""
    if banner := _MESSAGE_BANNER.match(text):
        return text[banner.end() :]
    if origin == "task-notification" or _NOTIFICATION_BANNER.match(text):
        return text[max(text.find(TAG), 0) :]
    return text


def trigger_of(text: str, origin: str | None = None) -> Trigger | None:
    """What a delivery is to the agent that gets it. None for any other text."""
    if origin == "task-notification" or text.startswith(TAG) or _HAND_BACK.match(text):
        return "result"
    return "message" if origin == "peer" or text.startswith(_MESSAGE_TAGS) else None


def parse_notifications(text: str, carrier: Carrier, t_ms: int | None) -> Iterator[Notification]:
    for part in _BETWEEN.split(text):
        # The summary and the result are free text, and may quote tags of their own.
        header, _, body = part.partition("<result>")
        fields = {name: value.strip() for name, value in reversed(_FIELD.findall(header))}
        # A resumed session gets one notification for all the tasks that its last run left unfinished.
        listed = [
            value.strip() for name, value in _FIELD.findall(header.partition("<summary>")[0]) if name == "task-id"
        ]
        call_id = fields.get("tool-use-id") if len(listed) < 2 else None
        result = bounded(body.rpartition("</result>")[0])
        for task_id in filter(None, listed or [fields.get("task-id")]):
            yield Notification(carrier, task_id, call_id, fields.get("status"), t_ms, result)


def without_repeats(notifications: Iterable[Notification]) -> list[Notification]:
    """Most are logged twice: when they are queued, and when they are delivered. The queue's time is the true one."""
    distinct = list(dict.fromkeys(notifications))
    queued = {(n.task_id, n.call_id, n.status) for n in distinct if n.carrier == "queue_operation"}
    return [n for n in distinct if n.carrier == "queue_operation" or (n.task_id, n.call_id, n.status) not in queued]


def parse_idlings(text: str, delivered_ms: int | None) -> Iterator[Idling]:
    """A busy lead gets these late, perhaps after it has woken the teammate again, so their own time counts."""
    for name, rest in _IDLE.findall(text):
        fields = dict(_IDLE_FIELD.findall(rest))
        yield Idling(name, epoch_ms(fields.get("timestamp")) or delivered_ms, fields.get("idleReason"))
