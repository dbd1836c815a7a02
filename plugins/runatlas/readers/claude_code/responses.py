"""Counts each response once. One is logged as a line for each block, and any of them may hold an early count."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from runatlas.model import Counts, Usage, larger_counts, response_key
from runatlas.model.values import count, one_line
from runatlas.readers.claude_code.records import Diagnostics, Line, Message, Tokens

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
    tier: str | None = None
    region: str | None = None
    chars: int = 0
    call_chars: int = 0
    """The text in the arguments of its largest call."""
    web_searches: int = 0
    reported_usd: float | None = None
    other_models: tuple[tuple[str, Counts], ...] = ()
    """What advisors, and models that declined the request, spent on it."""
    relayed_key: str | None = None
    """Without a request id, its key in a parent's progress records, which begin at its first call."""
    cache_miss_reason: str | None = None
    aside: bool = False

    def absorb(self, copy: "Response") -> None:
        self.counts = larger_counts(self.counts, copy.counts)
        self.stopped |= copy.stopped
        self.cache_miss_reason = self.cache_miss_reason or copy.cache_miss_reason
        self.other_models = max(self.other_models, copy.other_models, key=len)

    def usage(self, agent_id: str) -> Iterator[Usage]:
        """Its own tokens, then those of the other models that worked on it."""
        t_ms = self.t_ms
        output = self.counts[1]
        early = output <= _EARLY_OUTPUT_TOKENS or output * _MOST_CHARS_PER_TOKEN < self.chars
        partial = early and not self.stopped
        yield Usage(
            *(agent_id, self.key, self.model, self.request_key or self.relayed_key, t_ms, *self.counts),
            web_searches=self.web_searches,
            fast=self.fast,
            tier=self.tier,
            region=self.region,
            partial=partial,
            written_chars=self.chars + self.call_chars if partial else 0,
            inherited=self.inherited,
            reported_usd=self.reported_usd,
            aside=self.aside,
            cache_miss_reason=self.cache_miss_reason,
        )
        for index, (model, counts) in enumerate(self.other_models):
            request_key = self.request_key and response_key(self.request_key, str(index))
            key = response_key(self.key, str(index))
            yield Usage(
                *(agent_id, key, model, request_key, t_ms, *counts),
                inherited=self.inherited,
                region=self.region,
                aside=True,
            )


class Responses(Struct):
    """The responses of one file's agent."""

    all: list[Response] = []
    places: dict[str, int] = {}
    """Where each is in `all` while the file is being read, by its key and by its request's."""
    latest: dict[str, str] = {}
    """The key for each message id: the latest, where a gateway reuses an id."""
    streaming: str | None = None
    """The key of the response that the last record was part of."""
    request_id: str | None = None
    prompts: int = 0
    tokens: Tokens | None = None
    """Those of the last line, which the next one mostly repeats."""
    counts: Counts = _NO_COUNTS

    def note_user_record(self, is_prompt: bool) -> None:
        """Any user record ends the response before it."""
        self.streaming = None
        self.prompts += is_prompt

    def add(self, line: Line, message: Message, t_ms: int | None, inherited: bool) -> tuple[Response, bool]:
        """The response that this line is part of, and whether it is new."""
        message_id = message.id or line.request_id or line.uuid or str(len(self.all))
        tokens = message.usage
        if tokens != self.tokens:
            self.tokens = tokens
            self.counts = counts_of(tokens) if tokens else _NO_COUNTS
        counts = self.counts
        response = self._find(self.latest.get(message_id))
        is_new = False
        if response is None or response.key != self.streaming or line.request_id != self.request_id:
            key = response_key(message_id, line.uuid or line.request_id or str(line.timestamp))
            request_key = response_key(message_id, line.request_id) if line.request_id else None
            response = self._find(request_key) or self._find(key) or self._continued(response, request_key, counts)
            if response is None:
                is_new = True
                response = Response(key, None, model_name(message.model), t_ms, counts, self.prompts, inherited)
                self.places[key] = len(self.all)
                self.all.append(response)
            if request_key and not response.request_key:
                response.request_key = request_key
                self.places[request_key] = self.places[response.key]
            self.latest[message_id] = self.streaming = response.key
            self.request_id = line.request_id
        if line.is_sidechain and not (response.request_key or response.relayed_key) and _has_call(message):
            response.relayed_key = response_key(message_id, line.uuid or str(line.timestamp))
        if counts != response.counts:
            response.counts = larger_counts(response.counts, counts)
        if message.stop_reason:
            response.stopped = True
        if line.costUSD is not None and 0 <= line.costUSD < 1e6:
            response.reported_usd = line.costUSD
        if tokens:
            _note_extras(response, tokens)
        if message.diagnostics:
            _note_diagnostics(response, message.diagnostics)
        return response, is_new

    def _find(self, key: str | None) -> Response | None:
        place = self.places.get(key or "")
        return None if place is None else self.all[place]

    def _continued(self, latest: Response | None, request_key: str | None, counts: Counts) -> Response | None:
        """Without a request id to go by, the same message id is the same response if it had the same input."""
        if latest is None or (request_key and latest.request_key):
            return None
        same_input = counts[:1] + counts[2:] == latest.counts[:1] + latest.counts[2:] or not any(counts)
        is_same = latest.key == self.streaming or (same_input and latest.prompts_before == self.prompts)
        return latest if is_same else None


def _has_call(message: Message) -> bool:
    return isinstance(message.content, list) and any(block.type == "tool_use" for block in message.content)


def _note_diagnostics(response: Response, diagnostics: Diagnostics) -> None:
    reason = diagnostics.cache_miss_reason
    # "unavailable" says that the provider could not tell, so the cause is left to be inferred.
    if reason and reason.type and reason.type != "unavailable":
        response.cache_miss_reason = one_line(reason.type)


def _note_extras(response: Response, tokens: Tokens) -> None:
    if tokens.speed == "fast":
        response.fast = True
    if tokens.service_tier not in (None, "standard"):
        response.tier = one_line(tokens.service_tier)
    if tokens.inference_geo == "us":
        response.region = "us"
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
