"""Errors and warnings, for people and for scripts."""

from typing import TYPE_CHECKING

from mcpprobe.model.problem import Cause, Problem
from mcpprobe.render import escape
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject

if TYPE_CHECKING:
    from rich.text import Text

    from mcpprobe.render.terminal import Stream


def problem_json(problem: Problem, secrets: Secrets, *, with_evidence: bool = False) -> JsonObject:
    cause = {"cause": problem.cause.id}
    said = {"message": secrets.mask(problem.message), "hint": secrets.mask(problem.hint)}
    if not (with_evidence or "tried" in problem.evidence):
        return cause | said
    evidence = secrets.mask(problem.evidence)
    return {**cause, "phase": problem.phase, **said, "evidence": evidence}


def problem_text(problem: Problem, stream: "Stream") -> str:
    from rich.text import Text

    label = Text(f"{problem.severity}: ", "bold red" if problem.is_error else "bold yellow")
    heading, lines = heading_and_lines(problem, stream)
    text = paragraphs([(0, Text.assemble(label, heading)), *lines], stream)
    return text + hint_text(problem.hint, stream) if problem.hint else text


def heading_and_lines(
    problem: Problem, stream: "Stream"
) -> tuple["Text", list[tuple[int, "Text"]]]:
    """Return a problem's heading and lines. The heading is the cause, except for usage errors."""
    from rich.text import Text

    lines = message_lines(problem.message, stream)
    if problem.cause is Cause.USAGE:
        return lines[0][1], lines[1:]
    return Text.assemble((problem.cause.title, "bold"), (f" ({problem.cause.id})", "dim")), lines


def hint_text(hint: str, stream: "Stream", indent: int = 0) -> str:
    """Render a hint. One that may hold a command is not wrapped, so that it can be pasted."""
    from rich.text import Text

    safe = escape.line(stream.secrets.mask(hint))
    text = Text.assemble(" " * indent, ("hint: ", "bold cyan"), safe)
    if ": " in hint:
        return stream.render(text, wrap=False)
    return paragraphs([(indent, text[indent:])], stream)


def message_lines(message: str, stream: "Stream", indent: int = 2) -> list[tuple[int, "Text"]]:
    from rich.text import Text

    return [
        (indent + 2, Text(escape.line(row[2:].expandtabs(4)), "cyan"))
        if row.startswith("  ")
        else (indent, Text(escape.line(row)))
        for row in stream.secrets.mask(message).split("\n")
    ]


def paragraphs(rows: list[tuple[int, "Text"]], stream: "Stream") -> str:
    """Render rows with their indents. They are wrapped on a terminal, and not in a log."""
    from rich.padding import Padding
    from rich.text import Text

    if stream.is_terminal:
        return "".join(stream.render(Padding(text, (0, 0, 0, n), expand=False)) for n, text in rows)
    return "".join(stream.render(Text(" " * n) + text, wrap=False) for n, text in rows)
