"""The Client lists, calls and reads over a connection. It prints nothing and repeats no call."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field

from mcpprobe.client.input_requests import ask, with_meta
from mcpprobe.client.lists import each_page, find, list_all
from mcpprobe.client.tool_cache import CachedTools
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import WarningCollector
from mcpprobe.diagnose.paging import Pages
from mcpprobe.diagnose.results import check_result, output_mismatch, too_costly
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import PROMPTS, TOOLS, Handshake, ListKind
from mcpprobe.schema.arguments import Arguments, check_arguments
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.schema.validate import TooCostly, Validator
from mcpprobe.text import quoting
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, dig
from mcpprobe.wire.conversation import Exchange

_LISTING_FAULTS = (Cause.USAGE, Cause.RPC_ERROR, Cause.INVALID_RESULT, Cause.CURSOR_LOOP)


@dataclass
class CallPlan:
    """A call whose arguments are typed and checked. It can be sent any number of times."""

    name: str
    tool: JsonObject
    arguments: JsonObject
    warnings: list[Problem]
    meta: JsonObject = field(default_factory=dict)
    """Members of the request's `_meta`. They replace the protocol's own of the same name."""


@dataclass
class Call:
    """A call of a tool that got a result."""

    tool: JsonObject
    arguments: JsonObject
    result: JsonObject
    seconds: float
    stderr: list[bytes]
    warnings: list[Problem]
    ended: float
    """When the reply came, by the wall clock."""


class Client:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.settings, self.observer = connection.settings, connection.observer
        self.makes_many_calls = False
        """Whether to reuse a list with `ttlMs: 0` for a moment, and not list before each call."""
        self._tools: CachedTools | None = None
        self._definitions: CachedTools | None = None
        self._last_sought: str | None = None
        self._validators: dict[str, tuple[JsonObject, Validator]] = {}

    @property
    def handshake(self) -> Handshake:
        """The latest handshake, since a server that is reloaded makes a new one."""
        return self.connection.handshake

    async def list_all(self, kind: ListKind, *, is_optional: bool = False) -> JsonObject:
        """Return the first page as sent, with the items of all pages and no cursor."""
        return await list_all(self.settings, self.connection, kind, is_optional=is_optional)

    async def tools(self, *, including: str | None = None) -> JsonObject:
        """List the tools, from the cache unless it is stale or lacks the tool that is wanted."""
        if cached := self._tools:
            await self.connection.refresh()
            if self._is_fresh(cached) and (including is None or including in cached.by_name):
                return cached.listing
        earlier, cached = self._tools, CachedTools(self.connection)
        cached.store(await (self._list_again(earlier) if earlier else self.list_all(TOOLS)))
        self._tools = cached
        return cached.listing

    async def _list_again(self, earlier: CachedTools) -> JsonObject:
        """List the tools, and repeat the warnings about them only if they have changed."""
        from mcpprobe.connect.shared import ConnectionView

        collector = WarningCollector(self.observer)
        view = ConnectionView(self.connection, self.settings, collector)
        listing = await list_all(self.settings, view, TOOLS, is_optional=False)
        if listing["tools"] != earlier.listing["tools"]:
            for warning in collector.warnings:
                self.observer.warn(warning)
        return listing

    async def definition(self, name: Json) -> JsonObject:
        """Look a tool up with no warning or failure. Return {} if the server does not list it."""
        await self.connection.refresh()
        cached, name = self._definitions, as_text(name)
        # List again for an unknown name, but only once in a row, and only if listing works.
        is_missing = cached and cached.listing and name not in cached.by_name
        may_be_new = is_missing and name != self._last_sought
        if not cached or may_be_new or not self._is_fresh(cached):
            cached = await self._list_definitions()
        self._last_sought = name
        return as_object(cached.by_name.get(name))

    async def check_against_latest(self, tool: JsonObject, result: JsonObject) -> Problem | None:
        """Check a result as `check_output` does, but refresh a stale schema before failing it."""
        if (cached := self._definitions) and not cached.is_fresh(makes_many_calls=False):
            with suppress(TooCostly):
                if not self._output_mismatch(tool, result):
                    return None
                tool = (await self._list_definitions()).by_name.get(tool.get("name", ""), tool)
        return self.check_output(tool, result)

    async def _list_definitions(self) -> CachedTools:
        cached, pages = CachedTools(self.connection), Pages(TOOLS, self.handshake)
        with suppress(Failure):
            if self.handshake.declares(TOOLS.capability):
                async for page in each_page(self.connection, TOOLS, pages):
                    pages.add(page)
        cached.store(pages.listing)
        self._definitions = cached
        return cached

    def _is_fresh(self, cached: CachedTools) -> bool:
        return cached.is_fresh(makes_many_calls=self.makes_many_calls)

    async def request(self, method: str, params: JsonObject | None = None) -> Exchange:
        """Send any request, and answer the questions that it brings. The result is unchecked."""
        return await ask(self.connection, method, params)

    async def call(
        self, name: str, given: Arguments, *, validate: bool = True, meta: JsonObject | None = None
    ) -> Call:
        return await self.send(await self.plan(name, given, validate=validate, meta=meta))

    async def plan(
        self, name: str, given: Arguments, *, validate: bool = True, meta: JsonObject | None = None
    ) -> CallPlan:
        """Type and check a call's arguments, without calling. Every call starts here."""
        tool = await self._look_up(TOOLS, name, must_exist=validate)
        arguments, warnings = given.typed(tool.get("inputSchema")), []
        if validate:
            hint = f"mcpprobe tools {quoting.quote(name)} shows its parameters. "
            hint += "--no-validate sends the call anyway."
            try:
                check_arguments(arguments, tool.get("inputSchema"), name, hint)
            except TooCostly as error:
                warnings.append(too_costly("The arguments", error, "tools/call"))
                self.observer.warn(warnings[-1])
        return CallPlan(name, tool, arguments, warnings, meta or {})

    async def send(
        self, plan: CallPlan, *, wants_progress: bool = True, checks_result: bool = True
    ) -> Call:
        params: JsonObject = {"name": plan.name, "arguments": plan.arguments}
        meta = plan.meta
        if wants_progress or self.settings.always_asks_for_progress:
            meta = {"progressToken": os.urandom(6).hex(), **meta}
        exchange = await self._call(plan.tool, _including_meta(params, meta))
        result, seconds = exchange.result, exchange.ended - exchange.began
        warning = self._check_result("tools/call", result) if checks_result else None
        warnings = [*plan.warnings, *filter(None, [warning])]
        return Call(
            plan.tool, plan.arguments, result, seconds, exchange.stderr, warnings, exchange.ended
        )

    def check_output(self, tool: JsonObject, result: JsonObject) -> Problem | None:
        """Hold a result to its tool's output schema.

        `send` does not do this, so that the result can be shown before time is spent on it.
        """
        try:
            mismatch = self._output_mismatch(tool, result)
        except TooCostly as error:
            self.observer.warn(too_costly("The result", error, "tools/call"))
            return None
        if mismatch:
            self.observer.warn(mismatch)
        return mismatch

    def _output_mismatch(self, tool: JsonObject, result: JsonObject) -> Problem | None:
        name, schema = as_text(tool.get("name")), tool.get("outputSchema")
        if not isinstance(schema, dict) or result.get("resultType") == "task":
            return None
        if name not in self._validators or self._validators[name][0] is not schema:
            self._validators[name] = schema, Validator(schema)
        return output_mismatch(self._validators[name][1], result)

    async def prompt(
        self, name: str, given: Arguments, *, validate: bool = True, meta: JsonObject | None = None
    ) -> JsonObject:
        schema = prompt_schema(await self._look_up(PROMPTS, name, must_exist=validate))
        arguments = given.typed(schema)
        if validate:
            hint = "mcpprobe prompts shows its arguments. --no-validate sends the request anyway."
            check_arguments(arguments, schema, name, hint)
        return await self._get("prompts/get", {"name": name, "arguments": arguments}, meta)

    async def read(self, uri: str, *, meta: JsonObject | None = None) -> JsonObject:
        return await self._get("resources/read", {"uri": uri}, meta)

    async def _call(self, tool: JsonObject, params: JsonObject) -> Exchange:
        offers_tasks = dig(self.handshake.capabilities, "tasks", "requests", "tools", "call")
        needs_task = dig(tool, "execution", "taskSupport") == "required"
        if needs_task and offers_tasks is not None and not self.handshake.modern:
            params["task"] = {}
        # Under 2026-07-28 the server decides whether it makes a task.
        sent = with_meta(self.connection, "tools/call", params, takes_tasks=True)
        exchange = await self.request("tools/call", sent)
        result = exchange.result
        is_task = result.get("resultType") == "task"
        if isinstance(task := result if is_task else "task" in params and result.get("task"), dict):
            from mcpprobe.client.tasks import follow

            exchange.outcome = await follow(self.connection, task)
            exchange.ended = time.time()
        return exchange

    async def _look_up(self, kind: ListKind, name: str, *, must_exist: bool) -> JsonObject:
        try:
            listing = self.tools(including=name) if kind is TOOLS else self.list_all(kind)
            return find(await listing, kind, name)
        except Failure as failure:
            if must_exist or failure.problem.cause not in _LISTING_FAULTS:
                raise
            return {}

    async def _get(self, method: str, params: JsonObject, meta: JsonObject | None) -> JsonObject:
        result = (await self.request(method, _including_meta(params, meta))).result
        self._check_result(method, result)
        return result

    def _check_result(self, method: str, result: JsonObject) -> Problem | None:
        if warning := check_result(method, result, self.handshake.revision):
            self.observer.warn(warning)
        return warning


def _including_meta(params: JsonObject, meta: JsonObject | None) -> JsonObject:
    return {**params, "_meta": meta} if meta else params


def is_tool_error(method: str, result: JsonObject) -> bool:
    return method == "tools/call" and bool(result.get("isError"))
