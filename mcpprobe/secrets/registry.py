"""The credentials that one run has been given, so that nothing it writes repeats them.

There are three ways to mask, from the least to the most:

- `mask_known`, for a listing, hides the known credentials that the user gave.
- `mask_given`, for a report, a snapshot or a command line, hides the suspected ones too.
- `mask`, for a message, also hides whatever the text itself shows to be a credential.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from mcpprobe.secrets import settings
from mcpprobe.secrets.json_strings import Edit, apply, joined
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.names import STEMS, Naming, naming_of
from mcpprobe.secrets.shapes import is_stand_in, looks_random
from mcpprobe.secrets.spellings import Haystack, Needle, Span
from mcpprobe.text.jsontext import Json

_Value = TypeVar("_Value")

_SHORTEST = 4
_ARGUMENT, _UNNAMED = "argument", "secret"
_HOLD_VALUES = ("default", "const", "examples")
_LOOK_BACK = 48
_ENDS_IN_WORD = r"(?a)\w-?\Z"
_ENDS_IN_ESCAPE = r"(\\[bfnrt]|\\u\w{4}|\\x\w\w|%(25)*\w\w|\[[\d;]*m)\Z"
_STARTS_IN_WORD = r"(?a)-?\w|\.[a-z]"
_LABEL = r"pass(word)?|pwd|secret|token|key"


def mask_url(url: str) -> str:
    """The URL without its user part, its query's values or the random segments of its path."""
    url = re.sub(r"//[^/?#]*@", f"//{MASK}@", url, count=1)
    origin, path, mark, query = re.findall(r"(?s)((?:[^/?#]*//)?[^/?#]*)([^?#]*)(.?)(.*)", url)[0]
    path = "/".join(MASK if settings.is_random_segment(part) else part for part in path.split("/"))
    query = re.sub(settings.QUERY_VALUE, lambda m: f"{m[1]}={MASK}" if m[1] else MASK, mark + query)
    return f"{origin}{path}{query}"


class Secret:
    """A credential that the user gave. It is found however it is escaped or cut.

    An ordinary word is found only where a label, such as `password=`, says what it is.
    """

    def __init__(self, text: str, is_known: bool, label: str = _LABEL) -> None:
        self.text, self.is_known, self._needle = text, is_known, Needle(text)
        ordinary = r"[a-z]{,8}|[\d.]{,7}" if is_known else r"[A-Za-z _.-]*|[\d.]{,7}"
        is_random = looks_random(text)
        self._is_ordinary = not is_random and re.fullmatch(ordinary, text) is not None
        self._ends_in_label = rf"(?i)(({label})[\\\"']* ?[=:] ?[\\\"']*|//[^/\s]*:)\Z"
        is_mixed = len(text) >= 6 and re.search(r"\D\d|\d\D", text)
        self._may_be_part_of_a_name = not (is_random or is_mixed) and len(text) < 12
        self._may_be_folded = is_known and is_random and len(text) >= 20

    def find(self, haystack: Haystack) -> Iterator[Span]:
        text = haystack.text
        if self._may_be_folded:
            yield from self._needle.pieces(haystack)
        for start, end in self._needle.spans(haystack):
            before = text[max(0, start - _LOOK_BACK) : start]
            if (self._is_ordinary or self._may_be_part_of_a_name) and (
                re.match(_STARTS_IN_WORD, text[end : end + 2])
                or (re.search(_ENDS_IN_WORD, before) and not re.search(_ENDS_IN_ESCAPE, before))
            ):
                continue
            is_login = before.endswith(":") and text.startswith("@", end)
            if not self._is_ordinary or is_login or re.search(self._ends_in_label, before):
                yield start, end


