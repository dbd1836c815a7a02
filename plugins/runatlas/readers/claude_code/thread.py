"""What one agent's records add up to. Times here are still epoch milliseconds."""

from typing import Literal

from msgspec import Struct

from runatlas.model import MAIN, Trigger
from runatlas.model.values import bounded
from runatlas.readers.claude_code.calls import HAND_BACK, Call, start_call
from runatlas.readers.claude_code.notifications import trigger_of
from runatlas.readers.claude_code.records import Block, Line, Message, Sidecar
from runatlas.readers.claude_code.responses import Response, Responses

Ending = Literal["final_answer", "api_error", "interrupt"]

INTERRUPT = "[Request interrupted by user"
# What the terminal logs beside prompts. It starts a turn only if the model goes on to answer it.
_TERMINAL_TAGS = ("<command-", "<local-command-", "<bash-")
_RUN_PREAMBLE = "[Workflow harness"
_TURN_PROMPT_CHARS = 600
_QUOTABLE_CHARS = 2**20


class OpenTurn(Struct, gc=False):
    uuid: str | None
    trigger: Trigger
    start_ms: int
    end_ms: int
    prompt: str | None


class Thread:
    def __init__(self, agent_id: str, run_id: str | None = None) -> None:
        self.id = agent_id
        self.run_id = run_id
        self.inline = False
        self.flat = False
        self.forked = False
        self.sidecar = Sidecar()
        self.aliases: list[str] = []
        self.responses = Responses()
        self.forget_history()

    def forget_history(self) -> None:
        """Drops all but usage, when what was read so far turns out to be copied."""
        self.turns: list[OpenTurn] = []
        self.calls: dict[str, Call] = {}
        self.compactions: list[tuple[int, int | None, int | None]] = []
        self.prompt: str | None = None
        self.answer: str | None = None
        self.ending: Ending | None = None
        self.ends_in_text = False
        self.handed_back: str | None = None
        """The report of its last turn, if a tool delivered it. Its parent's notification then only points to it."""
        self.has_own_response = False
        self.first_seen_ms: int | None = None
        self._called = False
        """Whether its latest response called a tool."""
        self._pending: OpenTurn | None = None
        self._uuids: set[str | None] = set()

    @property
    def start_ms(self) -> int | None:
        return min((turn.start_ms for turn in self.turns), default=self.first_seen_ms)

    @property
    def end_ms(self) -> int | None:
        return max((turn.end_ms for turn in self.turns), default=self.first_seen_ms)

    def read_results(self, line: Line, results: list[Block], t_ms: int | None) -> None:
        self.responses.note_user_record(is_prompt=False)
        for block in results:
            call = self.calls.get(block.tool_use_id or "")
            if call and not call.answered:
                call.finish(block, line.tool_use_result, t_ms)
                self._extend_turn(t_ms)
                if call.tool == HAND_BACK and call.delivered:
                    self.handed_back = bounded(call.arguments.message)
                if line.tool_ends_turn and call.delivered:
                    self.ending = "final_answer"

    def read_text(self, line: Line, text: str, t_ms: int | None) -> None:
        self.responses.note_user_record(is_prompt=True)
        if self._is_repeat(line):
            return
        if self.first_seen_ms is None:
            self.first_seen_ms = t_ms
        if text.startswith(INTERRUPT):
            self._extend_turn(t_ms)
            self.ending = "interrupt"
        elif text.startswith(_TERMINAL_TAGS):
            if t_ms is not None and text.startswith("<command-"):
                self._pending = OpenTurn(line.uuid, self._trigger(), t_ms, t_ms, bounded(text, _TURN_PROMPT_CHARS))
        elif line.is_compact_summary or (line.is_meta and not line.origin):
            is_idle = self.ending or self.ends_in_text or (self.id != MAIN and not self.turns)
            if t_ms is not None and is_idle and not self._pending:
                self._pending = OpenTurn(line.uuid, self._trigger(trigger_of(text) or "message"), t_ms, t_ms, None)
        elif self.run_id and self.prompt and not self.has_own_response and text.startswith(_RUN_PREAMBLE):
            # A run relays the user's request before it gives the task.
            self.prompt = text[:_QUOTABLE_CHARS]
        else:
            trigger = self._trigger(trigger_of(text, line.origin_kind))
            if self.prompt is None and trigger != "result":
                self.prompt = text[:_QUOTABLE_CHARS] if self.run_id else bounded(text)
            if t_ms is not None:
                prompt = bounded(text, _TURN_PROMPT_CHARS) if trigger == "person" else None
                self._open_turn(OpenTurn(line.uuid, trigger, t_ms, t_ms, prompt))

    def read_reply(self, line: Line, message: Message, t_ms: int | None) -> None:
        if message.model == "<synthetic>" or line.is_api_error_message:
            if line.is_api_error_message and not self._is_repeat(line):
                self._wake(t_ms)
                self.ending, self.answer = "api_error", _last_text(message)
            return
        # A forked agent's file opens with a copy of its parent's spawning response.
        is_copy = self.forked and not self._uuids and not self.turns
        response, is_new = self.responses.add(line, message, t_ms, inherited=is_copy)
        if response.inherited or (not is_new and response is not self.responses.all[-1]):
            return
        self.has_own_response = True
        if is_new:
            self._wake(t_ms)
        self._extend_turn(t_ms)
        self._read_blocks(message, response, t_ms)
        # An agent with nothing to add ends its turn without any text.
        if message.stop_reason in ("end_turn", "stop_sequence") and (self.ends_in_text or not self._called):
            self.ending = "final_answer"
        elif message.stop_reason:
            self.ends_in_text = False

    def read_system(self, line: Line, t_ms: int | None) -> None:
        if line.subtype in ("turn_duration", "stop_hook_summary") and self.ends_in_text and not self.ending:
            self.ending = "final_answer"
        elif line.subtype == "compact_boundary" and t_ms is not None:
            sizes = line.compact_metadata
            self.compactions.append((t_ms, sizes.pre_tokens if sizes else None, sizes.post_tokens if sizes else None))

    def _read_blocks(self, message: Message, response: Response, t_ms: int | None) -> None:
        blocks = [Block("text", message.content)] if isinstance(message.content, str) else message.content or ()
        for block in blocks:
            if block.type == "tool_use" and block.id:
                self.ending, self.ends_in_text, self._called = None, False, True
                if block.id not in self.calls:
                    self.calls[block.id] = start_call(block, response.key, t_ms)
            elif block.type == "text" and block.text:
                self.ends_in_text, self.answer = True, block.text
                response.chars = max(response.chars, len(block.text))

    def _is_repeat(self, line: Line) -> bool:
        """A resumed session may write earlier records again."""
        known = line.uuid is not None and line.uuid in self._uuids
        self._uuids.add(line.uuid)
        return known

    def _trigger(self, delivery: Trigger | None = None) -> Trigger:
        if self.id == MAIN or delivery == "result":
            return delivery or "person"
        return "message" if self.turns else "spawn"

    def _wake(self, t_ms: int | None) -> None:
        """A reply with no turn open was caused by a command, a hook, or something that is not on record."""
        if self._pending:
            self._open_turn(self._pending)
        elif t_ms is not None and (self.ending or not self.turns):
            self._open_turn(OpenTurn(None, "message" if self.turns else self._trigger(), t_ms, t_ms, None))
        self.ending, self.ends_in_text, self._called = None, False, False
        self._extend_turn(t_ms)

    def _open_turn(self, turn: OpenTurn) -> None:
        self.turns.append(turn)
        self._pending = self.ending = self.handed_back = None
        self.ends_in_text = False

    def _extend_turn(self, t_ms: int | None) -> None:
        # File order is not time order.
        if t_ms is not None and self.turns:
            turn = self.turns[-1]
            if t_ms > turn.end_ms:
                turn.end_ms = t_ms
            elif t_ms < turn.start_ms:
                turn.start_ms = t_ms


def _last_text(message: Message) -> str | None:
    if isinstance(message.content, str):
        return message.content
    return next((block.text for block in reversed(message.content or ()) if block.text), None)
