"""The files under `--reload PATH` that have changed since the server was started.

No system says who wrote a file, so every change counts, and a command never runs on older files.

But the server may be the writer: it writes a file, is restarted for that, and writes it again.
Three limits end such a loop. They hold only for idle restarts, which no command is waiting for.
Between two commands, a data file may cause 2 of them, since it is likely the server's own. A code
file may cause 20, since it is likely a person who keeps saving. And a file that changed during 2
starts in a row causes none, since starting is likely what writes it. Past a limit the change is not
lost: the user is warned, and the restart waits for the next command.
"""

import asyncio
import glob
import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import aclosing, suppress
from pathlib import Path

import watchfiles

from mcpprobe.connect.reload.outputs import is_running
from mcpprobe.connect.reload.source_tree import SourceTree
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.restart import file_names

_MAX_IDLE_RESTARTS_FOR_DATA, _MAX_IDLE_RESTARTS_FOR_CODE = 2, 20
_MAX_STARTS_WITH_CHANGE = 2
_SECONDS_OF_QUIET = 0.05
_POLL_SECONDS = 0.02
_FINISHED_WRITER = 0
"""Stands in for a process id, for outputs that are complete."""


class Changes:
    """Tracks the changed files, and decides whether they call for a restart."""

    def __init__(self, tree: SourceTree, warn: Callable[[Problem], None]) -> None:
        self._tree, self._warn = tree, warn
        self._at_start = self._latest = tree.scan()
        self.generation = 0
        """How many times the changes have been taken for a restart."""
        self._writers: dict[str, int] = {}
        """The id of the mcpprobe process that is writing each output file, or into a folder."""
        self._idle_restarts: Counter[str] = Counter()
        """How many restarts each file has caused since the last command."""
        self._starts_with_change: Counter[str] = Counter()
        """During how many starts in a row each file has changed."""
        self._may_build = False
        """Whether sources that Git ignores changed during the last start."""
        self._warned_of: set[str] = set()

    def pending(self) -> set[str]:
        """Return the files that have changed since the server was started."""
        self._latest = self._tree.scan()
        for file in self._latest.files.keys() - self._at_start.files.keys():
            if (pid := self._writers.get(os.path.dirname(file))) is not None:
                self._writers[file] = pid
        for file in self._writers.keys() & self._latest.files.keys():
            self._at_start.files[file] = self._latest.files[file]
        return self._latest.changed_since(self._at_start)

    def ignore_outputs(
        self, inodes: Collection[int], pid: int, planned: Collection[str] = ()
    ) -> None:
        """Ignore these files until the process that writes them exits. Later saves count.

        A planned folder stands for the new files in it.
        """
        files = self._tree.scan().files if inodes else {}
        opened = [f for f in files if files[f].inode in inodes and not self._tree.is_code(f)]
        if outputs := [*opened, *planned]:
            self._writers |= dict.fromkeys(outputs, pid)
            if pid != os.getpid():
                self._release_outputs_at_exit(pid)

    def _release_outputs_at_exit(self, pid: int) -> None:
        if is_running(pid):
            asyncio.get_running_loop().call_later(_POLL_SECONDS, self._release_outputs_at_exit, pid)
        else:
            self._release_outputs(pid)

    def ignore_written(self, outputs: Collection[str]) -> None:
        """Ignore what a line of the shell has just written. Later saves count."""
        if outputs:
            self._writers |= dict.fromkeys(outputs, _FINISHED_WRITER)
            self._release_outputs(_FINISHED_WRITER)

    def _release_outputs(self, pid: int) -> None:
        self.pending()  # This accepts the outputs in their final state.
        self._writers = {file: each for file, each in self._writers.items() if each != pid}

    def on_command(self) -> None:
        self._idle_restarts.clear()
        self._warned_of.clear()

    def on_started(self) -> None:
        # Ignored sources that changed during two starts in a row are a build's output, not edits.
        ignored = self._tree.scan().ignored_sources
        was_built, self._may_build = self._may_build, ignored != self._at_start.ignored_sources
        if was_built:
            self._at_start.ignored_sources = ignored
        counts = self._starts_with_change
        self._starts_with_change = Counter({file: counts[file] + 1 for file in self.pending()})

    def should_restart_while_idle(self) -> bool:
        pending = {file for file in self.pending() if not self._may_become_output(file)}
        if not all(map(self._has_reached_limit, pending)):
            return True
        if unreported := tuple(sorted(pending - self._warned_of)):
            self._warned_of |= pending
            message = f"{file_names(unreported)} changed again, so the restart waits for a command."
            self._warn(explain(Cause.CHANGE_IGNORED, message, files=list(unreported)))
        return False

    def _may_become_output(self, file: str) -> bool:
        """Whether the user's shell may have just emptied this file for a command's output."""
        state = self._latest.files.get(file)
        return state is not None and not state.size and not self._tree.is_code(file)

    def _has_reached_limit(self, file: str) -> bool:
        is_code = self._tree.is_code(file)
        limit = _MAX_IDLE_RESTARTS_FOR_CODE if is_code else _MAX_IDLE_RESTARTS_FOR_DATA
        return (
            self._idle_restarts[file] >= limit
            or self._starts_with_change[file] >= _MAX_STARTS_WITH_CHANGE
        )

    async def take(self) -> set[str]:
        """Wait until the files stop changing, and return the changes that the next start gets."""
        changed = self.pending()
        for _ in range(20):  # Another program may never stop writing.
            before = self._latest
            await asyncio.sleep(_SECONDS_OF_QUIET)
            changed = self.pending()
            if not self._latest.changed_since(before) - self._writers.keys():
                break
        self._idle_restarts.update(changed)
        self._at_start = self._latest
        self.generation += 1
        for file in changed:
            _drop_bytecode(Path(file))
        return changed

    async def possible_changes(self, stop: asyncio.Event) -> AsyncIterator[None]:
        """Yield when files may have changed. Only folders that count are watched."""
        while not stop.is_set():
            yield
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


def _drop_bytecode(source: Path) -> None:
    """Delete the bytecode, as Python misses a save of the same size within the same second."""
    if source.suffix == ".py":
        for cached in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
            with suppress(OSError):
                cached.unlink()