class Secrets:
    def __init__(self) -> None:
        self.given: list[Secret] = []
        """The credentials in the order given.

        One that is first suspected and then known is in twice.
        """
        self.settings: dict[str, str] = {}
        """The value of each variable and header, by its name as a snapshot's mask spells it."""
        self._private: dict[str, Secret] = {}
        """The values of all headers and of the URL's query. Only messages mask these."""
        self._is_known: dict[str, bool] = {}
        self._by_source: dict[str, dict[str, int]] = {}

    # Registering what the user gave

    def add(self, credential: str) -> None:
        self._add_all(_UNNAMED, [(credential, True)])

    def add_setting(self, name: str, value: str) -> None:
        """Register what is a credential in the value of a variable, an option or a header."""
        self.settings[_label_of(name)] = value
        self._add_all(name or _UNNAMED, settings.in_setting(name, value))

    def add_header(self, name: str, value: str) -> None:
        self.add_setting(name, value)
        self._keep_private(name, value)

    def add_environment(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            self.add_setting(name, value)

    def add_command(self, command: Sequence[str]) -> None:
        self._add_all(_ARGUMENT, settings.in_arguments(command))

    def add_url(self, url: str) -> None:
        """Register the credentials in a URL. Its user name counts as one even with no password."""
        user = re.findall(r"^[^/]*//([^/?#:]*)@", url)
        self._add_all("url", [*settings.in_setting("", url), *((each, True) for each in user)])
        for name, value in re.findall(settings.QUERY_VALUE, url):
            self._keep_private(name, value)

    def add_traffic(self, value: Json, *, with_suspected: bool = False) -> None:
        """Register the credentials among values that go to the server in a request.

        A suspected one is mostly an id, which an error must be able to show.
        """
        found = _in_traffic(value)
        self._add_all(_UNNAMED, (each for each in found if each[1] or with_suspected))

    def add_saved(self, value: Json, source: Json) -> None:
        """Register a value that a test saved, if it was a credential in the reply it came from."""
        written = json.dumps(value, ensure_ascii=False, default=str)
        found = _in_traffic(source)
        self._add_all(_UNNAMED, (each for each in found if each[0] in written))

    def adopt(self, others: "Secrets") -> None:
        """Take over what another process has registered."""
        self.settings |= others.settings
        self._private |= others._private
        for source, texts in list(others._by_source.items()):
            self._add_all(source, [(text, others._is_known[text]) for text in texts])

    def _keep_private(self, name: str, value: str) -> None:
        if len(value) >= _SHORTEST and value not in self._private and not is_stand_in(value):
            self._private[value] = Secret(value, False, re.escape(name))

    def _add_all(self, source: str, found: Iterable[tuple[str, bool]]) -> None:
        for whole, is_known in found:
            for text in (whole, *(line for line in whole.splitlines() if len(line) >= 16)):
                if len(text) < _SHORTEST or is_stand_in(text):
                    continue
                if text not in self._is_known or (is_known and not self._is_known[text]):
                    self._is_known[text] = is_known
                    self.given.append(Secret(text, is_known))
                numbers = self._by_source.setdefault(_label_of(source), {})
                numbers.setdefault(text, len(numbers) + 1)

    def label(self, secret: str) -> str:
        """Name a secret by where it was given, which is unique and reveals nothing of its value."""
        sources = (source for source, given in self._by_source.items() if secret in given)
        source = min(sources, key=lambda each: (each in (_ARGUMENT, _UNNAMED), each))
        number = self._by_source[source][secret]
        return source if number == 1 else f"{source}.{number}"

    # Masking a text, or any value of JSON

    def mask_known(self, value: _Value) -> _Value:
        return _masked(value, [each for each in self.given if each.is_known], _plain_mask)

    def mask_given(self, value: _Value, cover: Callable[[str], str] | None = None) -> _Value:
        """Mask what the user gave. `cover` returns the text to put in place of a secret."""
        return _masked(value, self.given, cover or _plain_mask)

    def mask(self, value: _Value) -> _Value:
        from mcpprobe.secrets.redactor import Redactor  # a command that succeeds seldom needs it

        redact = Redactor(lambda value, is_known: MASK).redact
        value = _masked(value, [*self.given, *self._private.values()], _plain_mask)
        if isinstance(value, str):
            return redact(value)  # type: ignore[return-value]
        plain = json.dumps(value, default=str)
        return value if (redacted := redact(plain)) == plain else json.loads(redacted)

    def find_known(self, text: str) -> list[Edit]:
        """Return the places that `mask_known` would hide, each with its credential."""
        return _find(text, [each for each in self.given if each.is_known])

    def mask_command(self, command: Sequence[str]) -> list[str]:
        """Mask only the credentials in a command, so that the rest can still be run."""
        masked = []
        for index, word in enumerate(command):
            word = re.sub(settings.URL, _url_in_command, word)
            own = settings.in_argument(word, command[max(0, index - 2) : index])
            for text in sorted({text for text, _ in own if text}, key=lambda t: (-len(t), t)):
                word = re.sub(rf"(?:(?<![\w.-])|(?<=^-p)){re.escape(text)}(?!\w)", MASK, word)
            masked.append(self.mask_given(word))
        return masked


def _in_traffic(value: Json) -> list[tuple[str, bool]]:
    # The user may give a number as a password, though a server's numbers are data.
    text = json.dumps(json.loads(json.dumps(value, default=str), parse_int=str))
    if not re.search(rf"{STEMS}|@|\w{{12}}|basic|mysql|curl|identified", text.lower()):
        return []  # Most requests need no scanner loaded.
    from mcpprobe.secrets import scanner

    return scanner.credentials_in(text)


def _label_of(source: str) -> str:
    return re.sub(r"[^\w-]", "_", source)


def _plain_mask(secret: str) -> str:
    return MASK


def _url_in_command(url: re.Match[str]) -> str:
    """Mask a URL in a command. A database's URL is left readable unless it has a password."""
    is_private = url["scheme"].startswith(("http", "ws")) or ":" in (url["user"] or "")
    return mask_url(url[0]) if is_private else url[0]


def _masked(value: _Value, secrets: Sequence[Secret], cover: Callable[[str], str]) -> _Value:
    """Mask each string, key and number. Keys that would become equal are numbered."""
    if not secrets:
        return value
    written = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    )
    haystack = Haystack(written)
    present = [each for each in secrets if any(each.find(haystack))]
    # A password that is an ordinary word is masked only under a name such as `password`.
    words = {each.text for each in secrets if each.is_known and each.text in written}

    def masked(part: Json, owner: str = "") -> Json:
        if isinstance(part, dict):
            members: dict[str, Json] = {}
            for key, each in part.items():
                name = plain = masked(key)
                number = 1
                while name in members or (name != key and name in part):
                    name = f"{plain} ({(number := number + 1)})"
                members[name] = masked(each, owner if key in _HOLD_VALUES else key)
            return members
        if isinstance(part, list | tuple):
            return [masked(each, owner) for each in part]
        text = part if isinstance(part, str) else str(part) if type(part) is int else ""
        is_password = text in words and naming_of(owner) is Naming.SURE
        found = [(0, len(text), text)] if is_password else _find(text, present)
        return apply(text, ((a, b, cover(secret)) for a, b, secret in found)) if found else part

    result: _Value = masked(value) if present or words else value
    return result


def _find(text: str, secrets: Sequence[Secret]) -> list[Edit]:
    if not secrets or len(text) < _SHORTEST:
        return []
    haystack = Haystack(text)
    return joined((*span, each.text) for each in secrets for span in each.find(haystack))
