"""Which changes under `--reload PATH` are edits, and which did the server make itself?

No system says who wrote a file, so this goes by when it changed. Code is always edited, unless it
changes during start after start. A change that is passed over in doubt gets a warning.
"""

import asyncio
import glob
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import aclosing, suppress
from pathlib import Path

import watchfiles

from mcpprobe.connect.reload.source_tree import SourceTree
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem

_SECONDS_AFTER_START = 2
"""A change this soon after a start, with no command between, may be the server's doing."""
_MAX_REPEATS = 2


class Edits:
    def __init__(self, tree: SourceTree, warn: Callable[[Problem], None]) -> None:
        self._tree, self._warn = tree, warn
        self._at_start = self._latest = tree.scan()
        self._not_sources: set[str] = set()
        """The files that the server or mcpprobe writes."""
        self._warned_of: set[str] = set()
        self._restarts: Counter[str] = Counter()
        """How many restarts each file has caused since the last command."""
        self._started_at = 0.0

    def pending(self) -> set[str]:
        """Return the files that have changed since the server was started."""
        self._latest = self._tree.scan()
        changed = self._latest.changed_since(self._at_start) - self._not_sources
        # The user's shell makes an empty file well before a command can say that it is its output.
        new = self._data(changed - self._at_start.files.keys())
        return changed - {file for file in new if not self._latest.files[file].size}

    def ignore_outputs(self, inodes: Collection[int]) -> None:
        if inodes:
            files = self._tree.scan().files
            self._not_sources |= self._data({f for f in files if files[f].inode in inodes})

    def should_restart(self) -> bool:
        """Whether to restart unasked. Data that keeps changing waits for the next command."""
        data = self._data(pending := self.pending())
        repeating = {file for file in data if self._restarts[file] >= _MAX_REPEATS}
        if time.monotonic() - self._started_at < _SECONDS_AFTER_START:
            self._not_sources |= repeating
            self._ignore_changes(repeating, "after each start")
        return bool(pending - repeating)

    def on_command(self) -> None:
        self._restarts.clear()

    async def settle(self, seconds: float) -> None:
        """Wait, with the server stopped, until the files stop changing, and note their state."""
        for _ in range(20):  # Another program may never stop writing.
            self.pending()
            before = self._latest
            await asyncio.sleep(seconds)
            edited = self.pending()
            if not self._latest.changed_since(before) - self._not_sources:
                break
        self._restarts.update(edited)
        self._at_start = self._latest
        for file in edited:
            _drop_bytecode(Path(file))

    def changed_during_start(self, earlier: list[set[str]]) -> set[str]:
        """Return the files edited during this start. `earlier` has those of previous starts."""
        self._started_at = time.monotonic()
        changed = self._without_new_data(self.pending())
        again = changed.intersection(*earlier) if earlier else set()
        self._not_sources |= self._data(again)
        its_own = again if len(earlier) >= _MAX_REPEATS else self._data(again)
        self._ignore_changes(its_own, "during each start")
        return changed - its_own

    def on_call_ended(self) -> None:
        self._ignore_changes(self._data(self._without_new_data(self.pending())), "during a call")

    async def possible_changes(self, stop: asyncio.Event) -> AsyncIterator[None]:
        """Yields when files may have changed. Only folders that count are watched."""
        while not stop.is_set():
            folders = self._latest.folders
            try:
                events = watchfiles.awatch(
                    *folders,
                    watch_filter=None,
                    recursive=False,
                    yield_on_timeout=True,
                    stop_event=stop,
                )
                async with aclosing(events):
                    async for _ in events:
                        yield
                        if self._latest.folders != folders:
                            break
            except (OSError, RuntimeError):  # A folder is gone, or the system has no watch left.
                await asyncio.sleep(1)
            yield

    def _data(self, files: set[str]) -> set[str]:
        return {file for file in files if not self._tree.is_code(file)}

    def _without_new_data(self, changed: set[str]) -> set[str]:
        """Data that appears while the server is at work is its own from then on."""
        self._not_sources |= self._data(changed - self._at_start.files.keys())
        return changed - self._not_sources

    def _ignore_changes(self, files: set[str], when: str) -> None:
        for file in files:
            self._at_start.files.pop(file, None)
            if state := self._latest.files.get(file):
                self._at_start.files[file] = state
        if unreported := sorted(files - self._warned_of):
            self._warned_of |= files
            names = ", ".join(map(os.path.basename, unreported[:5]))
            message = f"{names} changed {when}, which is taken for the server's own writing."
            self._warn(explain(Cause.CHANGE_IGNORED, message, files=unreported))


def _drop_bytecode(source: Path) -> None:
    """Python takes a source of the same size, saved in the same second, to be unchanged."""
    if source.suffix == ".py":
        for cached in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
            with suppress(OSError):
                cached.unlink()
