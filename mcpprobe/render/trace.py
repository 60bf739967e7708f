"""Frames as the readable lines of `--trace`."""

from collections.abc import Iterator

from mcpprobe.diagnose.process import describe_exit
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.http_parts import status_line

_MARKS = {
    FrameKind.START: ("*", "yellow"),
    FrameKind.EXIT: ("*", "yellow"),
    FrameKind.SENT: (">", "cyan"),
    FrameKind.RECEIVED: ("<", "green"),
    FrameKind.STDERR: ("!", "dim"),
    FrameKind.HTTP_REQUEST: (">", "bold cyan"),
    FrameKind.HTTP_RESPONSE: ("<", "bold green"),
}


def describe_frame(frame: Frame) -> str:
    """Describe a frame that has no bytes of its own. For any other, return an empty string."""
    match frame.kind:
        case FrameKind.EXIT:
            return describe_exit(frame.detail["status"])
        case FrameKind.HTTP_REQUEST:
            return f"{frame.detail['method']} {frame.detail['url']}"
        case FrameKind.HTTP_RESPONSE:
            return status_line(frame.detail["status"])
    return ""


def trace_lines(frame: Frame, origin: float) -> Iterator[tuple[str, str]]:
    """Yield each line of a frame's trace, with its style."""
    if frame.kind not in _MARKS:
        return
    (mark, style), detail = _MARKS[frame.kind], frame.detail
    text = describe_frame(frame) or decode_for_display(frame.data)
    if frame.kind is FrameKind.START:
        text = f"started {text} (pid {detail['pid']})"
    elif frame.kind is FrameKind.STDERR:
        text = "stderr: " + text.rstrip("\r")
    elif "sseEvent" in detail:
        numbered = f" (id {detail['sseId']})" if "sseId" in detail else ""
        text = f"event {detail['sseEvent']}{numbered}: {text}"
    if detail.get("unfinished"):
        text += " (no newline)"
    yield f"{frame.at - origin:7.3f} {mark} {text}", style
    for name, value in detail.get("headers", {}).items():
        yield f"{'':7} {mark}   {name}: {value}", "dim"
