"""Joins the SDK's `ClientSession` to a Wire.

The session performs the handshake, and validates the requests that a server sends. Its replies
come from the Wire's Conversation, so each is paired once and reaches the user as it was sent.

Two things here are not stable API: the SDK's `Dispatcher` protocol, and how its transports turn a
message into bytes. tests/connect/test_sdk.py fails when they move.
"""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NoReturn

import anyio
import mcp_types as types
from mcp.client.session import ClientSession
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from pydantic import ValidationError

from mcpprobe.connect.wire import Answer, Streams, Wire
from mcpprobe.model.spec import MODERN, V2024_11, ErrorCode
from mcpprobe.model.target import HttpTarget
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.flaws import InvalidRequest

_STREAM_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError)


class _NeedsTheUser(Exception):
    """The session found the request valid, and it is one that only the user can answer."""


async def _leave_to_the_user(context: object, params: object = None) -> NoReturn:
    raise _NeedsTheUser


class _VerbatimMessage:
    """A message that goes out in our own bytes. Pydantic would round its numbers."""

    def model_dump_json(self, **_: object) -> str:
        return str(vars(self)["line"].decode())

    def model_dump(self, **_: object) -> bytes:
        return bytes(vars(self)["line"])  # Our HttpClient takes bytes as the body.


class _VerbatimRequest(_VerbatimMessage, types.JSONRPCRequest): ...  # type: ignore[misc]


class _VerbatimNotification(_VerbatimMessage, types.JSONRPCNotification): ...  # type: ignore[misc]


class _VerbatimResponse(_VerbatimMessage, types.JSONRPCResponse): ...  # type: ignore[misc]


class _VerbatimError(_VerbatimMessage, types.JSONRPCError): ...  # type: ignore[misc]


def _sdk_type(message: JsonObject) -> Any:
    if "method" in message:
        return _VerbatimRequest if "id" in message else _VerbatimNotification
    return _VerbatimError if "error" in message else _VerbatimResponse


class Dispatcher:
    """Sends the session's requests through the Wire, and the Wire's lines through the SDK."""

    session: ClientSession
    handshake: Exchange
    """The `initialize` that the session sent, once it has a result."""

    def __init__(self, streams: Streams, wire: Wire, offer: JsonObject | None) -> None:
        (self._read, self._write), self._wire, self._offer = streams, wire, offer or {}
        self._is_http = isinstance(wire.target, HttpTarget)
        self._outbox: asyncio.Queue[SessionMessage] = asyncio.Queue()
        self._unsent = 0
        self.has_sent_initialized = False
        # The session gets every callback, so that an undeclared question can be diagnosed.
        self.session_options: dict[str, Any] = {
            "middleware": [self._make_offer],
            "elicitation_callback": _leave_to_the_user,
            "sampling_callback": _leave_to_the_user,
            "list_roots_callback": _leave_to_the_user,
        }

    async def _make_offer(self, message: Any, call_next: Any) -> Any:
        """Replace the SDK's params of `initialize` with ours.

        The SDK would ask for its newest revision, and declare a capability for each callback.
        """
        if message.method == "initialize":
            message = replace(message, params={**message.params, **self._offer})
        return await call_next(message)

    @contextmanager
    def ignoring_sdk_verdict(self) -> Iterator[None]:
        """Ignore the SDK's refusal of an `initialize` result. Our own checks judge that result."""
        try:
            yield
        except (ValueError, RuntimeError):
            if not hasattr(self, "handshake"):
                raise

    async def send_initialize(self, params: JsonObject, timeout: float | None) -> Exchange:
        """Send `initialize` alone, for a caller that decides whether `initialized` follows."""
        request = types.Request[JsonObject, str](method="initialize", params=params)
        with self.ignoring_sdk_verdict():
            await self.session.send_request(request, types.InitializeResult, timeout)
        return self.handshake

    async def run(
        self,
        on_request: Any,
        on_notify: Any,
        on_notify_intercept: Any = None,
        *,
        task_status: Any = anyio.TASK_STATUS_IGNORED,
    ) -> None:
        self._on_request = on_request
        self._wire.attach(self)
        async with anyio.create_task_group() as group:
            group.start_soon(self._send_all)
            task_status.started()
            # The Conversation has had each message already, as a frame.
            if not self._is_http:
                self._read.close()  # `stdio_client` then reads on, without parsing them again.
                return
            async for item in self._read:
                if isinstance(getattr(item, "message", None), types.JSONRPCError):
                    self._wire.abandon(item.message.id)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: Any = None
    ) -> JsonObject:
        opts, sent = opts or {}, None if params is None else dict(params)
        self.handshake = await self._wire.request(
            method, sent, headers=opts.get("headers", {}), timeout=opts.get("timeout")
        )
        return dict(self.handshake.result)  # The SDK edits the one that it gets.

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: Any = None) -> None:
        self.has_sent_initialized |= method == "notifications/initialized"
        headers = (opts or {}).get("headers", {})
        await self._wire.notify(method, dict(params or {}), headers=headers)

    def send(self, message: JsonObject, line: bytes, headers: Mapping[str, str]) -> None:
        written: Any = _VerbatimMessage()
        if self._is_http:  # The HTTP transports look into the message.
            written = _sdk_type(message).model_construct(**message)
        vars(written)["line"] = line
        wrapped = SessionMessage(written, ClientMessageMetadata(headers=dict(headers)))
        if not (self._is_http or self._unsent):
            # The writer is mostly idle, and then takes the message at once.
            with suppress(anyio.WouldBlock, *_STREAM_CLOSED):
                self._write.send_nowait(wrapped)
                return
        self._unsent += 1
        self._outbox.put_nowait(wrapped)

    async def drain(self) -> None:
        await self._outbox.join()

    async def _send_all(self) -> None:
        while message := await self._outbox.get():
            with suppress(*_STREAM_CLOSED):
                await self._write.send(message)
            self._unsent -= 1
            self._outbox.task_done()

    async def serve(self, asked: Exchange, answer: Answer) -> JsonObject:
        """The result or the error for a request of the server's."""
        try:
            context = SimpleNamespace(request_id=asked.id)
            return {"result": await self._on_request(context, asked.method, asked.params)}
        except _NeedsTheUser:
            if (answered := await answer(asked)) is not None:
                return {"result": answered}
            code, message = int(ErrorCode.METHOD_NOT_FOUND), f"{asked.method} is not offered"
        except MCPError as error:
            code, message = error.code, error.message
        except (ValueError, TypeError) as error:
            faults = error.errors() if isinstance(error, ValidationError) else []
            member = next((each["loc"][-1] for each in faults if each["loc"]), "params")
            request = {"id": asked.id, "method": asked.method, "params": asked.params}
            self._wire.warn(InvalidRequest(request, f"{member} is missing or mistyped"))
            code, message = int(ErrorCode.INVALID_PARAMS), "Invalid request parameters"
        return {"error": {"code": code, "message": message}}

    def adopt(self, revision: str) -> None:
        """Tell the session by which revision to read the server's own requests."""
        if revision == MODERN:
            self.session.adopt(types.DiscoverResult.model_construct(supported_versions=[revision]))
        else:
            version = max(revision, V2024_11)
            self.session.adopt(types.InitializeResult.model_construct(protocol_version=version))
