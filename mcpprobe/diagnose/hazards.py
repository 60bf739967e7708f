"""What hosts trip on in a tool's result, though the protocol allows it."""

import base64
import re
from collections.abc import Iterator

from mcpprobe.diagnose.hints import explain
from mcpprobe.hosts.known_hosts import LIMITS
from mcpprobe.hosts.limits import ResultCap
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, as_text, dig, dump

_MEMBERS = ("content", "structuredContent", "isError", "_meta", "resultType", "ttlMs", "cacheScope")
_MOST_NAMED = 8
_BASE64_READ = 256

# How each format starts, and the names that it goes by. The first name is the usual one.
_FORMATS = {
    rb"\x89PNG\r\n\x1a\n": ("image/png", "image/apng", "image/x-png", "image/vnd.mozilla.apng"),
    rb"\xff\xd8\xff": ("image/jpeg", "image/jpg", "image/pjpeg"),
    rb"GIF8[79]a": ("image/gif",),
    rb"RIFF....WEBP": ("image/webp",),
    rb"BM....\0\0\0\0": ("image/bmp", "image/x-bmp", "image/x-ms-bmp"),
    rb"II\*\0|MM\0\*": ("image/tiff", "image/tif"),
    rb"....ftypavi[fs]": ("image/avif",),
    rb"....ftyphei[cx]": ("image/heic",),
    rb"\s*(<\?xml[^>]*>\s*)?<svg\b": ("image/svg+xml",),
    rb"(?i)\s*<(!doctype )?html\b": ("text/html",),
    rb"%PDF-": ("application/pdf",),
    rb"RIFF....WAVE": ("audio/wav", "audio/x-wav", "audio/wave", "audio/vnd.wave"),
    rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": ("audio/mpeg", "audio/mp3"),
    rb"OggS": ("audio/ogg", "audio/opus", "audio/vorbis"),
    rb"fLaC": ("audio/flac", "audio/x-flac"),
    rb"\x1a\x45\xdf\xa3": ("audio/webm",),
    rb"....ftypM4A ": ("audio/mp4", "audio/m4a", "audio/x-m4a"),
}


def result_hazards(tool: JsonObject, result: JsonObject) -> list[Problem]:
    blocks = [as_object(block) for block in as_list(result.get("content"))]
    return [
        *_unknown_members(result),
        *_mislabelled(blocks),
        *_oversized(tool, result, blocks),
        *_mojibake(blocks),
    ]


def _unknown_members(result: JsonObject) -> Iterator[Problem]:
    unknown = [key for key, value in result.items() if key not in _MEMBERS and value is not None]
    if not unknown:
        return
    by_letters = {_letters(member): member for member in _MEMBERS if member not in result}
    meant = next(filter(None, (by_letters.get(_letters(key)) for key in unknown)), None)
    message = "The protocol does not define these members, so hosts may not pass them to the model:"
    yield _hazard(message, [words.clip(key) for key in unknown], members=unknown, meant=meant)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


def _mislabelled(blocks: list[JsonObject]) -> Iterator[Problem]:
    lines = []
    for index, block in enumerate(blocks):
        if block.get("type") not in ("image", "audio"):
            continue
        declared = as_text(block.get("mimeType")).partition(";")[0].strip().lower()
        # A type that is not listed may be another name for one that is, or have no signature.
        if any(declared in names for names in _FORMATS.values()):
            names = _format_names(as_text(block.get("data")))
            if names and declared not in names:
                lines.append(f"content[{index}] says {declared}, but its bytes are {names[0]}")
    if lines:
        yield _hazard("A model's API may refuse data of another type:", lines, mislabelled=True)


def _format_names(encoded: str) -> tuple[str, ...]:
    start = "".join(encoded[:_BASE64_READ].split())
    try:
        head = base64.b64decode(start[: len(start) // 4 * 4], b"-_", validate=True)
    except ValueError:
        return ()
    return next((names for sign, names in _FORMATS.items() if re.match(sign, head, re.DOTALL)), ())


def _oversized(tool: JsonObject, result: JsonObject, blocks: list[JsonObject]) -> Iterator[Problem]:
    parts = [as_object(block.get("resource")) or block for block in blocks]
    text = sum(len(as_text(part.get("text"))) for part in parts)
    if not text and "structuredContent" in result:
        text = len(dump(result["structuredContent"], compact=True))
    encoded = sum(len(as_text(part.get("data", part.get("blob")))) for part in parts)
    sizes = {"text": text, "content": text + encoded}
    is_plain = not result.get("isError") and all(block.get("type") != "image" for block in blocks)
    caps = [
        (cap, _most_for(tool, cap))
        for limits in LIMITS.values()
        if (cap := limits.result) and (is_plain or not cap.spares_errors_and_images)
    ]
    if lines := [
        f"{sizes[cap.of]:,} characters of {cap.of}: "
        f"{cap.host_title} takes about {most:,}{cap.effect}"
        for cap, most in caps
        if sizes[cap.of] > most
    ]:
        yield _hazard("The result is larger than some hosts take:", lines, oversized=True)


def _mojibake(blocks: list[JsonObject]) -> Iterator[Problem]:
    """Report text whose non-ASCII characters are all UTF-8 that was decoded as cp1252."""
    text = "\n".join(as_text(block.get("text")) for block in blocks)
    if text.isascii():
        return
    try:
        text.encode("cp1252", "surrogateescape").decode()
    except UnicodeError:
        return
    if found := re.search(r"[Â-ÅÐÑ].|[â-ï]..|ð...", text):
        meant = found[0].encode("cp1252", "surrogateescape").decode()
        message = "The text looks like UTF-8 that was read in a Windows code page:"
        yield _hazard(message, [f"{found[0]} stands for {meant}"], misread=True)


def _most_for(tool: JsonObject, cap: ResultCap) -> int:
    if cap.raised_by:
        key, ceiling = cap.raised_by
        if isinstance(declared := dig(tool, "_meta", key), int | float):
            return int(max(cap.characters, min(declared, ceiling)))
    return cap.characters


def _hazard(message: str, lines: list[str], **evidence: object) -> Problem:
    more = [f"and {len(lines) - _MOST_NAMED:,} more"] if len(lines) > _MOST_NAMED else []
    quoted = words.quote([*lines[:_MOST_NAMED], *more])
    return explain(Cause.RESULT_HAZARD, f"{message}\n{quoted}", "tools/call", **evidence)
