"""Finds the recorded exchanges that match a live request, or says why there are none."""

from collections import defaultdict
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

from mcpprobe.model.spec import ErrorCode
from mcpprobe.replay import request_matching, revisions
from mcpprobe.replay.exchanges import LISTEN, SET_LEVEL, RecordedExchange
from mcpprobe.secrets.registry import MASK
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, canonical, dump

RequestKey = tuple[str, str]
"""A method, and the canonical JSON of its normalized params."""

_PARAM_BY_TOKEN = {"nextCursor": "cursor", "requestState": "requestState"}
"""Each opaque token of a result, and the param in which the client sends it back."""
_MAX_CANDIDATES, _COMPARED_LENGTH, _SHOWN_LENGTH = 50, 300, 500


class ReplayError(Exception):
    """A message cannot be served, and `error` is the JSON-RPC error to send instead."""

    def __init__(self, code: ErrorCode, message: str, **data: object) -> None:
        self.error = {"code": code.value, "message": message} | ({"data": data} if data else {})


class MatchingExchanges(NamedTuple):
    key: RequestKey
    exchanges: list[RecordedExchange]


class ReplayIndex:
    def __init__(self, exchanges: list[RecordedExchange]) -> None:
        self._exchanges_by_key: dict[RequestKey, list[RecordedExchange]] = defaultdict(list)
        self._params_by_key: dict[RequestKey, JsonObject] = {}
        self._token_aliases: dict[tuple[str, str], str] = {}
        self._first_tokens: dict[tuple[RequestKey, str], str] = {}
        for exchange in exchanges:
            normalized = self._normalize(exchange.method, exchange.params)
            key = exchange.method, canonical(normalized)
            self._params_by_key.setdefault(key, normalized)
            if exchange.reply or exchange.method == LISTEN:
                self._exchanges_by_key[key].append(exchange)
            self._add_token_aliases(key, exchange.result)
        self._masked_keys = [key for key in self._params_by_key if MASK in key[1]]

    def find(self, method: str, params: JsonObject) -> MatchingExchanges:
        """Return at least one exchange, or raise ReplayError."""
        normalized = self._normalize(method, params)
        if (key := (method, canonical(normalized))) not in self._params_by_key:
            key = self._find_masked(method, normalized) or key
        recorded = self._exchanges_by_key.get(key, [])
        if method == "initialize":
            discoveries = self._exchanges_by_key.get(("server/discover", "{}"), [])
            requested_revision = as_text(params.get("protocolVersion"))
            if exchange := revisions.initialize_exchange(recorded, discoveries, requested_revision):
                return MatchingExchanges(key, [exchange])
            raise self._not_recorded(key, normalized)
        if exchanges := revisions.for_client(recorded, params):
            return MatchingExchanges(key, exchanges)
        # Clients send these of their own accord, so they succeed even if none was recorded.
        if method in ("ping", SET_LEVEL):
            reply = {"result": revisions.empty_result(params)}
            return MatchingExchanges(key, [RecordedExchange(method, params, reply=reply)])
        raise self._not_recorded(key, normalized)

    def _normalize(self, method: str, params: JsonObject) -> JsonObject:
        normalized = request_matching.normalize_params(method, params)
        for name in _PARAM_BY_TOKEN.values():
            if token := as_text(normalized.get(name)):
                normalized[name] = self._token_aliases.get((method, token), token)
        return normalized

    def _add_token_aliases(self, key: RequestKey, result: JsonObject) -> None:
        """Treat tokens as equal if they came with the same reply to the same request."""
        for name in _PARAM_BY_TOKEN:
            if token := as_text(result.get(name)):
                rest = canonical(result | {name: None, "_meta": None})
                first = self._first_tokens.setdefault((key, rest), token)
                self._token_aliases.setdefault((key[0], token), first)

    def _find_masked(self, method: str, normalized: JsonObject) -> RequestKey | None:
        masked = (key for key in self._masked_keys if key[0] == method)
        fitting = [
            key for key in masked if request_matching.fits(self._params_by_key[key], normalized)
        ]
        if len(fitting) > 1:
            message = (
                f"This request fits {len(fitting)} recorded ones that differ in what is masked. "
                f"One is {self._describe(fitting[0])}"
            )
            raise ReplayError(ErrorCode.INVALID_PARAMS, message, nearest=self._request(fitting[0]))
        return next(iter(fitting), None)

    def _not_recorded(self, key: RequestKey, normalized: JsonObject) -> ReplayError:
        method = key[0]
        nearest = key if key in self._params_by_key else self._nearest(key, normalized)
        if nearest != key:
            message = "This request is not in the recording. The nearest is"
        elif self._exchanges_by_key[key]:
            message = "This request was recorded only with another revision or capabilities:"
        else:
            message = "This request got no reply in the recording:"
        # A client falls back on `initialize` where the server does not know `server/discover`.
        is_known = nearest[0] == method and method != "server/discover"
        code = ErrorCode.INVALID_PARAMS if is_known else ErrorCode.METHOD_NOT_FOUND
        return ReplayError(
            code, f"{message} {self._describe(nearest)}", nearest=self._request(nearest)
        )

    def _nearest(self, key: RequestKey, normalized: JsonObject) -> RequestKey:
        arguments = as_object(normalized.get("arguments")).items()

        def in_common(other: RequestKey) -> tuple[bool, bool, int]:
            recorded = self._params_by_key[other]
            given = as_object(recorded.get("arguments"))
            shared = sum(name in given and given[name] == each for name, each in arguments)
            return other[0] == key[0], recorded.get("name") == normalized.get("name"), shared

        def similarity(other: RequestKey) -> tuple[tuple[bool, bool, int], float]:
            one, another = (" ".join(each)[:_COMPARED_LENGTH] for each in (key, other))
            return in_common(other), SequenceMatcher(None, one, another, autojunk=False).ratio()

        return max(nlargest(_MAX_CANDIDATES, self._params_by_key, key=in_common), key=similarity)

    def _request(self, key: RequestKey) -> JsonObject:
        return {"method": key[0], "params": self._params_by_key[key]}

    def _describe(self, key: RequestKey) -> str:
        return words.clip(f"{key[0]} {dump(self._params_by_key[key])}", _SHOWN_LENGTH)
