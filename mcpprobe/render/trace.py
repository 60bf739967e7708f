"""Events as lines: readable ones for `--trace`, JSON ones for `--trace-file`."""

from contextlib import suppress

from mcpprobe.model import jsontext
from mcpprobe.model.evidence import Event, EventKind
from mcpprobe.model.jsontext import JsonObject
from mcpprobe.model.secrets import SECRETS

_MARKS = {
    EventKind.START: ("*", "yellow"),
    EventKind.EXIT: ("*", "yellow"),
    EventKind.SENT: (">", "cyan"),
    EventKind.RECEIVED: ("<", "green"),
    EventKind.STDERR: ("!", "dim"),
}


def trace_line(event: Event, origin: float) -> tuple[str, str]:
    """The line and its style."""
    mark, style = _MARKS[event.kind]
    text = event.text
    if event.kind is EventKind.START:
        text = f"started {text} (pid {event.detail['pid']})"
    elif event.kind is EventKind.STDERR:
        text = f"stderr: {text}"
    if event.detail.get("unfinished"):
        text += " (no newline)"
    return f"{event.at - origin:7.3f} {mark} {SECRETS.mask(text)}", style


def trace_record(event: Event, origin: float) -> JsonObject:
    record = {"time": round(event.at - origin, 6), "event": event.kind.value, **event.detail}
    content: JsonObject = {"text": event.text}
    if event.kind in (EventKind.SENT, EventKind.RECEIVED):
        with suppress(ValueError):
            content = {"message": jsontext.parse(SECRETS.mask(event.text))}
    masked: JsonObject = SECRETS.mask_json(record | content)
    return masked
