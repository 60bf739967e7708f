"""Finds which SDK a crashed server ran on, and which it asks for, from its traceback's files."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.request import url2pathname

from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, as_text, dig

_MOST_FILES, _LARGEST_MANIFEST = 40, 2**20
_PYTHON_FILE = re.compile(r'File "([^"\n]{1,500})", line|\(([^()\n]{1,500}\.py)\)$', re.MULTILINE)
_PYTHON_SDK = re.compile(r"(.*[/\\](?:site|dist)-packages)[/\\](mcp|fastmcp)[/\\]")
_PYTHON_ERROR = re.compile(
    r"No module named '(mcp|fastmcp)\.|(?:import name '\w+' from|Error: module) '(mcp|fastmcp)[.']"
    r"|'Server' object has no attribute|(?:FastMCP|MCPServer)[.\w]{0,30}\(\) (?:got an|no longer)"
)
_NODE_FILE = re.compile(
    r"(?:^|[ ('])(file://)?((?:/|[A-Z]:\\)[^:'()\n]{1,500}?\.[cm]?[jt]s(?:on)?)\b", re.MULTILINE
)
_NODE_SDK = re.compile(r"(.*[/\\]node_modules[/\\](@modelcontextprotocol[/\\](?:sdk|server)))[/\\]")
_NODE_ERROR = re.compile(r"Error\b.{0,600}?(@modelcontextprotocol[/\\](?:sdk|server))[/\\']")


class Requirement(NamedTuple):
    package: str
    versions: str
    """It is empty if any version will do."""


class SdkVersions(NamedTuple):
    name: str
    installed: str
    required: Requirement | None

    def __str__(self) -> str:
        said = f"The installed SDK is {self.name} {words.clip(self.installed)}"
        if not self.required:
            return f"{said}."
        package, versions = map(words.clip, self.required)
        return f"{said}, and {package} asks for {versions or 'any version'}."


def sdk_versions(stderr: str) -> SdkVersions | None:
    """Return the versions if the crash lies inside the SDK, or in a name that it lacks."""
    try:
        return _python_versions(stderr) or _node_versions(stderr)
    except (OSError, ValueError):
        return None


def _blames_sdk(files: list[Path], sdk: re.Pattern[str], server_file: Path | None) -> bool:
    """Whether the SDK ran after the server's own code last did. The innermost file is first."""
    inner = files[: files.index(server_file)] if server_file else files[:1]
    return any(sdk.match(str(file)) for file in inner)


def _first_requirement(
    files: Iterable[Path], sdk: re.Pattern[str], read: Callable[[Path], Requirement | None]
) -> tuple[Path | None, Requirement | None]:
    found = ((file, read(file)) for file in files if not sdk.match(str(file)))
    return next((each for each in found if each[1]), (None, None))


def _python_versions(stderr: str) -> SdkVersions | None:
    named = [Path("".join(groups)) for groups in reversed(_PYTHON_FILE.findall(stderr))]
    files = [file for file in dict.fromkeys(named) if file.is_absolute()][:_MOST_FILES]
    error = _PYTHON_ERROR.search(stderr)
    in_sdk = next(filter(None, (_PYTHON_SDK.match(str(file)) for file in files)), None)
    site = in_sdk[1] if in_sdk else next(filter(None, map(_site_packages, files)), None)
    if not (site and (error or in_sdk)):
        return None
    name = (error and (error[1] or error[2])) or (in_sdk[2] if in_sdk else "mcp")
    file, required = _first_requirement(
        files, _PYTHON_SDK, lambda file: _python_requirement(file, name)
    )
    installed = next(iter(metadata.distributions(name=name, path=[str(site)])), None)
    if not (installed and (error or _blames_sdk(files, _PYTHON_SDK, file))):
        return None
    return SdkVersions(name, as_text(installed.version), required)


def _site_packages(file: Path) -> Path | None:
    return next((up for up in file.parents if up.name in ("site-packages", "dist-packages")), None)


def _python_requirement(file: Path, sdk: str) -> Requirement | None:
    if site := _site_packages(file):
        entry = f"\n{file.relative_to(site).as_posix()},"
        installed = metadata.distributions(path=[str(site)])
        owner = next((d for d in installed if entry in f"\n{d.read_text('RECORD')}"), None)
        package, needs = (owner.name, owner.requires or []) if owner else ("", [])
    else:
        project = _nearest(file, "pyproject.toml", tomllib.loads).get("project")
        package, needs = dig(project, "name"), as_list(dig(project, "dependencies"))
    pattern = rf"(?i){sdk}(?![\w.-])\s*(?:\[[^]]*\])?([^;]*)"
    need = next(filter(None, (re.match(pattern, as_text(each)) for each in needs)), None)
    return Requirement(as_text(package) or "its project", need[1].strip(" ()")) if need else None


def _node_versions(stderr: str) -> SdkVersions | None:
    found = _NODE_FILE.findall(stderr.replace(" imported from ", "\n"))
    named = [Path(url2pathname(path) if is_url else path) for is_url, path in found]
    files = list(dict.fromkeys(named))[:_MOST_FILES]
    error = _NODE_ERROR.search(stderr)
    in_sdk = next(filter(None, (_NODE_SDK.match(str(file)) for file in files)), None)
    if not (name := (in_sdk[2] if in_sdk else error[1] if error else "").replace("\\", "/")):
        return None
    file, required = _first_requirement(
        files, _NODE_SDK, lambda file: _node_requirement(file, name)
    )
    start = Path(in_sdk[1]) if in_sdk else file or next(iter(files), None)
    if not (start and (error or _blames_sdk(files, _NODE_SDK, file))):
        return None
    installed = _nearest(start, f"node_modules/{name}/package.json", json.loads).get("version")
    return SdkVersions(name, as_text(installed), required) if installed else None


def _node_requirement(file: Path, sdk: str) -> Requirement | None:
    manifest = _nearest(file, "package.json", json.loads)
    versions = dig(manifest, "dependencies", sdk) or dig(manifest, "peerDependencies", sdk)
    package = as_text(manifest.get("name")) or "its project"
    return Requirement(package, as_text(versions)) if versions else None


def _nearest(file: Path, name: str, parse: Callable[[str], object]) -> JsonObject:
    """Read the closest manifest of this name in the folders above a file."""
    for folder in file.parents:
        if (manifest := folder / name).is_file() and manifest.stat().st_size <= _LARGEST_MANIFEST:
            return as_object(parse(manifest.read_text("utf-8-sig")))
    return {}
