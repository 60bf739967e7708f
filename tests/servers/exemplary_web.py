"""Handlers for a `Web` that serve the exemplary server over HTTP, breaking at most one rule."""

import base64
import itertools
import json
import queue
import uuid

from tests.servers.exemplary import LEGACY, META, MODERN, Exemplary

TOKEN = "the-right-token"
STATUSES = {-32601: 404, -32602: 400, -32022: 400, -32700: 400, -32600: 400}


class ExemplaryWeb:
    def __init__(self, broken_rule=None):
        self.broken_rule = broken_rule
        self.is_modern_only = broken_rule in ("modern-only", "http/no-sessions")
        self.sessions, self.numbers = set(), itertools.count()

    def unless(self, rule, right, wrong):
        return wrong if self.broken_rule == rule else right

    def __call__(self, request):
        if "well-known" in request.route:
            return self.metadata(request)
        if "origin" in request.headers and self.broken_rule != "http/origin":
            return request.respond(403)
        if (given := request.headers.get("authorization")) != f"Bearer {TOKEN}":
            where = f"{request.server.origin}/.well-known/oauth-protected-resource/mcp"
            scope = self.unless("auth/scope", ', scope="read"', "")
            status = self.unless("auth/unauthorized", 401, 403 if given else 401)
            challenge = f'Bearer resource_metadata="{where}"{scope}'
            return request.respond(status, "any body", www_authenticate=challenge)
        version = request.headers.get("mcp-protocol-version")
        is_modern = self.is_modern_only or version == MODERN or META.encode() in request.body
        return (self.modern if is_modern else self.legacy)(request, version)

    def metadata(self, request):
        origin = request.server.origin
        if "authorization-server" in request.route:
            document = {"issuer": origin, "authorization_endpoint": f"{origin}/authorize"}
            document |= self.unless("auth/pkce", {"code_challenge_methods_supported": ["S256"]}, {})
            return request.respond(self.unless("auth/server-metadata", 200, 404), document)
        document = {
            "resource": origin + self.unless("auth/resource", "/mcp", "/mc"),
            "authorization_servers": self.unless("auth/metadata", [origin], []),
            "scopes_supported": self.unless("auth/no-offline-access", ["read"], ["offline_access"]),
        }
        return request.respond(self.unless("auth/discovery", 200, 404), document)

    def answers(self, request):
        return Exemplary("modern-only" if self.is_modern_only else None).receive(request.body)

    def legacy(self, request, version):
        session, headers = request.headers.get("mcp-session-id"), {}
        if request.rpc == "initialize":
            if self.sessions and self.broken_rule == "http/two-sessions":
                return request.respond(400, "Server already initialized")
            session = self.unless("http/session-unique", uuid.uuid4().hex, f"s{next(self.numbers)}")
            session = self.unless("http/session-chars", session, f"a {session}")
            self.sessions.add(session)
            headers = {"mcp_session_id": session}
        elif session is None:
            return request.respond(self.unless("http/session-missing", 400, 500))
        elif session not in self.sessions and self.broken_rule != "http/session-ended":
            return request.respond(404)
        if version not in (None, *LEGACY) and self.broken_rule != "http/version-header":
            return request.respond(400)
        if request.command == "DELETE":
            self.sessions.discard(session)
            return request.respond(200)
        if request.command == "GET":
            return request.respond(self.unless("http/get", 405, 404))
        if not (answers := self.answers(request)):
            return request.respond(self.unless("http/notification-status", 202, 200))
        if self.broken_rule == "http/content-type":
            return request.respond(200, answers[-1], "text/plain")
        request.start(200, **headers)
        if self.broken_rule != "http/priming":
            event_id = self.unless("http/event-ids", next(self.numbers), 1)
            request.wfile.write(f": a comment\n\nid: {event_id}\ndata:\n\n".encode())
        for answer in answers:
            request.event(answer)
        return request.stall() if self.broken_rule == "http/stream-ends" else None

    def modern(self, request, version):
        if request.command != "POST":
            return request.respond(self.unless("http/no-sessions", 405, 400))
        if request.rpc not in (None, "initialize") and "id" in request.message:
            params = request.message["params"]
            name = request.headers.get("mcp-name")
            if name and name.startswith("=?base64?") and self.broken_rule != "http/header-decoding":
                name = base64.b64decode(name[9:-2]).decode()
            sent = (version, request.headers.get("mcp-method"), name)
            meant = (params["_meta"][META + "protocolVersion"], request.rpc)
            meant += (params.get("name") or params.get("uri") or params.get("taskId"),)
            is_stray = any(each.lower().startswith("mcp-param-") for each in request.headers)
            is_refused = self.unless("http/header-validation", sent != meant, False)
            if self.unless("http/param-headers", is_refused, is_refused or is_stray):
                error = {"code": -32020, "message": "Header mismatch"}
                return request.respond(
                    400, {"jsonrpc": "2.0", "id": request.message["id"], "error": error}
                )
        if not (answers := self.answers(request)):
            return request.respond(202)
        if request.rpc == "subscriptions/listen":
            request.start(200, **self.unless("http/no-buffering", {"x_accel_buffering": "no"}, {}))
            request.event(answers[0])
            return request.stall()
        status = STATUSES.get(answers[-1].get("error", {}).get("code"), 200)
        return request.respond(
            400 if (self.broken_rule, status) == ("http/error-status", 404) else status, answers[-1]
        )


class ExemplarySse:
    def __init__(self, broken_rule=None):
        self.broken_rule, self.streams = broken_rule, []

    def __call__(self, request):
        if "origin" in request.headers:
            return request.respond(403)
        if request.command == "POST":
            if "stream" not in request.form:
                return request.respond(405)
            for answer in Exemplary().receive(request.body):
                self.streams[int(request.form["stream"])].put(json.dumps(answer))
            return request.respond(202)
        request.start(200)
        if self.broken_rule == "sse/endpoint":
            return None
        self.streams.append(events := queue.SimpleQueue())
        request.event(f"/messages?stream={len(self.streams) - 1}", "endpoint")
        while True:
            request.event(events.get())
