"""Finds the recorded exchanges that match a live request, or says why there are none."""

from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

from mcpprobe.model.spec import HANDSHAKES, LOG_LEVELS, META_LOG_LEVEL, ErrorCode
from mcpprobe.replay import request_matching, revisions
from mcpprobe.replay.exchanges import LISTEN, SET_LEVEL, RecordedExchange
from mcpprobe.replay.masked_values import RecordedValue, ValueIndex
from mcpprobe.secrets.masks import MASK, mask_pattern
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, canonical, dig, dump

RecordedRequest = RecordedValue[RecordedExchange]
"""A method with its normalized params, and every exchange that it began."""

_PARAM_BY_TOKEN = {"nextCursor": "cursor", "requestState": "requestState"}
"""Each opaque token of a result, and the param in which the client sends it back."""
_METHOD_BY_CAPABILITY = {
    "tools": "tools/call",
    "prompts": "prompts/get",
    "resources": "resources/read",
}
_MAX_CANDIDATES, _COMPARED_LENGTH, _SHOWN_LENGTH = 50, 300, 500


class ReplayError(Exception):
    """A message cannot be served, and `error` is the JSON-RPC error to send instead."""

    def __init__(self, code: ErrorCode, message: str, **data: object) -> None:
        self.error = {"code": code.value, "message": message} | ({"data": data} if data else {})


class MatchingExchanges(NamedTuple):
    request: RecordedRequest | None
    exchanges: list[RecordedExchange]


def have_same_outcome(exchanges: list[RecordedExchange]) -> bool:
    first = exchanges[0].outcome
    return all(each.outcome == first for each in exchanges[1:])


def connections_disagree(exchanges: list[RecordedExchange]) -> bool:
    """Whether the first replies differ between connections. Each run has its own masks."""
    firsts = {each.connection: each for each in reversed(exchanges)}.values()
    replies = (canonical(each.reply) for each in firsts)
    return len(firsts) > 1 and len({mask_pattern(each).sub(MASK, each) for each in replies}) > 1


