"""Text from a server as Markdown that shows just that text, in CommonMark and on GitHub."""

import re
from collections.abc import Iterable, Sequence

from mcpprobe.render import escape
from mcpprobe.text.hidden import reveal_if_hidden

_INLINE_SYNTAX = re.compile(r"[\\`*\[\]<>&~#$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_SYNTAX = re.compile(r"^(?:\d+(?=[.)])|(?=[-+=:|]))")
# GitHub makes links of these, and a backslash does not stop it in an email address.
_ADDRESS = re.compile(r"//|www\.|\S@\S|mailto:|xmpp:", re.IGNORECASE)


def code(text: str) -> str:
    text = reveal_if_hidden(escape.line(text))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip(" ") and text != text.strip("` ") else ""
    return text and f"{fence}{padding}{text}{padding}{fence}"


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
