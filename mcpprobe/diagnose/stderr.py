"""Picks the lines of a server's stderr that are worth quoting."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from mcpprobe.diagnose.validation_errors import shortened
from mcpprobe.text import words
from mcpprobe.wire.frames import decode_for_display

_QUOTED_LINES, _LINES_OF_DETAIL = 12, 2
_GAP = "[...]"
_NODE_OR_JAVA_FRAME = r"\s+(?:at .*[\d)\]](?: \{)?|\.\.\. \d+ (?:more|common frames omitted))$"
_WARNING = r"(?i:.{0,60}?\bwarn(?:ing)?\b)|.{0,200}?[a-z]Warning:"
_ERROR = (
    r"\b(?:ERROR|FATAL|CRITICAL)\b|\w(?:Error|Exception)(?: \[\w+\])?:|^[EF]\d{4} "
    r"|(?i:\b(?:error|fatal|panic)(?: \w+)?[:\]]|\blevel\W{1,4}(?:error|fatal)\b|^npm err"
    r"|\b(?:failed to|unhandled exception|connection refused|validation errors? for)\b"
    r"|^[\W\d]{0,30}(?:error|cannot|could not|unable to|unknown|invalid|missing)\b)"
)
# An option in a help text, or a line of source in a traceback, is not an error.
_ONLY_MENTIONS_ERRORS = r"[\s|]+(?:--?\w|(?:raise|throw|except|File)\b)"
_DUMP = r"(?i:usage\b)|(?:node:)?(?:child_process|internal/errors)(?:\.js)?:\d"
_DETAIL = r"\s|(?i:caused by)"


def is_warning(line: str) -> bool:
    return bool(re.match(_WARNING, line))


def is_error(line: str) -> bool:
    if not re.search(_ERROR, line):
        return False
    return not is_warning(line) and not re.match(_ONLY_MENTIONS_ERRORS, line)


def last_lines(output: bytes, *, first_error: bool = True) -> list[str]:
    """Return the last lines, preceded by any errors that help text or a dump pushed out.

    Turn `first_error` off for a long log, whose first error may be long past.
    """
    uncoloured = shortened(words.uncoloured(decode_for_display(output)))
    lines = [line.rstrip() for line in re.split(r"[\r\n]", uncoloured) if line.strip()]
    # Stack frames would crowd out the line that names the error, which Node prints first.
    lines = [words.clip(line, 400) for line in lines if not re.match(_NODE_OR_JAVA_FRAME, line)]
    kept = set(range(len(lines))[-_QUOTED_LINES:])
    # What stands just above a help text or a wrapper's dump is its reason, however it is worded.
    dumps = [index for index, line in enumerate(lines) if re.match(_DUMP, line)]
    kept.update(index - 1 for index in dumps[:1] if index)
    errors = [index for index, line in enumerate(lines) if is_error(line)]
    for index in errors[-1:] + (errors[:1] if first_error else []):
        below = islice(lines, index + 1, index + 1 + _LINES_OF_DETAIL)
        details = list(takewhile(lambda line: re.match(_DETAIL, line), below))
        kept.update(range(index, index + 1 + len(details)))
    quoted: list[str] = []
    for index in sorted(kept):
        quoted += [_GAP, lines[index]] if quoted and index - 1 not in kept else [lines[index]]
    return quoted


def describe_stderr(lines: list[str], *, of_a_request: bool = False) -> str:
    if lines:
        return f"Its stderr ends:\n{words.quote(lines)}"
    return f"It wrote nothing to stderr{' meanwhile' * of_a_request}."


# The Python SDK logs through Rich, which folds a traceback into a narrow column. The handler's own
# exception is then some fifty lines above the end.
_RICH_RECORD = re.compile(
    r"(?P<margin>(\[[^]]{1,30}\] | {1,33})(DEBUG   |INFO    |WARNING |ERROR   |CRITICAL) )"
    r"(?P<text>.*) \S+:\d+ *"
)
_EXCEPTION = re.compile(r"[\w.]+(Error|Exception)(:|$)")
_SDK_WRAPPER = re.compile(
    r"The above exception was the direct cause.*\nTraceback.*\n(  .*\n)*"
    r".*mcp\.server\.[\w.]+\.UnexpectedToolError: .*\n"
)
_PYTHON_FRAME = r"  File .*\n(?:    .*\n)*+"
_OUTER_FRAMES = re.compile(rf"^(?:{_PYTHON_FRAME}(?={_PYTHON_FRAME}  File ))+", re.MULTILINE)


def failure_lines(stderr: list[bytes]) -> list[str]:
    """Cut what a server wrote during a call down to the lines that say why the call failed."""
    lines = _unfolded([words.uncoloured(decode_for_display(line)).rstrip("\r") for line in stderr])
    text = "".join(f"{line}\n" for line in lines if line.strip(" ^~"))
    return last_lines(_OUTER_FRAMES.sub("", _SDK_WRAPPER.sub("", text)).encode())


def _unfolded(lines: list[str]) -> Iterator[str]:
    """Undo Rich's line wrapping, which also makes a wrapped secret whole, so it is masked."""
    margin = width = 0
    whole = previous = ""
    for line in lines:
        if record := _RICH_RECORD.fullmatch(line):
            yield whole
            margin, width = len(record["margin"]), len(record["text"])
            previous = record["text"].rstrip()
            whole = record["margin"].lstrip() + previous
        elif margin and line.startswith(" " * margin):
            row = line[margin:].rstrip()
            if (separator := _separator(previous, row, width)) is None:
                yield whole
                whole = row
            else:
                whole += separator + row
            previous = row
        else:
            yield whole
            margin, whole = 0, line
    yield whole


def _separator(previous: str, row: str, width: int) -> str | None:
    """Return what stood between two rows of a column, or None if it was a line break."""
    if not row or row.startswith(" "):
        return None
    if len(previous) == width and " " not in previous.lstrip():
        return "" if previous.strip(" ^~") or not row.strip("^~") else None
    would_have_fitted = len(previous) + 1 + len(row.split()[0]) <= width
    return None if would_have_fitted or _EXCEPTION.match(row) else " "
