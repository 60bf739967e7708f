"""Reads the settings and workspace files that an editor's placeholders refer to."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcpprobe import files
from mcpprobe.config.locations import Location, Machine
from mcpprobe.model.problem import UsageError
from mcpprobe.text import jsonc
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, as_text, dig, dump


def workspace_setting(name: str, workspace: Path) -> str | None:
    shared = (as_object(_load(file).get("settings")) for file in _workspace_files(workspace))
    return _first_value(name, [_load(workspace / ".vscode/settings.json"), *shared])


def user_setting(name: str, location: Location) -> str | None:
    own = [] if location.project else [location.file]
    beside = (*own, *Machine().user_files(location.host))
    return _first_value(name, (_load(Path(file).with_name("settings.json")) for file in beside))


def workspace_folder(name: str, workspace: Path) -> str | None:
    """Find the folder of this name among those that are opened together with `workspace`."""
    for file in _workspace_files(workspace):
        if folder := _folders_in(file).get(name):
            return folder
    return str(workspace) if workspace.name == name else None


def _workspace_files(workspace: Path) -> list[Path]:
    """Find the workspace files, in this folder or its parent, that list this folder."""
    near = (sorted(each.glob("*.code-workspace")) for each in (workspace, workspace.parent))
    return [f for found in near for f in found if str(workspace) in _folders_in(f).values()]


def _folders_in(file: Path) -> dict[str, str]:
    folders = {}
    for listed in as_list(_load(file).get("folders")):
        if path := as_text(dig(listed, "path")):
            folder = os.path.normpath(file.parent / path)
            folders[as_text(dig(listed, "name")) or os.path.basename(folder)] = folder
    return folders


def _first_value(name: str, layers: Iterable[JsonObject]) -> str | None:
    parts = name.split(".")
    for settings in layers:
        # The dots of a name may be in the key, or lead into the key's object.
        for length in range(len(parts), 0, -1):
            value = dig(settings, ".".join(parts[:length]), *parts[length:])
            if isinstance(value, str | int | float):
                return value if isinstance(value, str) else dump(value)
    return None


def _load(file: Path) -> JsonObject:
    if os.path.isfile(file):
        with suppress(UsageError):
            parse = partial(jsonc.parse, make_object=dict)
            return files.parse_object(files.read_text(str(file)), str(file), parse)
    return {}
