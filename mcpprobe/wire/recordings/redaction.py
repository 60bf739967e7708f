"""Masks frames, in the same way for recordings, traces and `show`."""

import re
from dataclasses import replace

from mcpprobe.model.vocabulary import is_protocol_term
from mcpprobe.secrets.json_strings import labels_if_json
from mcpprobe.secrets.masks import NumberedMasks
from mcpprobe.secrets.redactor import Redactor
from mcpprobe.secrets.registry import Secrets, mask_url
from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.frames import Frame, FrameKind

_SCANNED = "scanned"
"""Marks a connection that was masked when it was written, so that `show` need not mask it again."""
# The length or the hash of a body would help to guess a value that is masked in it.
_MEASURES_BODY = re.compile(r"content-(length|md5)|etag|(content-|repr-)?digest", re.IGNORECASE)


class FrameRedactor:
    """Masks the frames of one run, in which a value always gets the same mask."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        # A file that a tool reads may hold `authorization: [tools/call]`. If that were then masked
        # wherever it comes again, `show` and `replay` could not read the later messages.
        self._redactor = Redactor(NumberedMasks(), secrets.given, is_public=is_protocol_term)
        self._scanned_connections: set[str] = set()

    def redact(self, frame: Frame) -> Frame:
        detail = frame.detail and self._redact_detail(frame.detail)
        original = text = frame.data.decode(errors="surrogateescape")
        if detail.get("sseEvent") == "endpoint":
            text = mask_url(text)
        is_cut = frame.kind in (FrameKind.STALLED, FrameKind.OVERFLOW)
        text = self._redactor.redact_start(text) if is_cut else self._redactor.redact(text)
        if "status" in detail and labels_if_json(text) is None:
            # An error page may repeat any header. It is never replayed, so it can lose them all.
            text = self._secrets.mask(text)
        if frame.kind in (FrameKind.START, FrameKind.HTTP_REQUEST):
            detail = detail | {_SCANNED: True}
        if text == original:
            return replace(frame, detail=detail) if detail else frame
        data = text.encode(errors="surrogateescape")
        return replace(frame, data=data, detail=detail, is_masked=True, message=None)

    def redact_unless_scanned(self, frame: Frame) -> Frame:
        """Mask a frame from a file, unless its connection was masked when it was written."""
        if frame.detail.get(_SCANNED) is True:
            self._scanned_connections.add(frame.connection)
        return frame if frame.connection in self._scanned_connections else self.redact(frame)

    def learn(self, frame: Frame) -> None:
        """Note the credentials in a later frame, so that the frames before it are masked too."""
        self._redactor.learn(frame.data.decode(errors="surrogateescape"))

    def _redact_detail(self, detail: JsonObject) -> JsonObject:
        detail = dict(detail)
        if isinstance(detail.get("url"), str):
            detail["url"] = mask_url(detail["url"])
        if headers := detail.get("headers"):
            detail["headers"] = {
                name: mask_url(value) if name == "location" else value
                for name, value in headers.items()
                if value == "0" or not _MEASURES_BODY.fullmatch(name)
            }
        # The names in the environment would read as pairs of a name and a value.
        names = {"variables": detail.pop("variables")} if "variables" in detail else {}
        redacted: JsonObject = jsontext.parse(self._redactor.redact(jsontext.dump(detail)))
        return redacted | names
