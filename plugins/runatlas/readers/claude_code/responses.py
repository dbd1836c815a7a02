"""Counts each response once. One is logged as a line for each block, and any of them may hold an early count."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec import Struct

from runatlas.model import Counts, Usage, larger_counts, response_key
from runatlas.model.values import count, one_line
from runatlas.readers.claude_code.records import Line, Message, Tokens

# A count that was logged as the stream began is at most this. The final count has a stop reason, or is larger.
_EARLY_OUTPUT_TOKENS = 30
_MOST_CHARS_PER_TOKEN = 12
_NO_COUNTS: Counts = (0, 0, 0, 0, 0)


class Response(Struct, gc=False):
    key: str
    request_key: str | None
    model: str
    t_ms: int | None
    counts: Counts
    prompts_before: int = 0
    inherited: bool = False
    stopped: bool = False
    fast: bool = False
    chars: int = 0
    web_searches: int = 0
    reported_usd: float | None = None
    other_models: tuple[tuple[str, Counts], ...] = ()
    """What advisors, and models that declined the request, spent on it."""

    def absorb(self, copy: "Response") -> None:
        self.counts = larger_counts(self.counts, copy.counts)
        self.stopped |= copy.stopped
        self.other_models = max(self.other_models, copy.other_models, key=len)

    def usage(self, agent_id: str, origin_ms: int) -> Iterator[Usage]:
        t_ms = None if self.t_ms is None else self.t_ms - origin_ms
        output = self.counts[1]
        early = output <= _EARLY_OUTPUT_TOKENS or output * _MOST_CHARS_PER_TOKEN < self.chars
        yield Usage(
            *(agent_id, self.key, self.model, self.request_key, t_ms, *self.counts),
            web_searches=self.web_searches,
            fast=self.fast,
            partial=early and not self.stopped,
            inherited=self.inherited,
            reported_usd=self.reported_usd,
        )
        for index, (model, counts) in enumerate(self.other_models):
            request_key = self.request_key and response_key(self.request_key, str(index))
            key = response_key(self.key, str(index))
            yield Usage(agent_id, key, model, request_key, t_ms, *counts, inherited=self.inherited)


class Responses:
    """The responses of one file's agent."""

    def __init__(self) -> None:
        self.all: list[Response] = []
        self._by_key: dict[str, Response] = {}
        self._latest: dict[str, Response] = {}
        self._streaming: Response | None = None
        self._request_id: str | None = None
        self._prompts = 0
        self._tokens: Tokens | None = None
        """Those of the last line, which the next one mostly repeats."""
        self._counts = _NO_COUNTS

    def by_message_id(self) -> Mapping[str, Response]:
        """The latest, where a gateway reuses an id."""
        return self._latest

    def note_user_record(self, is_prompt: bool) -> None:
        self._streaming = None
        self._prompts += is_prompt

    def add(self, line: Line, message: Message, t_ms: int | None, inherited: bool) -> tuple[Response, bool]:
        """The response that this line is part of, and whether it is new."""
        message_id = message.id or line.request_id or line.uuid or str(len(self.all))
        tokens = message.usage
        if tokens != self._tokens:
            self._tokens, self._counts = tokens, counts_of(tokens) if tokens else _NO_COUNTS
        counts = self._counts
        response = self._latest.get(message_id)
        is_new = False
        if response is None or response is not self._streaming or line.request_id != self._request_id:
            key = response_key(message_id, line.uuid or line.request_id or str(line.timestamp))
            request_key = response_key(message_id, line.request_id) if line.request_id else None
            known = self._by_key.get(request_key or key) or self._by_key.get(key)
            response = known or self._continued(response, request_key, counts)
            if is_new := response is None:
                response = Response(key, None, model_name(message.model), t_ms, counts, self._prompts, inherited)
                self._by_key[key] = response
                self.all.append(response)
            assert response is not None
            if request_key and not response.request_key:
                response.request_key, self._by_key[request_key] = request_key, response
            self._latest[message_id] = self._streaming = response
            self._request_id = line.request_id
        if counts != response.counts:
            response.counts = larger_counts(response.counts, counts)
        if message.stop_reason:
            response.stopped = True
        if line.costUSD is not None and 0 <= line.costUSD < 1e6:
            response.reported_usd = line.costUSD
        if tokens:
            _note_extras(response, tokens)
        return response, is_new

    def _continued(self, latest: Response | None, request_key: str | None, counts: Counts) -> Response | None:
        """Without a request id to go by, the same message id is the same response if it had the same input."""
        if latest is None or (request_key and latest.request_key):
            return None
        same_input = counts[:1] + counts[2:] == latest.counts[:1] + latest.counts[2:] or not any(counts)
        return latest if latest is self._streaming or (same_input and latest.prompts_before == self._prompts) else None


def _note_extras(response: Response, tokens: Tokens) -> None:
    if tokens.speed == "fast":
        response.fast = True
    if tokens.server_tool_use and tokens.server_tool_use.web_search_requests:
        response.web_searches = max(response.web_searches, count(tokens.server_tool_use.web_search_requests))
    if tokens.iterations:
        # Other iterations are already inside the totals.
        apart = [i for i in tokens.iterations if i.type == "advisor_message"]
        if served := next((i for i in tokens.iterations if i.type == "fallback_message" and i.model), None):
            # The totals are those of the model that took over. One that declined before any output is mostly free.
            apart += [
                i
                for i in tokens.iterations
                if i.type == "message" and i.model not in (None, served.model) and i.output_tokens
            ]
            response.model, response.counts = model_name(served.model), counts_of(tokens)
        if len(apart) >= len(response.other_models):
            response.other_models = tuple((model_name(i.model), counts_of(i)) for i in apart)


def counts_of(tokens: Tokens) -> Counts:
    written = count(tokens.cache_creation_input_tokens)
    for_an_hour = 0
    if split := tokens.cache_creation:
        for_an_hour = count(split.ephemeral_1h_input_tokens)
        written = max(written, for_an_hour + count(split.ephemeral_5m_input_tokens))
    read = count(tokens.cache_read_input_tokens)
    return count(tokens.input_tokens), count(tokens.output_tokens), read, written - for_an_hour, for_an_hour


@lru_cache(maxsize=64)
def model_name(model: str | None) -> str:
    return one_line(model) or "unknown"
