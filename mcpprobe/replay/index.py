"""Finds the recorded requests that mean the same as a live one, or says why there are none."""

from collections import defaultdict
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple, NoReturn

from mcpprobe.model.spec import ErrorCode
from mcpprobe.replay import matching, revisions
from mcpprobe.replay.exchanges import LISTEN, SET_LEVEL, RecordedExchange
from mcpprobe.secrets.registry import MASK
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, canonical, dump

Gist = tuple[str, str]
"""A method, and the one spelling of what its params mean."""

_HANDED_BACK = {"nextCursor": "cursor", "requestState": "requestState"}
"""The opaque members of a result, and the params in which they come back."""
_MOST_COMPARED, _COMPARED_LENGTH, _SHOWN_LENGTH = 50, 300, 500


class Miss(Exception):
    def __init__(self, code: ErrorCode, message: str, **data: object) -> None:
        self.error = {"code": code.value, "message": message} | ({"data": data} if data else {})


class Matches(NamedTuple):
    gist: Gist
    takes: list[RecordedExchange]


class ReplayIndex:
    def __init__(self, takes: list[RecordedExchange]) -> None:
        self._takes: dict[Gist, list[RecordedExchange]] = defaultdict(list)
        self._meanings: dict[Gist, JsonObject] = {}
        self._aliases: dict[tuple[str, str], str] = {}
        self._first_issued: dict[tuple[Gist, str], str] = {}
        for take in takes:
            meant = self._meaning(take.method, take.params)
            self._meanings.setdefault(gist := (take.method, canonical(meant)), meant)
            self._takes[gist] += [take] if take.reply or take.method == LISTEN else []
            self._note_tokens(gist, take.result)
        self._masked = [gist for gist in self._meanings if MASK in gist[1]]

    def find(self, method: str, params: JsonObject) -> Matches:
        """Raises Miss."""
        meant = self._meaning(method, params)
        if (gist := (method, canonical(meant))) not in self._meanings:
            gist = self._unmasked(method, meant) or gist
        recorded = self._takes.get(gist, [])
        if method == "initialize":
            discoveries = self._takes.get(("server/discover", "{}"), [])
            take = revisions.welcome(recorded, discoveries, as_text(params.get("protocolVersion")))
            return Matches(gist, [take]) if take else self._miss(gist, meant)
        if takes := revisions.suited(recorded, params):
            return Matches(gist, takes)
        if method in ("ping", SET_LEVEL):  # a client sends these of its own accord
            reply = {"result": revisions.empty_result(params)}
            return Matches(gist, [RecordedExchange(method, params, reply=reply)])
        return self._miss(gist, meant)

    def _meaning(self, method: str, params: JsonObject) -> JsonObject:
        meant = matching.of_params(method, params)
        for name in _HANDED_BACK.values():
            if token := as_text(meant.get(name)):
                meant[name] = self._aliases.get((method, token), token)
        return meant

    def _note_tokens(self, gist: Gist, result: JsonObject) -> None:
        """Tokens that came with the same reply to the same request lead to the same place."""
        for name in _HANDED_BACK:
            if token := as_text(result.get(name)):
                rest = canonical(result | {name: None, "_meta": None})
                first = self._first_issued.setdefault((gist, rest), token)
                self._aliases.setdefault((gist[0], token), first)

    def _unmasked(self, method: str, meant: JsonObject) -> Gist | None:
        masked = (gist for gist in self._masked if gist[0] == method)
        fitting = [gist for gist in masked if matching.fits(self._meanings[gist], meant)]
        if len(fitting) > 1:
            message = (
                f"This request fits {len(fitting)} recorded ones that differ in what is masked. "
                f"One is {self._shown(fitting[0])}"
            )
            raise Miss(ErrorCode.INVALID_PARAMS, message, nearest=self._request(fitting[0]))
        return next(iter(fitting), None)

    def _miss(self, gist: Gist, meant: JsonObject) -> NoReturn:
        method, nearest = gist[0], gist if gist in self._meanings else self._nearest(gist, meant)
        if nearest != gist:
            message = "This request is not in the recording. The nearest is"
        elif self._takes[gist]:
            message = "This request was recorded only with another revision or capabilities:"
        else:
            message = "This request got no reply in the recording:"
        # A client falls back on `initialize` where the server does not know `server/discover`.
        is_known = nearest[0] == method and method != "server/discover"
        code = ErrorCode.INVALID_PARAMS if is_known else ErrorCode.METHOD_NOT_FOUND
        raise Miss(code, f"{message} {self._shown(nearest)}", nearest=self._request(nearest))

    def _nearest(self, gist: Gist, meant: JsonObject) -> Gist:
        arguments = as_object(meant.get("arguments")).items()

        def in_common(other: Gist) -> tuple[bool, bool, int]:
            recorded = self._meanings[other]
            given = as_object(recorded.get("arguments"))
            shared = sum(name in given and given[name] == each for name, each in arguments)
            return other[0] == gist[0], recorded.get("name") == meant.get("name"), shared

        def likeness(other: Gist) -> tuple[tuple[bool, bool, int], float]:
            one, another = (" ".join(each)[:_COMPARED_LENGTH] for each in (gist, other))
            return in_common(other), SequenceMatcher(None, one, another, autojunk=False).ratio()

        return max(nlargest(_MOST_COMPARED, self._meanings, key=in_common), key=likeness)

    def _request(self, gist: Gist) -> JsonObject:
        return {"method": gist[0], "params": self._meanings[gist]}

    def _shown(self, gist: Gist) -> str:
        return words.clip(f"{gist[0]} {dump(self._meanings[gist])}", _SHOWN_LENGTH)
