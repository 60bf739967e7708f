"""The shell's connection, and what it reports between lines: notifications and restarts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from mcpprobe.cli.answer_options import TerminalAnswerer
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.reload_option import env_files_of, reload_settings
from mcpprobe.cli.shell.catalog import CachedCatalog, QuietClient
from mcpprobe.client.preset_answers import Answers
from mcpprobe.client.watching import subscribed
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.reload.reloading import Reload
from mcpprobe.connect.shared import SharedConnection
from mcpprobe.diff.snapshot import take_snapshot
from mcpprobe.kept.caller import attach
from mcpprobe.kept.names import ConnectionName
from mcpprobe.model.problem import Failure, Problem, UsageError
from mcpprobe.model.restart import Restart
from mcpprobe.model.spec import ACKNOWLEDGED, META_SUBSCRIPTION, Handshake
from mcpprobe.model.target import StdioTarget
from mcpprobe.render.problems import problem_text
from mcpprobe.render.reporter import describe_notification
from mcpprobe.text.jsontext import JsonObject, dig
from mcpprobe.wire.frames import Frame

_NOT_ANNOUNCED = (ACKNOWLEDGED, "notifications/progress", "notifications/cancelled")


class ShellConnection(Observer):
    """A connection that the shell opens and shares among its lines, or a kept one.

    Each line attaches to a kept connection by itself. This object observes it in between.
    """

    connection: Connection
    catalog: CachedCatalog

    def __init__(self, context: CommandContext, answers: Answers) -> None:
        self.answers = answers
        self.default_answerer = TerminalAnswerer(answers, context.terminal, may_prompt=True)
        self.shared: SharedConnection | None = None
        """None for a kept connection, which the background process shares out instead."""
        self.is_running_line = False
        self._context, self._reporter = context, context.reporter
        self._last_snapshot: JsonObject | None = None
        self._comparing: asyncio.Task[None] | None = None
        self._is_awaiting_restart = False
        self._exit_stack = AsyncExitStack()
        """This closes the connection that is open now."""
        self._reopening: asyncio.Task[Problem | None] | None = None
        """The latest `restart` without `--reload`. Its result is why the server did not start."""

    @asynccontextmanager
    async def open(self, reload_paths: list[str]) -> AsyncIterator[None]:
        context = self._context
        async with self._exit_stack:
            if name := context.kept_name:
                context.refuse_options_of_open(name)
                attaching = attach(ConnectionName(name), context.settings, self, with_frames=True)
                self.connection = await self._exit_stack.enter_async_context(attaching)
            else:
                target = self._target = context.target(bundled=not reload_paths)
                if isinstance(target, StdioTarget):
                    self._env_files = env_files_of(target, context.options)
                await self._start(
                    reload_settings(reload_paths, target, context.options) if reload_paths else None
                )
            self.catalog = CachedCatalog(self.connection)
            if reload_paths:
                with suppress(Failure):
                    self._last_snapshot = await self._snapshot()
            self._start_listening()
            try:
                yield
            finally:
                for task in filter(None, (self._comparing, self._reopening)):
                    task.cancel()
                    await asyncio.wait([task])

    async def _start(self, reload: Reload | None) -> None:
        shared = SharedConnection(self.default_answerer, self.default_answerer.action)
        settings = self._context.settings
        await self._exit_stack.enter_async_context(
            shared.open(self._target, settings, self._reporter, reload, self._on_own_restart)
        )
        self.shared, self.connection = shared, shared.connection

    def _start_listening(self) -> None:
        if self._context.terminal.can_prompt:
            self._reporter.notification_listener = self._announce
            self._exit_stack.callback(asyncio.create_task(self._listen()).cancel)

    async def restart(self) -> None:
        """The restart runs in a task of its own, so that Ctrl-C cannot leave it half done."""
        if not self.shared:
            name = self._context.kept_name
            raise UsageError(
                f"Other commands share {name}, so the shell does not restart it.",
                "Leave the shell, run mcpprobe close, and open it again. "
                "With open --reload PATH, a save restarts it.",
            )
        if self.shared.reloading:
            self.shared.reloading.request_restart()
        elif not self._reopening or self._reopening.done():
            self._reopening = asyncio.create_task(self._reopen())
        await self.wait_for_restart()

    async def _reopen(self) -> Problem | None:
        try:
            await self._exit_stack.aclose()
            if isinstance(self._target, StdioTarget):
                env = self._env_files.environment(self._context.settings.secrets)
                self._target = replace(self._target, env=env)
            await self._start(None)
        except Failure as failure:
            return failure.problem
        self.catalog.use(self.connection)
        self._start_listening()
        if isinstance(self._target, StdioTarget):
            self.on_restart(Restart((), self.connection.handshake))
        else:
            self._reporter.note("Connected again. A server at a URL is not restarted.")
        return None

    def on_frame(self, frame: Frame) -> None:
        self._reporter.on_frame(frame)

    def on_notification(self, notification: JsonObject) -> None:
        is_for_our_subscription = (
            dig(notification, "params", "_meta", META_SUBSCRIPTION) is not None
        )
        if is_for_our_subscription or not self.is_running_line:
            self._reporter.on_notification(notification)

    async def _listen(self) -> None:
        with suppress(Failure):  # The next line that runs reports the failure.
            if not self.connection.handshake.modern:
                await self.connection.listen()
                return
            async with subscribed(self.connection, (), None) as subscription:
                await subscription

    def _announce(self, notification: JsonObject) -> None:
        method, reporter = notification["method"], self._reporter
        if method.endswith("/list_changed"):
            self.catalog.clear()
        is_shown_already = reporter.trace or (reporter.verbose and method.endswith("/message"))
        if not (method in _NOT_ANNOUNCED or is_shown_already):
            reporter.note(describe_notification(notification))

    async def wait_for_restart(self) -> None:
        """Return once the server runs the code on disk, and what that changed has been shown."""
        if self._reopening and (problem := await asyncio.shield(self._reopening)):
            raise Failure(problem)
        if not (self.shared and self.shared.reloading):
            return
        self._is_awaiting_restart = True
        try:
            await self.connection.refresh()
        finally:
            self._is_awaiting_restart = False
        if self._comparing:
            await asyncio.wait([self._comparing])

    def on_restart(self, restart: Restart) -> None:
        self._reporter.on_restart(restart)

    def _on_own_restart(self, restart: Restart) -> None:
        self.on_restart(restart)
        self.catalog.clear()
        if self._comparing:
            self._comparing.cancel()
        if isinstance(restart.outcome, Handshake):
            self._comparing = asyncio.create_task(self._show_changes())
        elif not self._is_awaiting_restart:  # A line that waits reports the failure itself.
            self._reporter.remark(problem_text(restart.outcome, self._context.terminal.stderr))

    async def _show_changes(self) -> None:
        from mcpprobe.diff.compare import compare_snapshots
        from mcpprobe.render.diff_report import changes_text

        try:
            after = await self._snapshot()
        except Failure as failure:
            if self.shared and not self.shared.is_starting:
                self._reporter.note(f"Its changes cannot be shown: {failure.problem.message}")
            return
        before, self._last_snapshot = self._last_snapshot, after
        if before:
            was, now = (dig(each, "serverInfo", "version") for each in (before, after))
            changes = compare_snapshots(before, after)
            stream, if_none = self._context.terminal.stderr, "Its interface did not change."
            self._reporter.remark(changes_text(changes, (was, now), stream, if_none))

    async def _snapshot(self) -> JsonObject:
        assert self.shared
        # A request on the reloading connection would count as a command, and could restart it.
        return await take_snapshot(QuietClient(self.shared.current), self._context.terminal.secrets)
