"""Reads the folder trust, approvals and off switches that hosts store outside the entries."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpprobe.config.entries import Entry
from mcpprobe.config.locations import Machine, project_folders
from mcpprobe.hosts.host import ConsentFormat
from mcpprobe.model.problem import UsageError
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig

Parse = Callable[[Path], JsonObject]
_UNTRUSTED = "{host} does not trust this folder yet"


class EntryBlockers(NamedTuple):
    switched_off: str | None = None
    """How the user turned the entry off."""
    pending_approval: str | None = None
    """What the user has yet to agree to before the host starts the entry in this folder."""


def consent_to(entry: Entry, parse: Parse) -> EntryBlockers:
    def load(file: Path) -> JsonObject:
        with suppress(UsageError):
            return parse(file) if os.path.isfile(file) else {}
        return {}

    host = entry.location.host
    if not host.consent:
        return EntryBlockers()
    user_file = Path(Machine().user_files(host)[0])
    consent = _READERS[host.consent](entry, user_file, load)
    # Where the host was never set up, as in CI, nobody can have agreed to anything.
    folder = user_file.parent
    is_set_up = os.path.exists(user_file if folder == Path.home() else folder)
    return consent if is_set_up else consent._replace(pending_approval=None)


def _pending(entry: Entry, reason: str) -> EntryBlockers:
    return EntryBlockers(pending_approval=reason.format(host=entry.location.host.name))


def _listed_in(key: str, file: Path) -> EntryBlockers:
    return EntryBlockers(switched_off=f"it is in {key} in {file}; take it out to turn it on")


def _here_and_above() -> list[Path]:
    return [Path.cwd(), *Path.cwd().parents]


def _read_project_approvals(entry: Entry, user_file: Path, load: Parse) -> EntryBlockers:
    projects = as_object(load(user_file).get("projects"))
    folders = project_folders()
    sources = [(user_file, as_object(projects.get(folder.as_posix()))) for folder in folders]
    settings = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    files = [settings / "settings.json"]
    for name in ("settings.json", "settings.local.json"):
        files += (folder / ".claude" / name for folder in folders)
    sources += ((file, load(file)) for file in files)

    def file_listing(key: str) -> Path | None:
        listing = (file for file, source in sources if entry.name in as_list(source.get(key)))
        return next(listing, None)

    is_shared = entry.location.project is not None
    for key in ("disabledMcpServers", "disabledMcpjsonServers")[: 1 + is_shared]:
        if file := file_listing(key):
            return _listed_in(key, file)
    if not any(dig(projects, f.as_posix(), "hasTrustDialogAccepted") for f in _here_and_above()):
        return _pending(entry, _UNTRUSTED)
    approves_all = any(source.get("enableAllProjectMcpServers") for _, source in sources)
    if is_shared and not (approves_all or file_listing("enabledMcpjsonServers")):
        return _pending(entry, "it awaits approval in {host}")
    return EntryBlockers()


def _read_folder_rules(entry: Entry, user_file: Path, load: Parse) -> EntryBlockers:
    layers = [user_file]
    rules = {
        Path(path).parent if level == "TRUST_PARENT" else Path(path): level != "DO_NOT_TRUST"
        for path, level in load(user_file.with_name("trustedFolders.json")).items()
    }
    is_trusted = (
        next((rules[folder] for folder in _here_and_above() if folder in rules), False)
        or dig(load(user_file), "security", "folderTrust", "enabled") is False
        or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
    )
    if is_trusted or entry.location.project:
        layers.append(Path.cwd() / ".gemini/settings.json")
    if entry.location.is_extension and _is_extension_disabled(entry.location.file, load):
        return EntryBlockers(switched_off="its extension is disabled")
    switches = user_file.with_name("mcp-server-enablement.json")
    if dig(load(switches), entry.name.lower().strip(), "enabled") is False:
        return EntryBlockers(switched_off=f'it is disabled: "enabled" is false in {switches}')
    for file in layers:
        layer = load(file)
        if entry.name in as_list(dig(layer, "mcp", "excluded")):
            return _listed_in("mcp.excluded", file)
        if (allowed := as_list(dig(layer, "mcp", "allowed"))) and entry.name not in allowed:
            return EntryBlockers(switched_off=f"it is not in mcp.allowed in {file}")
    if entry.location.project not in (None, Path.cwd()):
        return _pending(entry, "{host} reads this file only when started in its folder")
    return EntryBlockers() if is_trusted else _pending(entry, _UNTRUSTED)


def _is_extension_disabled(manifest: Path, load: Parse) -> bool:
    """The last rule that matches this folder holds, and one that starts with `!` disables."""
    switches = load(manifest.parent.parent / "extension-enablement.json")
    rules = as_list(dig(switches, as_text(load(manifest).get("name")), "overrides"))
    here = f"/{Path.cwd().as_posix().strip('/')}/"
    for rule in map(as_text, reversed(rules)):
        folder = rule.removeprefix("!")
        if here == folder or (folder.endswith("*") and here.startswith(folder[:-1])):
            return rule.startswith("!")
    return False


def _read_trust_levels(entry: Entry, user_file: Path, load: Parse) -> EntryBlockers:
    projects = load(user_file).get("projects")
    levels: list[Json] = [dig(projects, str(each), "trust_level") for each in project_folders()]
    if entry.location.project and next(filter(None, levels), None) != "trusted":
        return _pending(entry, _UNTRUSTED)
    return EntryBlockers()


def _read_folder_list(entry: Entry, user_file: Path, load: Parse) -> EntryBlockers:
    settings = user_file.with_name("settings.json")
    if entry.name in as_list(load(settings).get("disabledMcpServers")):
        return _listed_in("disabledMcpServers", settings)
    if not (project := entry.location.project):
        return EntryBlockers()
    trusted = as_list(load(user_file.with_name("config.json")).get("trustedFolders"))
    if not any(str(folder) in trusted for folder in _here_and_above()):
        return _pending(entry, _UNTRUSTED)
    if entry.location.file.parent != project and os.path.isfile(project / ".mcp.json"):
        return _pending(entry, "{host} reads .mcp.json in place of this file")
    return EntryBlockers()


_READERS = {
    ConsentFormat.PROJECT_APPROVALS: _read_project_approvals,
    ConsentFormat.FOLDER_RULES: _read_folder_rules,
    ConsentFormat.TRUST_LEVELS: _read_trust_levels,
    ConsentFormat.FOLDER_LIST: _read_folder_list,
}
