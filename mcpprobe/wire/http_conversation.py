"""A Conversation over HTTP: adds statuses, redirects, bodies and event streams."""

from urllib.parse import urljoin

from mcpprobe.model.spec import SESSION_HEADER
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import (
    Conversation,
    Delivered,
    Exchange,
    FlawWarning,
    Message,
    Side,
    id_key,
)
from mcpprobe.wire.flaws import Flaw
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.http_parts import HttpCall, HttpResponse, is_same_origin
from mcpprobe.wire.messages import NO_MESSAGE, error_in, read_message

_MOST_REDIRECTS = 10


class HttpConversation(Conversation):
    def __init__(self) -> None:
        super().__init__()
        self._followed: flaws.Redirected | None = None
        self.is_sse = False
        """Whether the connection opened with a GET, as the SSE transport of 2024-11-05 does."""
        self.final_url = ""
        self.has_session = False
        self.is_listening: bool | None = None
        """Whether the latest GET opened a stream. None until one is answered."""
        self.refusal: HttpResponse | None = None
        """The latest response that refused a stored token. Refreshing the token may still help."""
        self._is_signed_in = self._has_endpoint = False
        self._calls: dict[int, HttpCall] = {}
        self._responses: dict[int, HttpResponse] = {}
        self._latest_response: HttpResponse | None = None
        self._stream_events = self._redirects = 0

    def silence(self, seconds: float) -> Flaw:
        return flaws.SilentEndpoint(seconds, self._latest_response, self._stream_events)

    def fail_call(self, call: HttpCall, flaw: Flaw) -> None:
        """Fail whatever depended on this call. Clients survive a failed GET, DELETE or cancel."""
        if call.rpc_id is not None:
            if exchange := self.waiting[Side.CLIENT].get(id_key(call.rpc_id)):
                self.fail(exchange, flaw)
            if self.is_sse:  # a client's writer does not outlive a failed POST
                self.end(flaw)
        elif call.rpc_method == "notifications/initialized" or self._is_sse_stream(call):
            self.end(flaw, call.rpc_method or "connect")
        else:
            self._confirm_delivery(call)

    def _take_frame(self, frame: Frame) -> None:
        detail, number = frame.detail, frame.detail.get("call", 0)
        if frame.kind is FrameKind.HTTP_REQUEST:
            self._calls[number] = HttpCall(detail["method"], detail["url"], detail["headers"])
            self._calls[number].relays_sign_in = bool(detail.get("relaysSignIn"))
            self._is_signed_in = detail.get("signedIn", False)
            if not self.final_url:
                self.final_url, self.is_sse = detail["url"], detail["method"] == "GET"
        if not (call := self._calls.get(number)):
            return
        response = self._responses.get(number)
        if response and frame.kind is FrameKind.HTTP_END:
            response.cut_after = detail.get("cutAfter")
        match frame.kind:
            case FrameKind.SENT:
                self._take_request_body(call, frame.data)
            case FrameKind.HTTP_RESPONSE:
                self._responses[number] = HttpResponse(call, detail["status"], detail["headers"])
                self._take_headers(self._responses[number])
            case FrameKind.RECEIVED if "sseEvent" in detail:
                call.is_resumable |= "sseId" in detail
                self._take_event(call, detail["sseEvent"], frame.data)
            case FrameKind.RECEIVED if response:
                response.body = frame.data
            case FrameKind.OVERFLOW:
                self.fail_call(call, flaw := flaws.LargeMessage(detail["limit"], frame.data))
                if call.method == "GET":
                    self._fail_all(flaw)
            case FrameKind.HTTP_ERROR:
                self.fail_call(call, flaws.Unreachable(call.url, detail["facts"]))
            case FrameKind.HTTP_END if response and not response.is_stream:
                self._take_response(response)
            case FrameKind.HTTP_END if self._is_sse_stream(call) and "byClient" not in detail:
                self.end(flaws.StreamEnded(True, self._has_endpoint, response))
            case FrameKind.HTTP_END if not (
                self.is_sse or call.is_resumable or "byClient" in detail
            ):
                if exchange := self._exchange_of(call):
                    self.fail(exchange, exchange.stray or flaws.StreamEnded(False, False, response))
        if frame.kind in (FrameKind.HTTP_END, FrameKind.HTTP_ERROR, FrameKind.OVERFLOW):
            del self._calls[number]
            self._responses.pop(number, None)

    def _is_sse_stream(self, call: HttpCall) -> bool:
        return self.is_sse and call.method == "GET"

    def _take_request_body(self, call: HttpCall, body: bytes) -> None:
        self._take_parsed(Side.CLIENT, parsed := read_message(body))
        if isinstance(message := parsed.message, dict) and "method" in message:
            call.rpc_method, call.rpc_id = str(message["method"]), message.get("id")
        if call.rpc_id is not None and not self.is_sse:
            self._latest_response = None

    def _take_headers(self, response: HttpResponse) -> None:
        if response.call.method == ("GET" if self.is_sse else "POST"):
            self._latest_response, self._stream_events = response, 0
        if not 300 <= response.status < 400:
            # A redirect that leads to a refusal is no reason to use its address.
            if self._followed and response.status < 300:
                self._events.append(FlawWarning(self._followed))
            self._redirects, self._followed = 0, None
            self.has_session |= SESSION_HEADER in response.headers
            if response.call.method == "GET":
                self.is_listening = response.is_stream
        accepts_initialize = response.call.rpc_method == "initialize" and response.status == 200
        if accepts_initialize and response.has_unusable_session:
            self.fail_call(response.call, flaws.NonMcpBody(response))
        if response.is_stream:
            self._confirm_delivery(response.call)

    def _take_response(self, response: HttpResponse) -> None:
        call = response.call
        if 300 <= response.status < 400 and "location" in response.headers:
            self._take_redirect(response)
        elif self._is_signed_in and response.is_challenge:
            self.refusal = response
        elif response.status >= 300:
            # Of the error statuses, only 400 and 404 carry a JSON-RPC reply in their body.
            replies = read_message(response.body).objects if response.status in (400, 404) else []
            for body in replies:
                method = call.rpc_method if id_key(body.get("id")) == id_key(call.rpc_id) else None
                self._events.append(Message(Side.SERVER, body, self._now, method))
            self.fail_call(call, flaws.Refused(response, self.is_sse))
            if response.status < 500:  # after a gateway's 5xx, the request may still be running
                self.unanswered_methods.pop((Side.CLIENT, id_key(call.rpc_id)), None)
        elif call.method == "GET" or (call.rpc_id is not None and not self.is_sse):
            self._take_body(response)
        else:
            self._take_parsed(Side.SERVER, read_message(response.body))
            self._confirm_delivery(call)

    def _take_body(self, response: HttpResponse) -> None:
        call = response.call
        if call.method == "GET" or response.media_type != "application/json" or not response.body:
            self.fail_call(call, flaws.NonMcpBody(response))
            return
        parsed = read_message(response.body)
        if (error := error_in(parsed.message)) and parsed.message.get("id") is None:
            self._events.append(Message(Side.SERVER, parsed.message, self._now))
            self.fail_call(call, flaws.RpcError(error))
            return
        self._take_parsed(Side.SERVER, parsed)
        # The body is all that will come, so a request that it did not answer fails now.
        if exchange := self._exchange_of(call):
            text = decode_for_display(response.body)
            looks_like_reply = "jsonrpc" in text or ('"id"' in text and '"result"' in text)
            flaw = (
                flaws.Unreadable(text)
                if parsed == NO_MESSAGE and looks_like_reply
                else exchange.stray
            )
            self.fail(exchange, flaw or flaws.NonMcpBody(response))

    def _take_event(self, call: HttpCall, name: str, data: bytes) -> None:
        self._stream_events += 1
        if name == "endpoint":
            self._has_endpoint = True
            flaw = flaws.EndpointEvent(decode_for_display(data), self.is_sse)
            if not self.is_sse:
                self.fail_call(call, flaw)
            elif not is_same_origin(call.url, flaw.url):
                self.end(flaw, "connect")
        elif name == "message" and data:
            self._take_parsed(Side.SERVER, parsed := read_message(data))
            if parsed == NO_MESSAGE and (exchange := self._exchange_of(call)):
                looks_like_reply = b"jsonrpc" in data or b'"result"' in data
                flaw_type = flaws.Unreadable if looks_like_reply else flaws.NonMcpEvent
                self.fail(exchange, flaw_type(decode_for_display(data)))

    def _take_redirect(self, response: HttpResponse) -> None:
        call, location = response.call, response.headers["location"]
        self._redirects += 1
        flaw = flaws.Redirected(
            response,
            is_foreign=not is_same_origin(call.url, location),
            drops_post=response.status not in (307, 308) and call.method == "POST",
            is_endless=self._redirects > _MOST_REDIRECTS,
        )
        if flaw.is_foreign or flaw.drops_post or flaw.is_endless:
            self.fail_call(call, flaw)
            return
        if call.url == self.final_url:
            self.final_url = urljoin(call.url, location)
        self._followed = flaw

    def _exchange_of(self, call: HttpCall) -> Exchange | None:
        waiting = self.waiting[Side.CLIENT]
        if self.is_sse and len(waiting) == 1:
            return next(iter(waiting.values()))
        return waiting.get(id_key(call.rpc_id))

    def _confirm_delivery(self, call: HttpCall) -> None:
        if call.rpc_method and call.rpc_id is None:
            self._events.append(Delivered(call.rpc_method))
