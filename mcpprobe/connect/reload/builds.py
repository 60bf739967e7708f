"""Notices that a source file was saved while the program built from it stayed as it was."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mcpprobe.model.target import StdioTarget

_NATIVE_SOURCES = {".go", ".rs", ".c", ".cc", ".cpp", ".h", ".swift", ".cs", ".fs"}
_JAVASCRIPT = (".js", ".mjs", ".cjs")
_SOURCES_BY_SUFFIX = {
    ".jar": {".java", ".kt", ".scala"},
    ".dll": {".cs", ".fs"},
    **{suffix: {".ts", ".tsx", ".mts", ".cts"} for suffix in _JAVASCRIPT},
}
_BUILD_FOLDERS = {"dist", "build", "out"}


class BuiltPrograms:
    """The built programs that the server's command names."""

    def __init__(self, target: StdioTarget, roots: Collection[str]) -> None:
        folder = Path(target.cwd or "").resolve()
        self._named = [Path(os.path.realpath(folder / word)) for word in target.command]
        self._project = {folder, *(Path(root).resolve().parent for root in roots)}
        self._built_at = self._build_times()

    def stale_program(self, changed: Collection[str]) -> str | None:
        """Call this after each start, since the command itself may build the program."""
        before, self._built_at = self._built_at, self._build_times()
        if before != self._built_at:
            return None
        for program, built_at in before.items():
            suffixes = _SOURCES_BY_SUFFIX.get(program.suffix, _NATIVE_SOURCES)
            sources = [Path(file) for file in changed if Path(file).suffix in suffixes]
            if any(_modified(source) > built_at for source in sources):
                return str(program)
        return None

    def _build_times(self) -> dict[Path, int]:
        times = {}
        for file in filter(os.path.isfile, self._named):
            if file.suffix in _JAVASCRIPT:
                # Elsewhere, a script may well import the TypeScript itself.
                if build := _build_folder(file):
                    # A compiler may write only the modules that changed.
                    times[file] = max(map(_modified, [file, *build.rglob("*js")]))
            elif file.suffix in _SOURCES_BY_SUFFIX or self._is_own_executable(file):
                times[file] = _modified(file)
        return times

    def _is_own_executable(self, file: Path) -> bool:
        """A script, or an installed tool such as `cargo`, may build what it runs."""
        if file == self._named[0] and self._project & set(file.parents):
            with suppress(OSError), file.open("rb") as content:
                return b"\0" in content.read(64) and not shutil.which(file.name)
        return False


def _build_folder(script: Path) -> Path | None:
    if "node_modules" in script.parts:
        return None
    return next((each for each in script.parents[:2] if each.name in _BUILD_FOLDERS), None)


def _modified(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
