"""Text from a server as Markdown that shows just that text, in CommonMark and on GitHub."""

import re
from collections.abc import Iterable, Sequence

from mcpprobe.render import escape
from mcpprobe.text.hidden import reveal_if_hidden

_INLINE_SYNTAX = re.compile(r"[\\`*\[\]<>&~#$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_SYNTAX = re.compile(r"^(?:\d+(?=[.)])|(?=[-+=:|]))")
# GitHub makes links of these, and a backslash does not stop it in an email address.
_ADDRESS = re.compile(r"//|www\.|\S@\S|mailto:|xmpp:", re.IGNORECASE)
_MARKUP = re.compile(
    r"^[ \t]*(?:(?:#{1,6}|[-*+>]|\d{1,9}[.)])[ \t]+\S|```|~~~|[-=]{3,}[ \t]*$|[|:-][ |:-]{4,}$)"
    r"|(?<![\w*/])\*\*\w[^*\n]*\*\*|\[[^][\n]+\]\([^()\s]+\)",
    re.MULTILINE,
)
"""A heading, list, quote, fence, rule, table, bold text or link. A code span alone is prose."""


def code(text: str) -> str:
    text = reveal_if_hidden(escape.line(text))
    fence = _fence(text, 1)
    padding = " " if text.strip(" ") and text != text.strip("` ") else ""
    return text and f"{fence}{padding}{text}{padding}{fence}"


def _fence(text: str, shortest: int) -> str:
    """Return more backticks than the text has in a row, so that nothing in it ends the code."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def has_markup(text: str) -> bool:
    return bool(_MARKUP.search(escape.block(text)))


def passage(text: str) -> str:
    """Show prose as paragraphs, and text that is itself Markdown in a fenced block."""
    if not has_markup(text):
        return paragraphs(text)
    shown = reveal_if_hidden(escape.block(text)).strip("\n").rstrip()
    fence = _fence(shown, 3)
    return f"{fence}markdown\n{shown}\n{fence}"


def inline(text: str) -> str:
    """Escape text and put it on one line, for a table cell or a heading."""
    return " ".join(
        code(word) if _ADDRESS.search(word) else _INLINE_SYNTAX.sub(r"\\\g<0>", word)
        for word in reveal_if_hidden(escape.block(text)).split()
    )


def paragraphs(text: str) -> str:
    """Escape text, keeping its paragraphs and line breaks."""
    lines = (_BLOCK_SYNTAX.sub(r"\g<0>\\", inline(line)) for line in escape.block(text).split("\n"))
    blocks = re.split(r"\n{2,}", "\n".join(lines).strip("\n"))
    return "\n\n".join(block.replace("\n", "\\\n") for block in blocks)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Make a table of cells that are already Markdown. Pipes are escaped even in code spans."""
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in (headings, ["---"] * len(headings), *rows)
    )
