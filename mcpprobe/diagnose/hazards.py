"""Finds what hosts trip on in a tool's result, though the protocol allows it."""

import re
from collections.abc import Iterator

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.results import quote_some
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, as_text, dump
from mcpprobe.text.media_types import KNOWN_TYPES, types_of_data
from mcpprobe.text.structured_content import first_text_as_json, repeats

_MEMBERS = ("content", "structuredContent", "isError", "_meta", "resultType", "ttlMs", "cacheScope")
# No host changes a text this small. A test holds these numbers to the hosts' own.
SAFE_BYTES, SAFE_LINES = 10_000, 1000


def result_hazards(result: JsonObject) -> list[Problem]:
    """Return what is amiss in a result, whichever host gets it."""
    blocks = _blocks(result)
    return [*_unknown_members(result), *_mislabelled(blocks), *_mojibake(blocks)]


def host_hazards(tool: JsonObject, result: JsonObject, *, is_masked: bool = False) -> list[Problem]:
    """Return the warnings for hosts that pass none of a result on, or that cap its size.

    A result whose masks were taken out is known only to be at least as large as it is.
    """
    if _is_whole_everywhere(result):
        return []
    from mcpprobe.diagnose.result_losses import total_loss_in_any_host

    total_loss = None if is_masked else total_loss_in_any_host(tool, result)
    return [*filter(None, [total_loss]), *_past_read_caps(result)]


def _blocks(result: JsonObject) -> list[JsonObject]:
    return [as_object(block) for block in as_list(result.get("content"))]


def _is_whole_everywhere(result: JsonObject) -> bool:
    """Whether every host passes this result on whole.

    If so, the hosts' files need not be loaded.
    """
    blocks, structure = _blocks(result), result.get("structuredContent")
    texts = [as_text(block.get("text")) for block in blocks]
    whole = "\n\n".join([*texts, dump(structure, compact=True)])
    return (
        all(block.get("type") == "text" for block in blocks)
        and len(whole.encode(errors="replace")) <= SAFE_BYTES
        and whole.count("\n") <= SAFE_LINES
        and (structure is None or repeats(structure, texts))
        and all(isinstance(value, dict) for value in first_text_as_json(result) or ())
    )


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
        if declared in KNOWN_TYPES:
            names = types_of_data(as_text(block.get("data")))
            if names and declared not in names:
                lines.append(f"content[{index}] says {declared}, but its bytes are {names[0]}")
    if lines:
        yield _hazard("A model's API may refuse data of another type:", lines, mislabelled=True)


def _past_read_caps(result: JsonObject) -> Iterator[Problem]:
    """Report a size past the documented cap of a host that we have not run."""
    from mcpprobe.hosts.known_hosts import ALL_HOSTS

    parts = [as_object(block.get("resource")) or block for block in _blocks(result)]
    text = sum(len(as_text(part.get("text"))) for part in parts)
    # It is not known which of the two these hosts send, so the larger counts.
    if (structure := result.get("structuredContent")) is not None:
        text = max(text, len(dump(structure, compact=True)))
    encoded = sum(len(as_text(part.get("data", part.get("blob")))) for part in parts)
    sizes = {"text": text, "content": text + encoded}
    if lines := [
        f"{sizes[cap.of]:,} characters of {cap.of}: "
        f"{host.title} takes about {cap.characters:,}{cap.effect}"
        for host in ALL_HOSTS
        if not host.results and (cap := host.limits.result) and sizes[cap.of] > cap.characters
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


def _hazard(message: str, lines: list[str], **evidence: object) -> Problem:
    return explain(Cause.RESULT_HAZARD, f"{message}\n{quote_some(lines)}", "tools/call", **evidence)
