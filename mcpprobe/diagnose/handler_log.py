"""What a server wrote to stderr during a call, cut down to what says why the call failed.

The Python SDK logs through Rich, which folds a traceback into a narrow column. The handler's own
exception is then some fifty lines above the end.
"""

import re
from collections.abc import Iterator

from mcpprobe.diagnose.stderr import last_lines
from mcpprobe.text import words
from mcpprobe.wire.frames import visible

_RICH_RECORD = re.compile(
    r"(?P<margin>(\[[^]]{1,30}\] | {1,33})(DEBUG   |INFO    |WARNING |ERROR   |CRITICAL) )"
    r"(?P<text>.*) \S+:\d+ *"
)
_EXCEPTION = re.compile(r"[\w.]+(Error|Exception)(:|$)")
_SDK_WRAPPER = re.compile(
    r"The above exception was the direct cause.*\nTraceback.*\n(  .*\n)*"
    r".*mcp\.server\.[\w.]+\.UnexpectedToolError: .*\n"
)
_FRAME = r"  File .*\n(?:    .*\n)*+"
_OUTER_FRAMES = re.compile(rf"^(?:{_FRAME}(?={_FRAME}  File ))+", re.MULTILINE)


def telling_lines(stderr: list[bytes]) -> list[str]:
    lines = _unfolded([words.uncoloured(visible(line)).rstrip("\r") for line in stderr])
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
    """What stood between two rows of a column, or None if it was a line break."""
    if not row or row.startswith(" "):
        return None
    if len(previous) == width and " " not in previous.lstrip():
        return "" if previous.strip(" ^~") or not row.strip("^~") else None
    would_have_fitted = len(previous) + 1 + len(row.split()[0]) <= width
    return None if would_have_fitted or _EXCEPTION.match(row) else " "
