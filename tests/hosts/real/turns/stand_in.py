"""A stand-in for a model. It loads all the tools, makes given calls, and keeps what it got."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.hosts.real.turns.facts import ModelView, find_tool
from tests.hosts.real.turns.model_apis import APIS, ChatCompletions
from tests.hosts.real.turns.scenario import SERVER_NAME

_PREFIX = re.compile(rf"(mcp_+)?{SERVER_NAME}([-_]|$)")
_NAMES_A_SEARCH = 50


class StandIn:
    def __init__(self, calls):
        self.view = None  # Set once the last call has its result.
        self._steps = self._converse(calls)
        next(self._steps)

    def answer(self, api, request):
        """Return the tool to call next and its arguments. No tool ends the turn."""
        if self.view or not api.tools(request):
            return None, None
        return self._steps.send((api, request))

    def _converse(self, calls):
        api, request = yield
        searches = _searches(api.tools(request), request)
        for search in searches:
            api, request = yield search
        tools = [each for each in api.tools(request) if _PREFIX.match(each.namespace or each.name)]
        prompt, results = json.dumps(request), {}
        for title, call in calls.items():
            if tool := find_tool(tools, call.tool):
                api, request = yield tool, call.arguments
                results[title] = api.last_result(request)
        self.view = ModelView(tools, prompt, bool(searches), results)
        yield None, None


def _searches(tools, request):
    """The calls that load all of the server's tools, where the host defers them."""
    by_name = {tool.name: tool for tool in tools}
    if search := by_name.get("tool_search"):
        return [(search, {"query": SERVER_NAME, "limit": 1000})]
    if search := by_name.get("ToolSearch"):
        names = re.findall(rf"\\n(mcp__{SERVER_NAME}__[\w-]+)", json.dumps(request["messages"]))
        starts = range(0, len(names), _NAMES_A_SEARCH)
        groups = (",".join(names[start : start + _NAMES_A_SEARCH]) for start in starts)
        return [(search, {"query": f"select:{group}"}) for group in groups]
    return []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = next((each for each in APIS if self.path.split("?")[0].endswith(each.path)), None)
        if api is None:
            self.send_error(404)
            return
        self.server.requests += 1
        call = self.server.stand_in.answer(api, json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api.reply(f"call_{self.server.requests}", *call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if isinstance(api, ChatCompletions):
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


@contextmanager
def serving(stand_in):
    """Yield the URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.stand_in, server.requests = stand_in, 0
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
