"""The snapshot format. Users keep these files, so every later release must read format 1."""

from mcpprobe import files
from mcpprobe.client.client import Client
from mcpprobe.diff.snapshot_masks import with_labelled_masks
from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import LIST_KINDS, TOOLS, ListKind
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, canonical, dig

FORMAT = 1
_FORMAT_KEY = "formatVersion"


async def take_snapshot(
    client: Client, secrets: Secrets, *, tools_only: bool = False
) -> JsonObject:
    import asyncio  # `--help` imports this module, and must not load asyncio.

    handshake = client.handshake.document
    interface: JsonObject = {
        key: handshake[key]
        for key in ("serverInfo", "capabilities", "instructions")
        if key in handshake
    }
    kinds = [TOOLS] if tools_only else LIST_KINDS
    interface |= {kind.key: [] for kind in kinds}

    async def fetch(kind: ListKind) -> None:
        interface[kind.key] = (await client.list_all(kind, is_optional=True))[kind.key]

    # A server may die of a request for what it does not declare, or ignore it. So those go last.
    declared = [kind for kind in kinds if client.handshake.declares(kind.capability)]
    for kind in declared or kinds[:1]:
        await fetch(kind)
    await asyncio.gather(*(fetch(kind) for kind in kinds if kind not in (declared or kinds[:1])))
    # Masking comes before sorting, so that the order does not depend on a secret.
    interface = with_labelled_masks(interface, secrets)
    for kind in (kind for kind in LIST_KINDS if kind.key in interface):
        interface[kind.key] = _in_fixed_order(interface[kind.key], kind)
    head = {_FORMAT_KEY: FORMAT, "protocolVersion": client.handshake.revision}
    return head | {key: _with_sorted_keys(value) for key, value in interface.items()}


def _in_fixed_order(items: list[Json], kind: ListKind) -> list[Json]:
    for item in items:
        as_object(dig(item, "annotations")).pop("lastModified", None)
    return sorted(items, key=lambda item: (as_text(dig(item, kind.identity)), canonical(item)))


def _with_sorted_keys(value: Json) -> Json:
    """Return the value with its keys sorted at every depth.

    Servers in Go or Rust may write an object's keys in a new order each time.
    """
    if isinstance(value, dict):
        return {key: _with_sorted_keys(value[key]) for key in sorted(value)}
    return [_with_sorted_keys(each) for each in value] if isinstance(value, list) else value


def is_whole(snapshot: JsonObject) -> bool:
    """Return whether this is a full snapshot, and not the saved output of `tools --json`."""
    return _FORMAT_KEY in snapshot


def read_snapshot(name: str) -> JsonObject:
    document = as_object(files.parse_json(files.read_text(name), name))
    version = document.get(_FORMAT_KEY, FORMAT)
    if type(version) is int and version > FORMAT:
        message = f"{name} has snapshot format {version}, which is newer than this mcpprobe reads."
        raise UsageError(message, "Upgrade mcpprobe.")
    kinds = LIST_KINDS if is_whole(document) else [TOOLS]
    lacking = [kind.key for kind in kinds if not isinstance(document.get(kind.key), list)]
    if lacking or version != FORMAT:
        why = f"it has no list of {lacking[0]}" if lacking else f"its {_FORMAT_KEY} is not {FORMAT}"
        hint = "Make one with mcpprobe snapshot -o FILE, or save the output of tools --json."
        raise UsageError(f"{name} is not a snapshot: {why}.", hint)
    return document
