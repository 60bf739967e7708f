"""HTTP servers for tests, each on a thread and a free loopback port."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.servers.faulty import Healthy


class Request(BaseHTTPRequestHandler):
    """One request, with the ways to answer it."""

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        is_json = self.body.startswith((b"{", b"["))
        try:
            self.message = json.loads(self.body) if is_json else {}
        except ValueError:
            self.message = {}
        self.rpc = self.message.get("method") if isinstance(self.message, dict) else None
        self.route = urlsplit(self.path).path
        self.form = dict(parse_qsl(urlsplit(self.path).query or self.body.decode()))
        self.server.requests.append(self)
        self.server.handler(self)

    do_GET = do_POST = do_DELETE = do_CONNECT = serve

    def log_message(self, *_):
        pass

    def respond(self, status, body=b"", content_type="application/json", **headers):
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.start(status, content_type, content_length=len(body), **headers)
        self.wfile.write(body)

    def start(self, status, content_type="text/event-stream", **headers):
        self.send_response(status)
        for name, value in {"content_type": content_type, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def event(self, data, name="message"):
        data = data if isinstance(data, str) else json.dumps(data)
        self.wfile.write(f"event: {name}\r\ndata: {data}\r\n\r\n".encode())

    def stall(self):
        self.server.stopping.wait()

    def reply(self, server=None):
        return {"jsonrpc": "2.0", **(server or Healthy()).reply(self.message)}

    def as_mcp(self, server=None, **headers):
        """Answer as a healthy Streamable HTTP server does."""
        if self.command != "POST":
            self.respond(405)
        elif "id" in self.message and self.rpc:
            self.respond(200, self.reply(server), **headers)
        else:
            self.respond(202)


class Web(ThreadingHTTPServer):
    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), Request)
        self.handler, self.requests, self.stopping = handler, [], threading.Event()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()
