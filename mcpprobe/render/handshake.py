"""Tables of a server's handshake, and of the revisions that it accepts."""

from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from mcpprobe.model.spec import Handshake
from mcpprobe.render.tables import Columns, cell, prose, stack
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dump

if TYPE_CHECKING:
    from mcpprobe.client.versions import Attempt


def handshake_table(handshake: Handshake, result: JsonObject) -> RenderableType:
    """Draw the handshake. `result` is its document, already masked."""
    info = as_object(result.get("serverInfo"))
    capabilities = [_capability(*each) for each in handshake.capabilities.items()]
    rows = {
        "Protocol version": cell(handshake.revision, "bold"),
        "Supported versions": cell(", ".join(map(str, as_list(result.get("supportedVersions"))))),
        "Server name": cell(as_text(info.get("name")), "bold"),
        "Title": cell(as_text(info.get("title"))),
        "Server version": cell(as_text(info.get("version"))),
        "Description": prose(as_text(info.get("description"))),
        "Website": cell(as_text(info.get("websiteUrl"))),
        "Capabilities": stack(*capabilities) or Text("none", "dim"),
        "Answered in": Text(words.duration(handshake.seconds)),
        "Instructions": prose(as_text(result.get("instructions"))),
    }
    return Columns((), [(Text(label, "dim"), text) for label, text in rows.items() if text])


def _capability(name: str, settings: Json) -> Text:
    flags = ", ".join(_flags(settings, "")) if settings != {} else ""
    return Text.assemble(cell(name, "cyan"), cell(f" ({flags})" if flags else ""))


def _flags(settings: Json, path: str) -> list[str]:
    if isinstance(settings, dict) and settings:
        dot = "." if path else ""
        return [flag for key, each in settings.items() for flag in _flags(each, path + dot + key)]
    return [
        path if settings is True or settings == {} else f"{path}: {dump(settings)}".lstrip(": ")
    ]


def versions_table(attempts: "list[Attempt]", secrets: Secrets) -> RenderableType:
    def row(attempt: "Attempt") -> list[Text]:
        if error := attempt.problem and attempt.problem.error:
            answer = f"error {error.code}: {error.message}"
        elif attempt.problem:
            answer = " ".join(attempt.problem.message.split())
        else:
            answer = attempt.negotiated or ""
        verdict = Text("yes", "green") if attempt.accepted else Text("no", "red")
        return [
            Text(attempt.requested, "bold"),
            verdict,
            cell(words.clip(secrets.mask(answer), 160)),
        ]

    return Columns(("Requested", "Accepted", "Answer"), [row(attempt) for attempt in attempts])
