"""The files under `--reload PATH` that a server may be made of."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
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
    r"|___jb_\w+___|-(journal|wal|shm))"
    r"|\.#.*|#.*#|4913|sed\w{6}|\.goutputstream-.*|\.DS_Store|\.coverage.*|\.\w+cache|nohup\.out"
    r"|\.git(ignore)?"
)
_CODE_FILE = re.compile(
    r".*\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kts?|scala|cs|fs|swift|exs?|lua|pl|sh|c|cc|cpp|h"
    r"|jar|dll|so|wasm|exe)"
)

_Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""Each .gitignore that applies, outermost first, with its folder."""


class Stamp(NamedTuple):
    modified: int
    changed: int
    size: int
    inode: int


@dataclass
class Census:
    stamps: dict[str, Stamp] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)

    def changed_since(self, earlier: "Census") -> set[str]:
        return {file for file, _ in self.stamps.items() ^ earlier.stamps.items()}


class SourceTree:
    def __init__(self, paths: Sequence[str], target: StdioTarget, ignored: Iterable[str]) -> None:
        self._roots = [os.path.abspath(path) for path in paths]
        self._ignored = {os.path.realpath(file) for file in ignored}
        words = (os.path.realpath(os.path.join(target.cwd or "", word)) for word in target.command)
        self._programs = {
            file
            for file in words
            if os.path.isfile(file) and (_CODE_FILE.fullmatch(file) or os.access(file, os.X_OK))
        }
        self._specs: dict[bytes, GitIgnoreSpec] = {}

    def is_code(self, file: str) -> bool:
        """As opposed to data, which the server itself may write."""
        return bool(_CODE_FILE.fullmatch(file)) or file in self._programs or file in self._roots

    def census(self) -> Census:
        census = Census()
        for root in self._roots:
            real = os.path.realpath(root)
            if os.path.isdir(real):
                self._walk(real, self._rules_above(Path(real)), census)
            else:  # a save by rename shows only in the folder
                census.folders |= {os.path.dirname(real)}
                _stamp(root, census)
        return census

    def _walk(self, folder: str, rules: _Rules, census: Census) -> None:
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            return
        if folder in census.folders or (census.folders and "pyvenv.cfg" in entries):
            return
        census.folders.add(folder)
        if ".gitignore" in entries:
            rules += self._rules_in(folder)
        for name, entry in entries.items():
            path = entry.path
            if not os.path.isdir(entry):
                is_noise = _TOOL_FILE.fullmatch(name) or _is_ignored(path, rules)
                if path in self._programs or not (is_noise or path in self._ignored):
                    _stamp(path, census)
            elif _TOOL_FOLDER.fullmatch(name):
                continue
            elif not _is_ignored(path + os.sep, rules):
                if entry.is_symlink():
                    self._walk(os.path.realpath(path), (), census)
                else:
                    self._walk(path, rules, census)
            elif any(program.startswith(path + os.sep) for program in self._programs):
                self._walk(path, (), census)  # a build folder

    def _rules_above(self, root: Path) -> _Rules:
        """Those of the repository around `root`, unless they name `root` itself."""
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
                with suppress(ValueError, re.error):  # git, too, passes over a bad pattern
                    spec += GitIgnoreSpec.from_lines([line])
            self._specs[text] = spec
        return ((os.path.join(folder, ""), self._specs[text]),)


def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
            return verdict
    return False


def _stamp(file: str, census: Census) -> None:
    with suppress(OSError):
        stat = os.stat(file)
        census.stamps[file] = Stamp(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino)
