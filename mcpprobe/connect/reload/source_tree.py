"""The files under `--reload PATH` that a server may be made of."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from mcpprobe.model.target import StdioTarget

_TOOL_FOLDER = re.compile(
    r"\.(git|hg|svn|jj|idea|vscode|venv|tox|nox|hypothesis|gradle|turbo|(.*[-_])?cache)"
    r"|__pycache__|node_modules|.*\.egg-info|htmlcov"
)
_TOOL_FILE = re.compile(
    r".*(~|\.(sw[a-px]|bak|orig|te?mp(\.[\d.a-f]+)?|py[co]|log(\.[\d-]+)?|pid|tsbuildinfo|kate-swp)"
    r"|___jb_\w+___|-(journal|wal|shm|mj[\dA-F]+)|\.(db3?|sqlite3?|duckdb|wal|mdb|ldb|rdb|aof))"
    r"|\.#.*|#.*#|4913|sed\w{6}|\.goutputstream-.*|\.DS_Store|\.coverage.*|\.\w+cache|nohup\.out"
    r"|\.git(ignore)?|\.mcpprobe-[\da-f]+"
)
_CODE_FILE = re.compile(
    r".*\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kts?|scala|cs|fs|swift|exs?|lua|pl|sh|c|cc|cpp|h"
    r"|jar|dll|so|wasm|exe)"
)
_ENV_FILE = re.compile(r"\.env(\..+)?|.+\.env")
_MOST_FOLDERS_CACHED = 100_000

_Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""Each .gitignore that applies, outermost first, with its folder."""


class FileState(NamedTuple):
    modified: int
    changed: int
    size: int
    inode: int


@dataclass
class TreeState:
    files: dict[str, FileState] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    ignored_sources: dict[str, FileState] = field(default_factory=dict)
    """The code and the .env files that Git ignores, which a build may write at each start."""

    def changed_since(self, earlier: "TreeState") -> set[str]:
        changed = self.files.items() ^ earlier.files.items()
        changed |= self.ignored_sources.items() ^ earlier.ignored_sources.items()
        return {file for file, _ in changed}


class SourceTree:
    """Scans the watched paths, leaving out the data that Git ignores and what tools write."""

    def __init__(self, paths: Sequence[str], target: StdioTarget, ignored: Iterable[str]) -> None:
        self._roots = [os.path.abspath(path) for path in paths]
        self._ignored = {os.path.realpath(folder) for folder in ignored}
        words = (os.path.realpath(os.path.join(target.cwd or "", word)) for word in target.command)
        self._programs = {
            file
            for file in words
            if os.path.isfile(file) and (_CODE_FILE.fullmatch(file) or os.access(file, os.X_OK))
        }
        self._specs: dict[bytes, GitIgnoreSpec] = {}
        self._list_sources = lru_cache(_MOST_FOLDERS_CACHED)(_list_sources)

    def is_code(self, file: str) -> bool:
        """Any file that is not code is data, which the server itself may write."""
        return bool(_CODE_FILE.fullmatch(file)) or file in self._programs or file in self._roots

    def scan(self) -> TreeState:
        state = TreeState()
        # Folders come first, since a folder that is already noted is not walked.
        for root in sorted(self._roots, key=os.path.isdir, reverse=True):
            real = os.path.realpath(root)
            if os.path.isdir(real):
                self._walk(real, self._rules_above(Path(real)), state)
            else:  # A file that is saved by renaming shows only as a change in its folder.
                state.folders |= {os.path.dirname(real)}
                _add_file(root, state.files)
        return state

    def _walk(self, folder: str, rules: _Rules, state: TreeState) -> None:
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            return
        if folder in state.folders or (state.folders and "pyvenv.cfg" in entries):
            return
        state.folders.add(folder)
        if ".gitignore" in entries:
            rules += self._rules_in(folder)
        for name, entry in entries.items():
            path = entry.path
            if not os.path.isdir(entry):
                is_noise = _TOOL_FILE.fullmatch(name) or _is_ignored(path, rules)
                if path in self._programs or not is_noise:
                    _add_file(path, state.files)
                elif _is_source(name):
                    _add_file(path, state.ignored_sources)
            elif _TOOL_FOLDER.fullmatch(name) or path in self._ignored:
                continue
            elif not _is_ignored(path + os.sep, rules):
                if entry.is_symlink():
                    self._walk(os.path.realpath(path), (), state)
                else:
                    self._walk(path, rules, state)
            elif any(program.startswith(path + os.sep) for program in self._programs):
                self._walk(path, (), state)  # The server runs from this build folder.
            else:
                self._walk_ignored(path, state)

    def _walk_ignored(self, folder: str, state: TreeState) -> None:
        """Find the sources in an ignored folder. It may be huge, so its listing is cached."""
        with suppress(OSError):
            sources, folders = self._list_sources(folder, os.stat(folder).st_ctime_ns)
            for file in sources:
                _add_file(file, state.ignored_sources)
            for each in folders:
                self._walk_ignored(each, state)

    def _rules_above(self, root: Path) -> _Rules:
        """Return the rules of the repository around `root`, unless they ignore `root` itself."""
        rules: _Rules = ()
        for folder in (root, *root.parents):
            if folder != root:
                rules = self._rules_in(str(folder)) + rules
            if (folder / ".git").exists():
                return () if _is_ignored(f"{root}{os.sep}", rules) else rules
        return ()

    def _rules_in(self, folder: str) -> _Rules:
        try:
            text = Path(folder, ".gitignore").read_bytes()
        except OSError:
            return ()
        if text not in self._specs:
            spec = GitIgnoreSpec([])
            for line in text.decode("utf-8-sig", "replace").splitlines():
                with suppress(ValueError, re.error):  # Git also skips a bad pattern.
                    spec += GitIgnoreSpec.from_lines([line])
            self._specs[text] = spec
        return ((os.path.join(folder, ""), self._specs[text]),)


def _list_sources(folder: str, _changed_at: int) -> tuple[list[str], list[str]]:
    """Return a folder's sources and subfolders. The time is only for the cache's key."""
    entries = {entry.name: entry for entry in os.scandir(folder)}
    if entries.keys() & {"pyvenv.cfg", "conda-meta"}:
        return [], []
    folders = (each for each in entries.values() if each.is_dir(follow_symlinks=False))
    return (
        [each.path for name, each in entries.items() if _is_source(name)],
        [each.path for each in folders if not _TOOL_FOLDER.fullmatch(each.name)],
    )


def _is_source(name: str) -> bool:
    is_loaded = _CODE_FILE.fullmatch(name) or _ENV_FILE.fullmatch(name)
    return bool(is_loaded) and not _TOOL_FILE.fullmatch(name)


def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
            return verdict
    return False


def _add_file(file: str, files: dict[str, FileState]) -> None:
    with suppress(OSError):
        stat = os.stat(file)
        files[file] = FileState(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino)