class ReplayIndex:
    """Holds the exchanges of a recording, and looks them up by request."""

    def __init__(self, exchanges: list[RecordedExchange]) -> None:
        self.exchanges = exchanges
        self._token_aliases: dict[tuple[str, str], str] = {}
        self._first_tokens: dict[str, str] = {}
        self._served: dict[tuple[object, ...], list[RecordedExchange]] = {}
        entries = []
        for exchange in exchanges:
            request = self._normalize(exchange.method, exchange.params)
            entries.append((request, exchange.request_masks, exchange))
            self._add_token_aliases(request, exchange)
        self._requests = ValueIndex(entries)
        self._declared_methods = {
            method
            for exchange in exchanges
            if exchange.method in HANDSHAKES
            for capability, method in _METHOD_BY_CAPABILITY.items()
            if dig(exchange.result, "capabilities", capability) is not None
        }

    def find(self, method: str, params: JsonObject) -> MatchingExchanges:
        """Return at least one exchange, or raise ReplayError."""
        _check_log_level(method, params)
        fitting = self._requests.find(live := self._normalize(method, params))
        if method == "initialize":
            discoveries = self._requests.find(self._normalize("server/discover", {}))
            if exchange := revisions.initialize_exchange(
                _replayable(fitting),
                _replayable(discoveries),
                as_text(params.get("protocolVersion")),
            ):
                return MatchingExchanges(None, [exchange])
        elif exchanges := self._for_client(fitting, params):
            return MatchingExchanges(fitting[0], exchanges)
        # Clients send these of their own accord, in the revisions that have them.
        if method in ("ping", SET_LEVEL) and not revisions.request_revision(params):
            return MatchingExchanges(None, [RecordedExchange(method, params, reply={"result": {}})])
        raise self._not_recorded(live, fitting)

    def _for_client(
        self, fitting: list[RecordedRequest], params: JsonObject
    ) -> list[RecordedExchange]:
        """Return the exchanges for this client's revision.

        Raises ReplayError if masks make them ambiguous.
        """
        key = revisions.request_revision(params), revisions.offers_tasks(params), *fitting
        if key not in self._served:
            choices = [revisions.for_client(_replayable([each]), params) for each in fitting]
            exchanges = [exchange for choice in choices for exchange in choice]
            if (
                len(fitting) > 1
                and exchanges
                and not (all(choices) and have_same_outcome(exchanges))
            ):
                message = (
                    f"This request fits {len(fitting)} recorded ones with different outcomes, and "
                    "masks hide what tells them apart. Record with --no-mask to replay them. "
                    f"One is {_describe(fitting[0].value)}"
                )
                raise ReplayError(ErrorCode.INVALID_PARAMS, message, nearest=fitting[0].value)
            self._served[key] = exchanges
        return self._served[key]

    def _normalize(self, method: str, params: JsonObject) -> JsonObject:
        normalized = request_matching.normalize_params(method, params)
        for name in _PARAM_BY_TOKEN.values():
            if token := as_text(normalized.get(name)):
                normalized[name] = self._token_aliases.get((method, token), token)
        return {"method": method, "params": normalized}

    def _add_token_aliases(self, request: JsonObject, exchange: RecordedExchange) -> None:
        """Treat tokens as equal if they came with the same reply to the same request."""
        for name in _PARAM_BY_TOKEN:
            token = as_text(exchange.result.get(name))
            if token and not (exchange.has_masked_output and MASK in token):
                rest = canonical([request, exchange.result | {name: None, "_meta": None}])
                first = self._first_tokens.setdefault(rest, token)
                self._token_aliases.setdefault((exchange.method, token), first)

    def _not_recorded(self, live: JsonObject, fitting: list[RecordedRequest]) -> ReplayError:
        nearest = fitting[0].value if fitting else self._nearest(live)
        if not fitting:
            message = "This request is not in the recording. The nearest is"
        elif _replayable(fitting):
            message = "This request was recorded only with another revision or capabilities:"
        else:
            message = "This request got no reply in the recording:"
        # A client falls back on `initialize` where the server does not know `server/discover`.
        is_known = nearest["method"] == live["method"] != "server/discover"
        is_known |= live["method"] in self._declared_methods
        code = ErrorCode.INVALID_PARAMS if is_known else ErrorCode.METHOD_NOT_FOUND
        return ReplayError(code, f"{message} {_describe(nearest)}", nearest=nearest)

    def _nearest(self, live: JsonObject) -> Json:
        name, arguments = live["params"].get("name"), as_object(live["params"].get("arguments"))
        text = _describe(live)[:_COMPARED_LENGTH]

        def in_common(other: JsonObject) -> tuple[bool, bool, int]:
            given = as_object(other["params"].get("arguments"))
            shared = sum(key in given and given[key] == each for key, each in arguments.items())
            return other["method"] == live["method"], other["params"].get("name") == name, shared

        def similarity(other: JsonObject) -> tuple[tuple[bool, bool, int], float]:
            matcher = SequenceMatcher(None, text, _describe(other)[:_COMPARED_LENGTH], False)
            return in_common(other), matcher.ratio()

        recorded = (each.value for each in self._requests.values)
        return max(nlargest(_MAX_CANDIDATES, recorded, key=in_common), key=similarity)


def _replayable(requests: list[RecordedRequest]) -> list[RecordedExchange]:
    exchanges = (exchange for request in requests for exchange in request.items)
    return [each for each in exchanges if each.reply or each.method == LISTEN]


def _check_log_level(method: str, params: JsonObject) -> None:
    level = params.get("level") if method == SET_LEVEL else dig(params, "_meta", META_LOG_LEVEL)
    if level is not None and level not in LOG_LEVELS:
        raise ReplayError(ErrorCode.INVALID_PARAMS, f"{words.brief(level)} is not a log level.")


def _describe(request: JsonObject) -> str:
    return words.clip(f"{request['method']} {dump(request['params'])}", _SHOWN_LENGTH)
