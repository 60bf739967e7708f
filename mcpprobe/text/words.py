"""Small pieces of wording that messages share."""

import re
from collections.abc import Iterable, Sequence

from mcpprobe.text.jsontext import Json, dump


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], most: int) -> str:
    """List the first few items, and count the rest."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")


def size(byte_count: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if byte_count >= scale:
            return f"{round(byte_count / scale, 1):g} {unit}"
    return count(byte_count, "byte")


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{round(seconds, 1):g} s"


def clip(text: str, length: int = 72) -> str:
    """Cut a text short. Masking relies on the `...` to find a secret that was cut in two."""
    return text if len(text) <= length else text[: length - 3] + "..."


def uncoloured(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def brief(value: Json, length: int = 60) -> str:
    return clip(dump(value), length)


def quote(lines: Iterable[str]) -> str:
    """Evidence, indented under the sentence that introduces it."""
    return "\n".join("  " + line.replace("\n", "\\n") for line in lines)


def quote_message(message: Json) -> str:
    return quote([brief(message, 200)])


def did_you_mean(name: str, known: Iterable[str]) -> str:
    import difflib

    by_folded = {each.casefold(): each for each in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]}?" if nearest else ""
