"""The shell's hold on its server, fresh, reloading or kept, and the news that comes from it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from mcpprobe.cli.answering import TerminalAnswerer
from mcpprobe.cli.context import FIXED_AT_OPEN, CommandContext
from mcpprobe.cli.shell.catalogue import Catalogue, Onlooker
from mcpprobe.cli.shell.lending import Lender
from mcpprobe.client.answers import Answers
from mcpprobe.client.watching import subscribed
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.direct import connect
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.reload.reloading import Reload, ReloadingConnection, reloading
from mcpprobe.diff.snapshot import take_snapshot
from mcpprobe.model.problem import Failure, Problem
from mcpprobe.model.spec import ACKNOWLEDGED, META_SUBSCRIPTION, Handshake
from mcpprobe.render.problems import problem_text
from mcpprobe.render.reporter import log_line
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig
from mcpprobe.wire.frames import Frame

_NO_NEWS = (ACKNOWLEDGED, "notifications/progress", "notifications/cancelled")


class ShellConnection(Observer):
    """As an observer it hears a kept connection between lines, which attach for themselves."""

    connection: Connection
    catalogue: Catalogue

    def __init__(self, context: CommandContext, answers: Answers) -> None:
        self.answers = answers
        self.lender: Lender | None = None
        """A kept connection has none."""
        self.is_in_line = False
        self._context, self._reporter = context, context.reporter
        self._interface: JsonObject | None = None
        self._comparing: asyncio.Task[None] | None = None
        self._is_awaiting_restart = False

    @asynccontextmanager
    async def hold(self, watched: list[str]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if name := self._context.kept_name:
                self.connection = await self._attach(name, stack)
            else:
                self.connection = await self._start(watched, stack)
            self.catalogue = Catalogue(self.connection)
            if watched:
                with suppress(Failure):
                    self._interface = await self._snapshot()
            if self._context.terminal.can_prompt:
                self._reporter.notification_listener = self._announce
                stack.callback(asyncio.create_task(self._listen()).cancel)
            stack.callback(lambda: self._comparing and self._comparing.cancel())
            yield

    async def _start(self, watched: list[str], stack: AsyncExitStack) -> Connection:
        context, target = self._context, self._context.target(bundled=not watched)
        lender = self.lender = Lender(
            TerminalAnswerer(self.answers, context.terminal, may_prompt=True)
        )
        settings = replace(context.settings, answerer=lender)
        if watched:
            reload = Reload.of(watched, target, [context.options.trace_file])
            opening = reloading(target, settings, self._reporter, reload, self._restarted)
            lender.connection = await stack.enter_async_context(opening)
        else:
            lender.connection = await stack.enter_async_context(
                connect(target, settings, self._reporter)
            )
        lender.transport.flush_warnings()
        return lender.connection

    async def _attach(self, name: str, stack: AsyncExitStack) -> Connection:
        from mcpprobe.kept.caller import attach
        from mcpprobe.kept.names import Name

        context = self._context
        context.options.refuse(FIXED_AT_OPEN, f"cannot change {name}; give it to mcpprobe open")
        return await stack.enter_async_context(
            attach(Name(name), context.settings, self, with_frames=True, has_answers=False)
        )

    def on_frame(self, frame: Frame) -> None:
        if not self.is_in_line:
            self._reporter.on_frame(frame)

    def on_notification(self, notification: JsonObject) -> None:
        is_only_ours = dig(notification, "params", "_meta", META_SUBSCRIPTION) is not None
        if is_only_ours or not self.is_in_line:
            self._reporter.on_notification(notification)

    async def _listen(self) -> None:
        with suppress(Failure):  # the next line says what is wrong
            if not self.connection.handshake.modern:
                await self.connection.listen()
                return
            async with subscribed(self.connection, (), None) as lasting:
                await lasting

    def _announce(self, notification: JsonObject) -> None:
        method, params = notification["method"], as_object(notification.get("params"))
        topic = method.removeprefix("notifications/")
        if topic.endswith("/list_changed"):
            self.catalogue.forget()
        if method in _NO_NEWS or self._reporter.trace:
            return
        if topic == "message":
            if not self._reporter.verbose:  # or it is shown already
                self._reporter.note(log_line(params))
        elif topic == "resources/updated":
            self._reporter.note(f"updated: {as_text(params.get('uri'))}")
        elif topic.endswith("/list_changed"):
            self._reporter.note(f"list changed: {topic.removesuffix('/list_changed')}")
        else:
            self._reporter.note(f"{topic}: {words.brief(params)}")

    async def catch_up(self) -> None:
        """Return once the server runs the code on disk, and what that changed has been shown."""
        if not isinstance(self.connection, ReloadingConnection):
            return
        self._is_awaiting_restart = True
        try:
            await self.connection.refresh()
        finally:
            self._is_awaiting_restart = False
        if self._comparing:
            await asyncio.wait([self._comparing])

    def _restarted(self, outcome: Handshake | Problem) -> None:
        self.catalogue.forget()
        if self._comparing:
            self._comparing.cancel()
        if isinstance(outcome, Handshake):
            self._comparing = asyncio.create_task(self._show_changes())
        elif not self._is_awaiting_restart:  # or a line is about to fail with it
            self._reporter.note("The server did not start after the edit.")
            self._reporter.remark(problem_text(outcome, self._context.terminal.stderr))

    async def _show_changes(self) -> None:
        from mcpprobe.diff.compare import compare
        from mcpprobe.render.changes import changes_text

        try:
            after = await self._snapshot()
        except Failure as failure:
            self._reporter.note(f"Restarted the server, but: {failure.problem.message}")
            return
        before, self._interface = self._interface, after
        self._reporter.note("Restarted the server.")
        if before:
            was, now = (dig(each, "serverInfo", "version") for each in (before, after))
            changes = compare(before, after)
            self._reporter.remark(changes_text(changes, (was, now), self._context.terminal.stderr))

    async def _snapshot(self) -> JsonObject:
        return await take_snapshot(Onlooker(self.connection), self._context.terminal.secrets)
