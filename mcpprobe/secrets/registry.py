"""The credentials that one run has been handed, so that nothing it writes repeats them.

A message hides all that may be a secret. An answer, such as a table or a snapshot, hides only
what cannot be mistaken for a name: the password `postgres` must not spoil `query_postgres`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mcpprobe.secrets import credentials
from mcpprobe.secrets.credentials import QUERY_VALUE, URL, Secrecy
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.secret_names import is_secret_name
from mcpprobe.secrets.secret_shapes import is_placeholder, is_token
from mcpprobe.secrets.spellings import Haystack, Needle
from mcpprobe.text.jsontext import Json

_SHORTEST = {Secrecy.CREDENTIAL: 4, Secrecy.PRIVATE: 6, Secrecy.GUESSED: 6}
_ARGUMENT, _UNNAMED = "argument", "secret"
_VALUE_KEYS = ("default", "const", "examples")
_LOOK_BACK = 24
_ENDS_IN_WORD = re.compile(r"\w-?\Z", re.ASCII)
_ENDS_IN_ESCAPE = re.compile(r"(\\[bfnrt]|\\u\w{4}|\\x\w\w|%(25)*\w\w|\[[\d;]*m)\Z")
_STARTS_IN_WORD = re.compile(r"-?\w|\.[a-z]", re.ASCII)
_ENDS_IN_LABEL = re.compile(r"(pass(word)?|pwd|secret|token|key)[\\\"']* ?[=:] ?[\\\"']*\Z", re.I)


def mask_url(url: str) -> str:
    """The URL without its user part, query values or token-like path segments."""
    url = re.sub(r"//[^/?#]*@", f"//{MASK}@", url, count=1)
    address, mark, query = re.findall(r"(?s)([^?#]*)(.?)(.*)", url)[0]
    address = "/".join(MASK if is_token(part) else part for part in address.split("/"))
    return address + QUERY_VALUE.sub(lambda m: f"{m[1]}={MASK}" if m[1] else MASK, mark + query)


class Occurrence(NamedTuple):
    start: int
    end: int
    secret: str


Cover = Callable[[str], str]
"""What to write in a secret's place."""


class Secret:
    def __init__(self, text: str, kind: Secrecy) -> None:
        self.text, self.kind, self._needle = text, kind, Needle(text)
        is_word = re.fullmatch(r"[A-Za-z_-]{,15}|[\d.]{,7}", text) is not None
        is_short = len(text) < 6 and not re.search(r"[A-Za-z]\d+[A-Za-z]", text)
        self.is_ordinary = kind is Secrecy.GUESSED or is_word or is_short
        """An answer may well hold it for another reason."""
        self._may_be_folded = is_token(text) and len(text) >= 20
        self._may_be_in_names = kind < Secrecy.CREDENTIAL or is_word

    def find_in_data(self, haystack: Haystack) -> Iterator[tuple[int, int]]:
        """Yield its places in a recorded message, where an ordinary word is not taken for it."""
        if self._may_be_folded:
            yield from self._needle.pieces(haystack)
        yield from (each[:2] for each in self.find(haystack, is_output=True))

    def find(self, haystack: Haystack, *, is_output: bool) -> Iterator[Occurrence]:
        text = haystack.text
        if self._may_be_folded and not is_output:
            yield from (Occurrence(*span, self.text) for span in self._needle.pieces(haystack))
        for start, end in self._needle.spans(haystack):
            before = text[max(0, start - _LOOK_BACK) : start]
            if self._may_be_in_names and (
                _STARTS_IN_WORD.match(text, end)
                or (_ENDS_IN_WORD.search(before) and not _ENDS_IN_ESCAPE.search(before))
            ):
                continue
            if is_output and self.is_ordinary:
                is_in_login = before.endswith(":") and text.startswith("@", end)
                if self.kind is Secrecy.GUESSED or not (
                    is_in_login or _ENDS_IN_LABEL.search(before)
                ):
                    continue
            yield Occurrence(start, end, self.text)


