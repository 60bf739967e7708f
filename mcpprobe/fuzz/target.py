"""Calls the server that is being fuzzed, and restarts it after it has exited or hung."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass

from mcpprobe.client.client import Client
from mcpprobe.connect.observer import Observer
from mcpprobe.diagnose.crashes import Crash, crash_in_problem, crash_in_result, result_text
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.schema.arguments import Arguments
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, dump

_SECONDS_TO_RECONNECT = 10
_LONGEST_REFUSAL = 2000
_SECONDS_FOR_A_LATE_EXIT = 0.3
_CAUSES_OF_A_LOST_SERVER = (Cause.SERVER_EXITED, Cause.CONNECTION_FAILED, Cause.SESSION_LOST)

Connect = Callable[[], AbstractAsyncContextManager[Client]]


class ServerGone(Exception):
    """No more calls can be made. The message is a sentence that says why."""


@dataclass(frozen=True)
class CallOutcome:
    """An outcome says what came of one call.

    With no crash, answer or refusal, the tool was still at work when the time was up.
    """

    crash: Crash | None = None
    answer: str | None = None
    """The text of a result that is no error."""
    refusal: str | None = None
    timed_out: bool = False
    lost_server: bool = False

    @property
    def is_costly(self) -> bool:
        return self.timed_out or self.lost_server


class FuzzTarget:
    def __init__(
        self, connect: Connect, call_timeout: float | None, external_name: str | None
    ) -> None:
        """Without a `call_timeout`, the connection's own timeout applies.

        `external_name` is given for a server that mcpprobe did not start, and so cannot restart.
        """
        self._connect = connect
        self._call_timeout = call_timeout
        self._external_name = external_name
        self._stack = AsyncExitStack()
        self._must_reconnect = self._made_progress = False
        self.restarts = 0

    @property
    def can_restart(self) -> bool:
        return not self._external_name

    async def open(self) -> Client:
        self._client = await self._stack.enter_async_context(self._connect())
        self._client.observer = Observer()  # Faults are reported as crashes, not as warnings.
        self._client.makes_many_calls = True
        return self._client

    async def close(self) -> None:
        await self._stack.aclose()

    def on_notification(self, notification: JsonObject) -> None:
        self._made_progress |= notification["method"] == "notifications/progress"

    async def call(
        self, tool: str, arguments: JsonObject, *, check_alive: bool = False
    ) -> CallOutcome:
        """Call a tool. With `check_alive`, an exit just after the reply counts as a crash too.

        Raises ServerGone if no more calls can be made.
        """
        if self._must_reconnect:
            await self.reconnect()
        self._made_progress = False
        outcome = await self._call(tool, arguments, check_alive)
        self._must_reconnect = outcome.is_costly
        return outcome

    async def _call(self, tool: str, arguments: JsonObject, check_alive: bool) -> CallOutcome:
        client = self._client
        try:
            async with asyncio.timeout(self._call_timeout):
                call = await client.call(tool, Arguments(arguments), validate=False)
            if check_alive:
                await asyncio.sleep(_SECONDS_FOR_A_LATE_EXIT)
                await client.request("tools/list")
        except TimeoutError:
            waited = words.duration(self._call_timeout or 0)
            hang = Crash(Cause.TIMEOUT.id, "", f"No reply came in {waited}. --timeout allows more.")
            return CallOutcome(None if self._made_progress else hang, timed_out=True)
        except Failure as failure:
            cause = failure.problem.cause
            if cause is Cause.AUTH_REQUIRED or failure.problem.http_status == 429:
                raise ServerGone(f"The server takes no more calls. {failure}") from None
            is_lost = cause in _CAUSES_OF_A_LOST_SERVER or client.connection.ended is not None
            crash = crash_in_problem(failure.problem)
            error = failure.problem.error
            said = (error and error.message) or failure.problem.message
            refusal = None if crash else said[:_LONGEST_REFUSAL]
            return CallOutcome(
                crash, refusal=refusal, timed_out=cause is Cause.TIMEOUT, lost_server=is_lost
            )
        crash = crash_in_result(call.tool, call.arguments, call.result, call.stderr)
        if not crash and (mismatch := client.check_output(call.tool, call.result)):
            crash = crash_in_problem(mismatch)
        if crash:
            return CallOutcome(crash)
        text = result_text(call.result)
        if call.result.get("isError"):
            return CallOutcome(refusal=text[:_LONGEST_REFUSAL])
        whole = call.result.get("structuredContent") or call.result.get("content")
        return CallOutcome(answer=text if text.strip() else dump(whole))

    async def reconnect(self) -> None:
        await self.close()
        try:
            async with asyncio.timeout(_SECONDS_TO_RECONNECT if self._external_name else None):
                await (await self.open()).tools()
        except (Failure, TimeoutError) as error:
            if self._external_name:
                raise ServerGone(
                    f"{self._external_name} no longer answers, and mcpprobe cannot restart it."
                ) from None
            raise ServerGone(f"The server did not start again. {error}") from None
        self._must_reconnect = False
        self.restarts += self.can_restart
