"""Finds the requests that a client should not have sent, given what came before them."""

from mcpprobe.diagnose import host_faults
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import META_VERSION, MODERN, SESSION_HEADER
from mcpprobe.text.jsontext import as_list, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.messages import read_message


class SequenceChecks:
    def __init__(self) -> None:
        self._discovered_at: float | None = None
        self._deletions: dict[int, str] = {}
        self._ended_sessions: dict[str, tuple[float, bool]] = {}
        """When each session ended, and whether the client ended it."""

    def note_frame(self, frame: Frame) -> None:
        detail, number = frame.detail, frame.detail.get("call", 0)
        if frame.kind is FrameKind.HTTP_REQUEST and detail["method"] == "DELETE":
            self._deletions[number] = detail["headers"].get(SESSION_HEADER, "")
        elif frame.kind is FrameKind.HTTP_RESPONSE:
            session = self._deletions.pop(number, "")
            if session and detail["status"] < 300:
                self._ended_sessions.setdefault(session, (frame.at, True))

    def check(self, request: Exchange) -> Problem | None:
        """Judge an ended request.

        One sent before the client could have known better is no fault.
        """
        if request.method == "server/discover":
            asked = dig(request.params, "_meta", META_VERSION)
            if asked == MODERN and asked in as_list(request.result.get("supportedVersions")):
                self._discovered_at = request.ended
        elif request.method == "initialize":
            self._ended_sessions.clear()
            discovered_at, self._discovered_at = self._discovered_at, None
            if discovered_at is not None and discovered_at <= request.began:
                return host_faults.second_handshake()
        elif isinstance(request.outcome, flaws.Refused):
            response = request.outcome.response
            session = response.call.headers.get(SESSION_HEADER)
            if session in self._ended_sessions and response.status in (400, 404):
                ended_at, by_host = self._ended_sessions[session]
                if ended_at < request.began:
                    return host_faults.ended_session(request.method, by_host=by_host)
            elif session and response.status == 404:
                # A 404 that replies to the request may only mean that its method is unknown.
                is_reply = dig(read_message(response.body).message, "id") == request.id
                if not is_reply or b"session" in response.body.lower():
                    self._ended_sessions[session] = request.ended, False
        elif request.result and self._ended_sessions:
            # Another worker may still know the session, which then has not ended.
            ended = self._ended_sessions.items()
            self._ended_sessions = {key: end for key, end in ended if end[0] >= request.began}
        return None