class Secrets:
    def __init__(self) -> None:
        self._known: dict[str, Secret] = {}
        self._by_source: dict[str, dict[str, int]] = {}
        self.credentials: list[Secret] = []
        """Those that are sure, in the order in which they were added."""

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def add(self, secret: str, *, only_in_messages: bool = False) -> None:
        """Mask this text from now on, however it is escaped."""
        kind = Secrecy.GUESSED if only_in_messages else Secrecy.CREDENTIAL
        self._add_all(_UNNAMED, [(secret, kind)])

    def adopt(self, others: "Secrets") -> None:
        """Take over what another process has registered."""
        for source, texts in list(others._by_source.items()):
            self._add_all(source, [(text, others._known[text].kind) for text in texts])

    def add_header(self, name: str, value: str) -> None:
        self._add_all(name, credentials.in_header(name, value))

    def add_url(self, url: str) -> None:
        """Register the private parts of the server's own URL."""
        self._add_all("url", credentials.in_server_url(url))

    def add_setting(self, name: str, value: str) -> None:
        """Mask a variable's or option's value if it, or its name, looks like a credential."""
        self._add_all(name or _UNNAMED, credentials.in_setting(name, value))

    def add_test_variable(self, name: str, value: str) -> None:
        """As `add_setting`, but a credential is masked everywhere even if it reads as a word."""
        found = list(credentials.in_setting(name, value.strip()))
        self._add_all(name, found)
        for text, kind in found:
            if kind is Secrecy.CREDENTIAL and text in self._known:
                self._known[text].is_ordinary = False

    def add_environment(self, variables: Mapping[str, str], *, is_inherited: bool = False) -> None:
        read = credentials.in_inherited if is_inherited else credentials.in_variable
        for name, value in variables.items():
            self._add_all(name, read(name, value))

    def add_arguments(self, arguments: Sequence[str]) -> None:
        self._add_all(_ARGUMENT, credentials.in_arguments(arguments))

    def _add_all(self, source: str, found: Iterable[tuple[str, Secrecy]]) -> None:
        for whole, kind in found:
            for text in (whole, *(line for line in whole.splitlines() if len(line) >= 16)):
                if len(text) < _SHORTEST[kind] or is_placeholder(text):
                    continue
                self._keep(source, Secret(text, kind))

    def _keep(self, source: str, secret: Secret) -> None:
        text = secret.text
        if text not in self._known or self._known[text].kind < secret.kind:
            self._known[text] = secret
            if secret.kind is Secrecy.CREDENTIAL:
                self.credentials.append(secret)
        given = self._by_source.setdefault(re.sub(r"[^\w-]", "_", source), {})
        given.setdefault(text, len(given) + 1)

    def label(self, secret: str) -> str:
        """Where it was given, which tells it from all others and says nothing of its value."""
        sources = (source for source, given in self._by_source.items() if secret in given)
        source = min(sources, key=lambda each: (each in (_ARGUMENT, _UNNAMED), each))
        number = self._by_source[source][secret]
        return source if number == 1 else f"{source}.{number}"

    def mask(self, text: str) -> str:
        """Mask a message, which also loses the credentials that only the text itself reveals."""
        return _redacted(_covered(text, _find(text, self._known.values(), is_output=False)))

    def mask_output(self, text: str) -> str:
        """Mask an answer, but leave the secrets that could be mistaken for names."""
        return _covered(text, _find(text, self._known.values(), is_output=True))

    def find_credentials(self, text: str) -> list[Occurrence]:
        """Return the occurrences of the sure credentials, which no output may hold."""
        return _find(text, self.credentials, is_output=True)

    def mask_credentials(self, text: str) -> str:
        return _covered(text, self.find_credentials(text))

    def mask_command(self, command: Sequence[str]) -> list[str]:
        """Mask only the credentials in a command, so that the rest can still be run."""
        masked = []
        for index, word in enumerate(command):
            word = URL.sub(_url_in_command, word)
            own = credentials.in_argument(word, command[max(0, index - 2) : index])
            given_here = {text for text, kind in own if text and kind > Secrecy.GUESSED}
            for text in sorted(given_here, key=lambda text: (-len(text), text)):
                if not is_placeholder(text):
                    word = re.sub(rf"(?:(?<![\w.-])|(?<=^-p)){re.escape(text)}(?!\w)", MASK, word)
            masked.append(self.mask_credentials(word))
        return masked

    def mask_json(
        self, value: Json, *, is_output: bool = False, cover: Cover | None = None
    ) -> Json:
        """Mask each string, key and number. Keys that would become equal are numbered."""
        if not is_output:
            plain = json.dumps(value, default=str)
            value = value if (redacted := _redacted(plain)) == plain else json.loads(redacted)
        if not self._known:
            return value
        written = json.dumps(value, ensure_ascii=False, default=str)
        haystack = Haystack(written)
        sought = self._known.values()
        present = [s for s in sought if any(s.find(haystack, is_output=is_output))]
        if is_output and any(each.kind is Secrecy.PRIVATE for each in present):
            # A header may choose tools by their names.
            names = set(_names(value))
            present = [s for s in present if s.kind is Secrecy.CREDENTIAL or s.text not in names]

        # Even an ordinary word is the password where a `password` has it as its default.
        passwords = {s.text for s in sought if s.kind is Secrecy.CREDENTIAL and s.text in written}

        def masked(part: Json, owner: str = "") -> Json:
            if isinstance(part, dict):
                members: dict[str, Json] = {}
                for key, each in part.items():
                    name = plain = masked(key)
                    number = 1
                    while name in members or (name != key and name in part):
                        name = f"{plain} ({(number := number + 1)})"
                    members[name] = masked(each, owner if key in _VALUE_KEYS else key)
                return members
            if isinstance(part, list | tuple):
                return [masked(each, owner) for each in part]
            text = part if isinstance(part, str) else str(part) if type(part) is int else ""
            found = _find(text, present, is_output=is_output)
            if text in passwords and is_secret_name(owner):
                found = [Occurrence(0, len(text), text)]
            return _covered(text, found, cover) if found else part

        return masked(value) if present or passwords else value


