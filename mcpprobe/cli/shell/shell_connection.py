"""The shell's connection, and what it reports between lines: notifications and restarts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from mcpprobe.cli.answer_options import TerminalAnswerer
from mcpprobe.cli.context import FIXED_AT_OPEN, CommandContext
from mcpprobe.cli.reload_option import reload_settings
from mcpprobe.cli.shell.catalog import CachedCatalog, QuietClient
from mcpprobe.client.preset_answers import Answers
from mcpprobe.client.watching import subscribed
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.shared import SharedConnection
from mcpprobe.diff.snapshot import take_snapshot
from mcpprobe.kept.caller import attach
from mcpprobe.kept.names import ConnectionName
from mcpprobe.model.problem import Failure
from mcpprobe.model.restart import Restart
from mcpprobe.model.spec import ACKNOWLEDGED, META_SUBSCRIPTION, Handshake
from mcpprobe.render.problems import problem_text
from mcpprobe.render.reporter import log_line
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig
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
        """This is None for a kept connection, which its holder shares."""
        self.is_running_line = False
        self._context, self._reporter = context, context.reporter
        self._last_snapshot: JsonObject | None = None
        self._comparing: asyncio.Task[None] | None = None
        self._is_awaiting_restart = False

    @asynccontextmanager
    async def open(self, reload_paths: list[str]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if name := self._context.kept_name:
                self.connection = await self._attach(name, stack)
            else:
                self.connection = await self._start(reload_paths, stack)
            self.catalog = CachedCatalog(self.connection)
            if reload_paths:
                with suppress(Failure):
                    self._last_snapshot = await self._snapshot()
            if self._context.terminal.can_prompt:
                self._reporter.notification_listener = self._announce
                stack.callback(asyncio.create_task(self._listen()).cancel)
            stack.callback(lambda: self._comparing and self._comparing.cancel())
            yield

    async def _start(self, reload_paths: list[str], stack: AsyncExitStack) -> Connection:
        context, target = self._context, self._context.target(bundled=not reload_paths)
        reload = reload_settings(reload_paths, target, context.options) if reload_paths else None
        self.shared = SharedConnection(self.default_answerer, self.default_answerer.action)
        await stack.enter_async_context(
            self.shared.open(target, context.settings, self._reporter, reload, self._on_own_restart)
        )
        return self.shared.connection

    async def _attach(self, name: str, stack: AsyncExitStack) -> Connection:
        context = self._context
        context.options.refuse(FIXED_AT_OPEN, f"cannot change {name}; give it to mcpprobe open")
        return await stack.enter_async_context(
            attach(
                ConnectionName(name), context.settings, self, with_frames=True, has_answers=False
            )
        )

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
        method, params = notification["method"], as_object(notification.get("params"))
        topic = method.removeprefix("notifications/")
        if topic.endswith("/list_changed"):
            self.catalog.clear()
        if method in _NOT_ANNOUNCED or self._reporter.trace:
            return
        if topic == "message":
            if not self._reporter.verbose:  # With -v the reporter has shown it already.
                self._reporter.note(log_line(params))
        elif topic == "resources/updated":
            self._reporter.note(f"updated: {as_text(params.get('uri'))}")
        elif topic.endswith("/list_changed"):
            self._reporter.note(f"list changed: {topic.removesuffix('/list_changed')}")
        else:
            self._reporter.note(f"{topic}: {words.brief(params)}")

    async def wait_for_reload(self) -> None:
        """Return once the server runs the code on disk, and what that changed has been shown."""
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
            self._reporter.remark(changes_text(changes, (was, now), self._context.terminal.stderr))

    async def _snapshot(self) -> JsonObject:
        assert self.shared
        # A request on the reloading connection would count as a command, and could restart it.
        return await take_snapshot(QuietClient(self.shared.current), self._context.terminal.secrets)
