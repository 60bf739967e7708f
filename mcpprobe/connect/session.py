"""The SDK's `ClientSession` on one of its transports.

All that we use of the SDK and that is not stable API is here: the `run` of its `Dispatcher`, and
how its transports turn a message into bytes. tests/connect/test_sdk.py fails when these move.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import anyio
import mcp_types as types
from mcp.client.session import ClientSession
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from pydantic import ValidationError

from mcpprobe.model.spec import MODERN, V2024_11, ErrorCode
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.flaws import InvalidRequest

if TYPE_CHECKING:
    from mcpprobe.connect.dispatcher import Dispatcher

_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError)


class _ForTheUser(Exception):
    """The session found the request valid, and it is one that only the user can answer."""


async def _hand_over(context: object, params: object = None) -> NoReturn:
    raise _ForTheUser


class _AsWritten:
    """A message that goes out in our own bytes. Pydantic would round its numbers."""

    def model_dump_json(self, **_: object) -> str:
        return str(vars(self)["line"].decode())

    def model_dump(self, **_: object) -> bytes:
        return bytes(vars(self)["line"])  # which `web.HttpClient` takes as the body


class _Request(_AsWritten, types.JSONRPCRequest): ...  # type: ignore[misc]


class _Notification(_AsWritten, types.JSONRPCNotification): ...  # type: ignore[misc]


class _Response(_AsWritten, types.JSONRPCResponse): ...  # type: ignore[misc]


class _Error(_AsWritten, types.JSONRPCError): ...  # type: ignore[misc]


def _sdk_type(message: JsonObject) -> Any:
    if "method" in message:
        return _Request if "id" in message else _Notification
    return _Error if "error" in message else _Response


class Session:
    """Is the session's dispatcher, so that a reply is paired once: by the Conversation."""

    def __init__(
        self, streams: tuple[Any, Any], dispatcher: "Dispatcher", *, is_http: bool
    ) -> None:
        (self._read, self._write), self._dispatcher, self._is_http = streams, dispatcher, is_http
        self._outbox: asyncio.Queue[SessionMessage] = asyncio.Queue()
        self._unsent = 0
        self.client = ClientSession(
            dispatcher=self,
            elicitation_callback=_hand_over,
            sampling_callback=_hand_over,
            list_roots_callback=_hand_over,
        )

    async def run(
        self,
        on_request: Any,
        on_notify: Any,
        on_notify_intercept: Any = None,
        *,
        task_status: Any = anyio.TASK_STATUS_IGNORED,
    ) -> None:
        self._on_request = on_request
        async with anyio.create_task_group() as group:
            group.start_soon(self._send_all)
            task_status.started()
            # The Conversation has had each message already, as a frame.
            if not self._is_http:
                self._read.close()  # `stdio_client` then reads on without parsing them again
                return
            async for item in self._read:
                if isinstance(getattr(item, "message", None), types.JSONRPCError):
                    self._dispatcher.transport_gave_up(item.message.id)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: Any = None
    ) -> JsonObject:
        headers = (opts or {}).get("headers", {})
        sent = None if params is None else dict(params)
        return (await self._dispatcher.request(method, sent, headers=headers)).result

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: Any = None) -> None:
        headers = (opts or {}).get("headers", {})
        await self._dispatcher.notify(method, dict(params or {}), headers=headers)

    def send(self, message: JsonObject, line: bytes, headers: Mapping[str, str]) -> None:
        written: Any = _AsWritten()
        if self._is_http:  # its transports look into the message
            written = _sdk_type(message).model_construct(**message)
        vars(written)["line"] = line
        wrapped = SessionMessage(written, ClientMessageMetadata(headers=dict(headers)))
        if not (self._is_http or self._unsent):
            with suppress(anyio.WouldBlock, *_GONE):  # mostly the writer is idle, and takes it now
                self._write.send_nowait(wrapped)
                return
        self._unsent += 1
        self._outbox.put_nowait(wrapped)

    async def drain(self) -> None:
        await self._outbox.join()

    async def _send_all(self) -> None:
        while message := await self._outbox.get():
            with suppress(*_GONE):
                await self._write.send(message)
            self._unsent -= 1
            self._outbox.task_done()

    async def serve(
        self, asked: Exchange, answer: Callable[[Exchange], Awaitable[JsonObject | None]]
    ) -> JsonObject:
        """The result or the error for a request of the server's."""
        try:
            context = SimpleNamespace(request_id=asked.id)
            return {"result": await self._on_request(context, asked.method, asked.params)}
        except _ForTheUser:
            if (answered := await answer(asked)) is not None:
                return {"result": answered}
            code, message = int(ErrorCode.METHOD_NOT_FOUND), f"{asked.method} is not offered"
        except MCPError as error:
            code, message = error.code, error.message
        except (ValueError, TypeError) as error:
            faults = error.errors() if isinstance(error, ValidationError) else []
            member = next((each["loc"][-1] for each in faults if each["loc"]), "params")
            request = {"id": asked.id, "method": asked.method, "params": asked.params}
            self._dispatcher.warn(InvalidRequest(request, f"{member} is missing or mistyped"))
            code, message = int(ErrorCode.INVALID_PARAMS), "Invalid request parameters"
        return {"error": {"code": code, "message": message}}

    def adopt(self, revision: str) -> None:
        """Tell the session by which revision to read the server's own requests."""
        if revision == MODERN:
            self.client.adopt(types.DiscoverResult.model_construct(supported_versions=[revision]))
        else:
            self.client.adopt(
                types.InitializeResult.model_construct(protocol_version=max(revision, V2024_11))
            )