def _redacted(text: str) -> str:
    from mcpprobe.secrets.redactor import Redactor  # a command that succeeds seldom needs it

    return Redactor(lambda: MASK).redact(text) if text else text


def _url_in_command(url: re.Match[str]) -> str:
    """A database's URL has a user and options that are no secret, unless a password is in it."""
    is_private = url["scheme"].startswith(("http", "ws")) or ":" in (url["user"] or "")
    return mask_url(url[0]) if is_private else url[0]


def _names(value: Json) -> Iterator[str]:
    """The keys, and the names of the things that are listed."""
    if isinstance(value, dict):
        yield from value
        for each in value.values():
            yield from _names(each)
    elif isinstance(value, list):
        for each in value:
            if isinstance(each, dict) and isinstance(each.get("name"), str):
                yield each["name"]
            yield from _names(each)


def _find(text: str, secrets: Iterable[Secret], *, is_output: bool) -> list[Occurrence]:
    """Return the secrets' occurrences in order, with those that overlap joined."""
    if not secrets or len(text) < min(_SHORTEST.values()):
        return []
    haystack = Haystack(text)
    joined: list[Occurrence] = []
    for each in sorted(one for s in secrets for one in s.find(haystack, is_output=is_output)):
        if joined and each.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(each.end, joined[-1].end))
        else:
            joined.append(each)
    return joined


def _covered(text: str, found: Iterable[Occurrence], cover: Cover | None = None) -> str:
    pieces, done = [], 0
    for start, end, secret in found:
        pieces += [text[done:start], cover(secret) if cover else MASK]
        done = end
    return "".join([*pieces, text[done:]])
