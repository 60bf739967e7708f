"""One server's entry in a config file, with each host's spellings brought to one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mcpprobe.config.locations import Location
from mcpprobe.files import for_process
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig, dump

_TRANSPORTS = {"sse": "sse", "http": "http", "streamablehttp": "http"}
_URL_FIELDS = ("httpUrl", "serverUrl", "url")
_SHAPES = {"args": list, "env": dict, "environment": dict, "headers": dict, "http_headers": dict}


@dataclass(frozen=True)
class Definition:
    """What an entry says to start or reach. Placeholders are still in it."""

    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    passed_variables: tuple[str, ...] = ()
    env_file: str | None = None
    cwd: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    header_variables: Mapping[str, str] = field(default_factory=dict)
    token_variable: str | None = None
    transport: str | None = None


@dataclass(frozen=True)
class Entry:
    name: str
    location: Location
    project: Path | None
    """The project folder that the entry is meant for, if it is meant for one."""
    key: str
    """The key under which the entry stands in its file, such as `mcpServers`."""
    fields: JsonObject
    """The entry as written."""
    definition: Definition
    fault: str | None
    """Why even mcpprobe cannot use the entry, if it cannot."""
    disabled: bool
    is_repeated: bool
    inputs: Mapping[str, JsonObject]
    switched_off: str | None = None
    """How the user turned the server off in a setting outside the entry."""
    pending_approval: str | None = None
    """The trust or approval that its host is waiting for."""
    overridden_by: Path | None = None
    refusal: str | None = None
    """Why its host refuses the entry, which mcpprobe may still be able to use."""
    blocking_fault: str | None = None
    """A fault, here or in another entry or file, for which its host loads no server at all."""

    @property
    def is_seen_by_host(self) -> bool:
        """Whether the entry is in a file and under a key that its host reads."""
        return self.key in self.location.host.keys and not self.location.is_stray

    @property
    def is_in_force(self) -> bool:
        """Whether the entry counts.

        A project's does so only while it is approved and switched on.
        """
        return not (self.location.project and (self.pending_approval or self.switched_off))

    @property
    def label(self) -> str:
        return f"{self.location.host.name}:{self.name}"

    @property
    def transport(self) -> str:
        return (self.definition.transport or "http") if self.definition.url else "stdio"


def looks_like_entry(value: Json) -> bool:
    return isinstance(value, dict) and any(key in value for key in ("command", *_URL_FIELDS))


def flatten(written: Json) -> JsonObject:
    """Lift the fields that older Zed nests under `command`, and Cline's CLI under `transport`."""
    fields = as_object(written)
    nested = as_object(fields.get("command")) or as_object(fields.get("transport"))
    return {**fields, **nested, **({"command": nested["path"]} if "path" in nested else {})}


def is_disabled(fields: JsonObject) -> bool:
    return fields.get("disabled") is True or fields.get("enabled") is False


def fault_of(fields: JsonObject) -> str | None:
    for name, shape in _SHAPES.items():
        if fields.get(name) is not None and not isinstance(fields[name], shape):
            return f"{name} must be {'an array' if shape is list else 'an object'}"
    definition = parse_definition(fields, None)
    if not (definition.url or any(definition.command[:1])):
        return "it has neither a command nor a url"
    texts = [*definition.command, *definition.env, *definition.env.values()]
    texts += [definition.cwd or "", definition.env_file or ""]
    return "it holds a NUL character" if any("\0" in text for text in texts) else None


def parse_definition(fields: JsonObject, bare_url: str | None) -> Definition:
    kind = as_text(fields.get("type") or fields.get("transport")).lower()
    kind = kind.replace("-", "").replace("_", "")
    command = fields.get("command")
    url = next(filter(None, (as_text(fields.get(name)) for name in _URL_FIELDS)), None)
    if "transportType" in fields:  # Cline's editor and CLI differ on it, so either may be meant.
        bare_url = None
    if url and (kind in _TRANSPORTS or not command):
        return Definition(
            url=url,
            headers=_texts(fields.get("headers") or fields.get("http_headers")),
            header_variables=_texts(fields.get("env_http_headers")),
            token_variable=as_text(fields.get("bearer_token_env_var")) or None,
            transport="http" if fields.get("httpUrl") else _TRANSPORTS.get(kind, bare_url),
        )
    words = [*(as_list(command) or [as_text(command)]), *as_list(fields.get("args"))]
    passed = (
        as_text(each) or as_text(dig(each, "name")) for each in as_list(fields.get("env_vars"))
    )
    return Definition(
        command=tuple(map(_text, words)),
        env=_texts(fields.get("env") or fields.get("environment")),
        passed_variables=tuple(passed),
        env_file=as_text(fields.get("envFile")) or None,
        cwd=for_process(as_text(fields.get("cwd"))) or None,
    )


def _text(value: Json) -> str:
    return for_process(dump(value) if isinstance(value, bool | dict | list) else str(value))


def _texts(mapping: Json) -> dict[str, str]:
    return {name: _text(value) for name, value in as_object(mapping).items() if value is not None}
