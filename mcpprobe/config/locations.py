"""Where config files are, on each system."""

import glob
import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from mcpprobe import files
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import HOSTS
from mcpprobe.model.problem import UsageError


@dataclass(frozen=True)
class Machine:
    """The facts about a system that decide where its config files are."""

    platform: str = sys.platform
    home: str = field(default_factory=lambda: str(Path.home()))
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)

    def user_files(self, host: Host) -> list[PurePath]:
        """Where the host's user-level files would be."""
        return self.paths(host.user_files)

    def paths(self, templates: Sequence[str]) -> list[PurePath]:
        pure = PureWindowsPath if self.platform == "win32" else PurePosixPath
        parts = (re.findall(r"\{(.+?)\}/(.*)", template)[0] for template in templates)
        return [pure(base, rest) for name, rest in parts if (base := self._folder(name))]

    def system_file(self, host: Host) -> str | None:
        if not (file := host.system_file):
            return None
        usual = {"darwin": file.macos, "win32": file.windows}.get(self.platform, file.linux)
        return self.environ.get(file.variable) or usual

    def _folder(self, name: str) -> str | None:
        xdg = self.environ.get("XDG_CONFIG_HOME") or f"{self.home}/.config"
        if self.platform == "win32":
            apps = self.environ.get("APPDATA") or f"{self.home}/AppData/Roaming"
            local = self.environ.get("LOCALAPPDATA") or f"{self.home}/AppData/Local"
        else:
            apps = f"{self.home}/Library/Application Support" if self.platform == "darwin" else xdg
            local = None
        variable, is_variable, default = name.partition("|")
        if is_variable:
            return self.environ.get(variable) or default.replace("~", self.home)
        return {"home": self.home, "apps": apps, "xdg": xdg, "local": local}[name]


@dataclass(frozen=True)
class Location:
    host: Host
    file: Path
    project: Path | None = None
    """The folder of a project-level file. Such a file may have come with a cloned repository."""
    is_stray: bool = False
    """Whether this is a file in which people put servers, but which the host never reads."""
    is_system: bool = False
    is_extension: bool = False
    moved_to: Path | None = None
    """The file that the host reads now, if it has left this one behind."""

    def extension_settings(self) -> dict[str, str]:
        """The variables that the user gave this extension, apart from those in a keychain."""
        file = self.file.with_name(".env")
        if self.is_extension and os.path.isfile(file):
            with suppress(UsageError):
                return files.read_env_file(str(file))
        return {}

    @property
    def is_borrowed(self) -> bool:
        return self.file.name in self.host.borrowed_files


def project_folders() -> list[Path]:
    """The working directory and, within a git checkout, the folders up to its root."""
    folders = [Path.cwd(), *Path.cwd().parents]
    root = next((n for n, folder in enumerate(folders) if os.path.exists(folder / ".git")), 0)
    return folders[: root + 1]


def find_files(host_name: str | None = None) -> list[Location]:
    """Find the config files that exist, and list each of them once.

    A file that several hosts read goes to the named host, or else to the first. In the home folder,
    a user-level file is not also a project's.
    """
    found: dict[tuple[int, int], Location] = {}
    for location in _candidates(sorted(HOSTS, key=lambda host: host.name != host_name)):
        if os.path.isfile(location.file):
            status = location.file.stat()
            found.setdefault((status.st_dev, status.st_ino), location)
    return list(found.values())


def _candidates(hosts: Sequence[Host] = HOSTS) -> Iterator[Location]:
    for host in hosts:
        current = list(_matching(host.user_files))
        yield from (Location(host, file) for file in current)
        for file in _matching(host.former_files):
            yield Location(host, file, moved_to=next(iter(current), None))
        for file in _matching(host.extension_files):
            yield Location(host.in_extension(), file, is_extension=True)
        if (name := Machine().system_file(host)) and os.path.isfile(name):
            file = Path(os.path.abspath(name))
            yield Location(host, file, is_stray=not _only_root_can_change(file), is_system=True)
    folders = project_folders()
    for folder in (Path.cwd(), *Path.cwd().parents):
        for host in (each for each in hosts if folder in folders or each.looks_above_checkout):
            names = (*host.project_files, *host.borrowed_files)
            yield from (Location(host, folder / name, folder) for name in names)
    for project in (None, *folders):
        for host in hosts:
            for name in host.stray_files:
                yield Location(host, (project or Path.home()) / name, project, is_stray=True)


def _matching(templates: Sequence[str]) -> Iterator[Path]:
    for path in Machine().paths(templates):
        yield from map(Path, sorted(glob.glob(glob.escape(str(path)).replace("[*]", "*"))))


def _only_root_can_change(file: Path) -> bool:
    """Check the file and each folder above it. On Windows this is taken to be true."""
    statuses = (each.stat() for path in (file, file.resolve()) for each in (path, *path.parents))
    return sys.platform == "win32" or all(
        status.st_uid == 0 and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        for status in statuses
    )


def locate(file: Path) -> Location | None:
    """Tell from a file's path which host it belongs to, even if it is in an unusual place."""
    file = Path(os.path.abspath(file))
    for location in _candidates():
        if location.file == file:
            return location
    for host in HOSTS:
        if any(file.name == PurePath(template).name for template in host.extension_files):
            return Location(host.in_extension(), file, is_extension=True)
        for name in host.project_files:
            if file.match(name):
                return Location(host, file, file.parents[name.count("/")])
        for template in host.user_files:
            is_distinctive = PurePath(template).name not in (
                "mcp.json",
                "settings.json",
                "config.json",
            )
            if file.match("/".join(template.split("/")[-1 if is_distinctive else -2 :])):
                return Location(host, file)
    return None
