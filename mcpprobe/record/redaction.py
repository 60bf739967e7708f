"""Takes the credentials out of frames, and remembers each, since it may be echoed later.

A message that was JSON stays JSON, and keeps the names and schemas that a replay needs.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mcpprobe.record import unparsed
from mcpprobe.secrets.data_keys import holds_credential, names_credential
from mcpprobe.secrets.registry import MASK, Secrets, is_secret_name
from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import Json, JsonObject
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings import format

LARGE = 2**20
"""A longer message is masked piece by piece, as text: parsing would multiply its size."""

_PIECE, _OVERLAP = 2**18, 2**14
_DECLARATIONS = {"inputSchema", "outputSchema", "requestedSchema", "capabilities"}
_SAMPLE_VALUES = {"default", "const", "examples"}
_PROTOCOL_WORDS = {"jsonrpc", "method", "type", "role", "mimeType", "protocolVersion", "resultType"}
_IDS = {"id", "requestId", "progressToken"}
_BARE_MASK = re.compile(r"(?<=[:,\[ ])-?[\d.]*\*\*\*[\d.]*(?=\s*[,}\]])")
_SPLIT_ESCAPE = re.compile(r"(?<!\\)((?:\\\\)*)\\(?:u[0-9a-fA-F]{0,3})?(?=\*\*\*)")
_HALF_PAIR = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")


class Redactor:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def frame(self, frame: Frame) -> Frame:
        for name, value in frame.detail.get("headers", {}).items():
            if is_secret_name(name):
                self._secrets.add_header(name, value)
        text = frame.data.decode(errors="surrogateescape")
        message = _structure(text) if frame.kind in (FrameKind.SENT, FrameKind.RECEIVED) else None
        if message is None:
            data = self._text_without_named(text).encode(errors="surrogateescape")
            return format.masked(replace(frame, data=data), self._secrets)
        # A client may check a result against a schema, so there a number stays a number.
        for_number = 0 if frame.kind is FrameKind.RECEIVED else MASK
        cleaned, data = self._without_named(message, for_number), frame.data
        text = text if cleaned == message else jsontext.dump(cleaned, compact=True)
        if has_echo := self._secrets.mask(text) != text:
            text = jsontext.dump(self._without_echoes(cleaned, for_number), compact=True)
        if has_echo or cleaned != message:
            # Bytes that were no UTF-8 stay so, and half an escaped pair stays an escape.
            data = _HALF_PAIR.sub(lambda half: ascii(half[0])[1:-1], text).encode(
                errors="surrogateescape"
            )
        if frame.detail:
            frame = format.masked(replace(frame, data=b""), self._secrets)
        return Frame(frame.connection, frame.kind, frame.at, data, frame.detail)

    def look_ahead(self, frame: Frame) -> None:
        """Learn from a frame before those that came earlier are masked."""
        if frame.kind in (FrameKind.SENT, FrameKind.RECEIVED):
            self._without_named(frame.data.decode(errors="surrogateescape"), MASK)

    def pieces(self, data: bytes) -> Iterator[str]:
        """The text of a large message."""
        carried, owners = "", list[str]()
        for piece in _decoded(data):
            self._learn_from_text(text := carried + piece, owners.copy())
            carried, owners = text[-_OVERLAP:], unparsed.owners_after(text[:-_OVERLAP], owners)
        carried, owners = "", []
        for piece in _decoded(data):
            text = unparsed.without_named(carried + piece, owners.copy())
            if (masked := self._secrets.mask(text)) != text:
                text = _BARE_MASK.sub("0", _SPLIT_ESCAPE.sub(r"\1", masked))
            yield text[:-_OVERLAP]
            carried, owners = text[-_OVERLAP:], unparsed.owners_after(text[:-_OVERLAP], owners)
        yield carried

    def _learn_from_text(self, text: str, owners: list[str]) -> None:
        for key, value in unparsed.credentials_in(text, owners):
            self._secrets.add_named(key, value)

    def _text_without_named(self, text: str) -> str:
        self._learn_from_text(text, [])
        return unparsed.without_named(text, [])

    def _without_named(self, value: Json, for_number: Json, key: str = "") -> Json:
        """Masks, and learns, the values whose keys name a credential."""
        if isinstance(value, dict):
            return {
                name: each
                if name in _DECLARATIONS
                else self._without_named(each, for_number, _telling_key(name, value, key))
                for name, each in value.items()
            }
        if isinstance(value, list):
            return [self._without_named(each, for_number, key) for each in value]
        if isinstance(value, str | int) and holds_credential(key, text := str(value)):
            self._secrets.add_named(key, text)
            return MASK if isinstance(value, str) else for_number
        if not isinstance(value, str):
            return value
        if (inner := _structure(value)) is not None:
            return _rewritten(value, inner, self._without_named(inner, for_number))
        return self._text_without_named(value)

    def _without_echoes(self, value: Json, for_number: Json, *, is_name: bool = False) -> Json:
        """A name loses only what cannot be a word: the password `text` must not spoil a type."""
        if isinstance(value, dict):
            members = {}
            for key, each in value.items():
                if not (key in _IDS and isinstance(each, int)):
                    names = key not in _SAMPLE_VALUES and (is_name or _holds_names(key, value))
                    each = self._without_echoes(each, for_number, is_name=names)
                members[self._secrets.mask_output(key)] = each
            return members
        if isinstance(value, list):
            return [self._without_echoes(each, for_number, is_name=is_name) for each in value]
        mask = self._secrets.mask_output if is_name else self._secrets.mask
        if not isinstance(value, str):
            return for_number if type(value) is int and mask(str(value)) == MASK else value
        if (masked := mask(value)) != value and (inner := _structure(value)) is not None:
            return _rewritten(value, inner, self._without_echoes(inner, for_number))
        return masked


def _structure(text: str) -> Json:
    """The object or array that the text is, or None."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value, repeated_keys = jsontext.parse_noting_repeats(text)
            return None if repeated_keys else value
    return None


def _rewritten(text: str, before: Json, after: Json) -> str:
    return text if after == before else jsontext.dump(after, indent="\n" in text.strip())


def _telling_key(key: str, owner: JsonObject, owners_key: str) -> str:
    """The key that says what a member holds."""
    if key == "value" and isinstance(label := owner.get("name", owner.get("key")), str):
        return label if names_credential(label) else owners_key
    is_part = isinstance(owner[key], str | list | dict) and unparsed.is_part_of(owners_key, key)
    return owners_key if is_part else key


def _holds_names(key: str, owner: JsonObject) -> bool:
    is_of_a_tool = key == "name" and ("inputSchema" in owner or "arguments" in owner)
    is_a_word = key in _PROTOCOL_WORDS and isinstance(owner[key], str)
    return is_of_a_tool or is_a_word or key in _DECLARATIONS


def _decoded(data: bytes) -> Iterator[str]:
    chunks = (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
    return codecs.iterdecode(chunks, "utf-8", "surrogateescape")
