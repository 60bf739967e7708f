"""The faults of faulty.py in other spellings, and odd servers that are not at fault."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from faulty import ECHO, Healthy, ModernOnly, Refusal, die, main, tool


class Late(Healthy, name="late"):
    """Shakes hands properly, then sends the tool list as `broken` has it, a byte at a time."""

    def send(self, message):
        message = {**message, "jsonrpc": "2.0"}
        if "tools" not in message.get("result", {}):
            return self.write(self.frame(message))
        for byte in self.broken(message):
            self.write(bytes([byte]))
        return None

    def broken(self, message):
        return self.frame(message)


def late(name, broken):
    type(name, (Late,), {"broken": staticmethod(broken)}, name=name)


def line(message):
    return json.dumps(message).encode() + b"\n"


late("late-banner", lambda m: b'{"level": "info"}\r\n[1, 2]\n\n' + line(m))
late("logs-its-reply", lambda m: b"sending " + line(m) + line(m))
late("late-glued", lambda m: b"\x1b[32m{50%}\r" + line(m) + line({"jsonrpc": "2.0", "method": "x"}))
late("glued-odd-key", lambda m: b"ready" + line({"_trace": {"id": 7}, **m}))
late("late-bom", lambda m: b"\xef\xbb\xbf" + line(m))
late("utf-16", lambda m: line(m).decode().encode("utf-16"))
late("late-pretty", lambda m: json.dumps(m, indent="\t").replace("\n", "\r\n").encode() + b"\r\n")
late("raw-newline", lambda m: line(m).replace(b"The echo", b"The\necho"))
late("late-lsp", lambda m: b"content-length:9\nContent-Type: x\n\n" + line(m)[:-1])
late("late-no-newline", lambda m: line(m)[:-1] + b"\\n")
late("run-together", lambda m: line({"jsonrpc": "2.0", "method": "x"})[:-1] + line(m))
late("latin-1", lambda m: line(m).replace(b"The echo", b"\xfcber"))
late("infinity", lambda m: line({**m, "result": {"tools": [], "x": float("-inf")}}))
late("python-repr", lambda m: repr(m).encode() + b"\n")
late("cut-short", lambda m: line(m)[:-2] + b"\n")
late("deep", lambda m: line(m)[:-2] + b', "x":' + b"[" * 201 + b"]" * 201 + b"}\n")
late("abyss", lambda m: line(m)[:-2] + b', "x":' + b"[" * 5000 + b"]" * 5000 + b"}\n")
late("same-id", lambda m: line({**m, "id": 1}))
late("no-id", lambda m: line({key: m[key] for key in ("jsonrpc", "result")}))
late("late-string-id", lambda m: line({**m, "id": str(m["id"])}))
late("no-jsonrpc", lambda m: line({key: m[key] for key in ("id", "result")}))
late("both", lambda m: line({**m, "error": None}))
late("string-error", lambda m: line({"jsonrpc": "2.0", "id": m["id"], "error": "no"}))
late("tools-object", lambda m: line({**m, "result": {"tools": {}}}))
late("null-cursor", lambda m: line({**m, "result": {"tools": [], "nextCursor": None}}))
late("empty-cursor", lambda m: line({**m, "result": {"tools": [], "nextCursor": ""}}))
late("unnamed-tool", lambda m: line({**m, "result": {"tools": [ECHO, {}, None]}}))
late("pretty-nan", lambda m: json.dumps({"error": float("nan"), **m}, indent=1).encode() + b"\n")
late("late-hang", lambda m: b"")


class CrashBehindChild(Healthy, name="crash-behind-child"):
    def list_tools(self, cursor):
        subprocess.Popen(["sleep", "120"])
        die(9, "panic: out of cheese")


class ClosesStdout(Healthy, name="closes-stdout"):
    def list_tools(self, cursor):
        os.close(1)
        time.sleep(120)


class NeedsSetting(Healthy, name="needs-setting"):
    def start(self):
        die(1, "1 validation error for Settings\nweather_api_key\n  Field required")


class AnnouncesPort(Healthy, name="announces-port"):
    def start(self):
        print("Server LISTENING on port 3001", flush=True)
        sys.stdin.read()


class LateUnflushed(Healthy, name="late-unflushed"):
    def write(self, data):
        sys.stdout.buffer.write(data)
        if b"serverInfo" in data:
            sys.stdout.buffer.flush()


class AnswersCancellation(Healthy, name="answers-cancellation"):
    """Hangs on a call until it is cancelled, as version 1 of the Python SDK does."""

    def send(self, message):
        if "content" not in message.get("result", {}):
            super().send(message)

    def on_notification(self, message):
        if message["method"] == "notifications/cancelled":
            error = {"code": 0, "message": "Request cancelled"}
            self.send({"id": message["params"]["requestId"], "error": error})


class AnswersWithZero(Healthy, name="answers-with-zero"):
    def on_notification(self, message):
        self.send({"id": 0, "result": {}})
        time.sleep(0.8)


class CannotReadCall(Healthy, name="cannot-read-call"):
    def reply(self, request):
        unread = {"id": None, "error": {"code": -32600, "message": "Too big"}}
        return unread if request["method"] == "tools/call" else super().reply(request)


class JustTooSlow(Healthy, name="just-too-slow"):
    def call(self, name, arguments):
        time.sleep(2.7)
        return super().call(name, arguments)


class DiesOfTheUnknown(Healthy, name="dies-of-the-unknown"):
    def answer(self, method, params):
        if method.startswith(("mcpprobe", "server")):
            die(1, "ValidationError")
        return super().answer(method, params)


class IgnoresTheUnknown(Healthy, name="ignores-the-unknown"):
    def reply(self, request):
        return None if request["method"].startswith("mcpprobe") else super().reply(request)

    def send(self, message):
        return message and super().send(message)


class SlowToRefuse(Healthy, name="slow-to-refuse"):
    """Answers out of order, as JSON-RPC allows."""

    def send(self, message):
        threading.Timer(1 if "error" in message else 0, super().send, [message]).start()


class EmptyModernCursor(ModernOnly, name="empty-modern-cursor"):
    def list_tools(self, cursor):
        return super().list_tools(cursor) | {"nextCursor": ""} if cursor != "" else {"tools": []}


class DiesOfListening(ModernOnly, name="dies-of-listening"):
    def answer(self, method, params):
        return die(1, "no") if method == "subscriptions/listen" else super().answer(method, params)


class Lingers(Healthy, name="lingers"):
    """Stays alive after its stdin ends, if it has listed anything."""

    def list_tools(self, cursor):
        self.stop = lambda: time.sleep(120)
        return super().list_tools(cursor)


class EmptyUndeclared(Healthy, name="empty-undeclared"):
    capabilities, tools = {}, []


class AsksAnyway(Healthy, name="asks-anyway"):
    def call(self, name, arguments):
        form = {"type": "object", "properties": {"sure": {"type": "boolean"}}}
        question = {"message": "Are you sure?", "requestedSchema": form}
        self.send({"id": "q", "method": "elicitation/create", "params": question})
        line = sys.stdin.buffer.readline()
        self.log(line)
        return super().call(name, json.loads(line))


class Logs(Healthy, name="logs"):
    """Logs at two levels whatever is asked for, and exits a little later."""

    def answer(self, method, params):
        if method != "logging/setLevel":
            return super().answer(method, params)
        for level, data in ("info", "quiet"), ("error", os.environ.get("API_KEY", "loud")):
            self.send({"method": "notifications/message", "params": {"level": level, "data": data}})
        threading.Timer(1, os._exit, [1]).start()
        return {}


class AsksLater(Healthy, name="asks-later"):
    """Asks for its `form`, `seconds` into a call. It ignores cancellation."""

    def receive(self, line):
        message = json.loads(line)
        if message.get("method") == "tools/call":
            given = message["params"]["arguments"]
            params = {"message": "?", "requestedSchema": given["form"]}
            question = {"id": f"q{message['id']}", "method": "elicitation/create", "params": params}
            threading.Timer(given["seconds"], self.send, [question]).start()
        elif "method" not in message:
            said = {"type": "text", "text": json.dumps(message.get("result"))}
            self.send({"id": int(message["id"][1:]), "result": {"content": [said]}})
        else:
            super().receive(line)


class AsksForTheLast(Healthy, name="asks-for-the-last"):
    """Sits on its first call, and asks about it only when the next one comes."""

    about = {}

    def receive(self, line):
        message = json.loads(line)
        if message.get("method") == "tools/call":
            self.calls, self.latest = self.calls + 1, message["id"]
            form = {"type": "object", "properties": {"really": {"type": "boolean"}}}
            params = {"message": "Drop the table?", "requestedSchema": form}
            if "task" in message["params"]:
                self.about = {"io.modelcontextprotocol/related-task": {"taskId": "t"}}
                self.send({"id": self.latest, "result": {"task": {"taskId": "t"}}})
            elif self.calls > 1:
                params["_meta"] = self.about
                self.send({"id": "q", "method": "elicitation/create", "params": params})
        elif "method" not in message:
            self.send({"id": self.latest, "result": {"content": []}})
        else:
            super().receive(line)


class OnlyPrompts(Healthy, name="only-prompts"):
    """Meets any other list with `death` or `silence`."""

    capabilities = {"prompts": {}}

    def receive(self, line):
        method = json.loads(line).get("method", "")
        if method == "prompts/list" or not method.endswith("/list"):
            super().receive(line)
        elif sys.argv[2] == "death":
            die(1, "KeyError")

    def answer(self, method, params):
        is_list = method == "prompts/list"
        return {"prompts": [{"name": "p"}]} if is_list else super().answer(method, params)


class Announces(Healthy, name="announces"):
    """Has one tool more after each call, and says so."""

    def call(self, name, arguments):
        self.tools = [*self.tools, tool(f"new{len(self.tools)}")]
        self.send({"method": "notifications/tools/list_changed"})
        return super().call(name, arguments)


class AnnouncesMuch(Healthy, name="announces-much"):
    def answer(self, method, params):
        if method != "logging/setLevel":
            return super().answer(method, params)
        log = {"level": "error", "data": "x" * 2**16}
        for _ in range(8):
            self.send({"method": "notifications/message", "params": log})
        return {}


class Subscribable(Healthy, name="subscribable"):
    """Each call updates two resources."""

    def answer(self, method, params):
        for uri in ("x://10", "x://1/part") if method == "tools/call" else ():
            self.send({"method": "notifications/resources/updated", "params": {"uri": uri}})
        return {} if method.endswith("subscribe") else super().answer(method, params)


class TakesNoSubscription(ModernOnly, name="takes-no-subscription"):
    def receive(self, line):
        if (message := json.loads(line))["method"] != "subscriptions/listen":
            return super().receive(line)
        meta = {"io.modelcontextprotocol/subscriptionId": message["id"]}
        taken = {"_meta": meta, "notifications": {}}
        self.send({"method": "notifications/subscriptions/acknowledged", "params": taken})
        cancelled = {"requestId": message["id"]}
        return self.send({"method": "notifications/cancelled", "params": cancelled})


class OldVersionsOnly(Healthy, name="old-versions-only"):
    def initialize(self, params):
        raise Refusal(-32603, "unsupported PROTOCOL VERSION; we speak 2025-03-26")


class OffersOlder(Healthy, name="offers-older"):
    def initialize(self, params):
        return {**super().initialize(params), "protocolVersion": "2024-11-05"}


class RefusesToList(Healthy, name="refuses-to-list"):
    capabilities = {}

    def list_tools(self, cursor):
        raise Refusal(-32001, "The database is down", {"retry": 5})


class RefusesToStart(Healthy, name="refuses-to-start"):
    def initialize(self, params):
        raise Refusal(-32602, "clientInfo.title is required")


class NoInitialize(Healthy, name="no-initialize"):
    """Modern only, and does not say so."""

    def answer(self, method, params):
        if method == "initialize":
            raise Refusal(-32601, "Method not found")
        if method == "server/discover":
            return {"supportedVersions": ["2026-07-28"], "capabilities": self.capabilities}
        return super().answer(method, params)


class OtherCapability(Healthy, name="other-capability"):
    capabilities = {"prompts": {}}


class CursorCycle(Healthy, name="cursor-cycle"):
    def list_tools(self, cursor):
        return {"tools": [], "nextCursor": "b" if cursor == "a" else "a"}


class FreshCursors(Healthy, name="fresh-cursors"):
    def list_tools(self, cursor):
        return {"tools": [], "nextCursor": str(int(cursor or 0) + 1)}


class NoStructuredContent(Healthy, name="no-structured-content"):
    tools = [{**ECHO, "outputSchema": {"type": "object"}}]


class Large(Healthy, name="large"):
    """`large N` lists N tools; `echo count=N` returns N bytes."""

    def list_tools(self, cursor):
        number = int(sys.argv[2]) if sys.argv[2:] else 0
        described = {"type": "string", "description": "What to look for, in a few words."}
        return {"tools": [ECHO, *(tool(f"t{n}", query=described, page={}) for n in range(number))]}

    def call(self, name, arguments):
        return {"content": [{"type": "text", "text": "x" * arguments["count"]}]}


class Floods(Healthy, name="floods"):
    def list_tools(self, cursor):
        note = {"method": "notifications/message", "params": {"level": "info", "data": "x"}}
        while True:
            self.write(self.frame({"jsonrpc": "2.0", **note}) * 100)


class StopsReading(Healthy, name="stops-reading"):
    def send(self, message):
        super().send(message)
        if "tools" in message.get("result", {}):
            time.sleep(120)


class Chatty(Healthy, name="chatty"):
    """Slow and talkative, but within the rules."""

    def send(self, message):
        log = {"level": "info", "data": {"id": message["id"], "result": "soon"}}
        for other in (
            {"id": message["id"], "method": "ping"},
            {"id": "r", "method": "roots/list"},
            {"method": "notifications/message", "params": log},
        ):
            super().send(other)
        data = self.frame({"jsonrpc": "2.0", **message})
        for piece in (data[:20], data[20:-2], data[-2:-1], data[-1:]):
            time.sleep(0.35)
            self.write(piece)


class Leaks(Healthy, name="leaks"):
    def list_tools(self, cursor):
        said = f"{os.environ['API_KEY']} {os.environ['DATABASE_URL']} {sys.argv[-1]}"
        self.write(b"x" * 190 + said.encode() + b"\n")
        self.send({"method": "notifications/message", "params": {"level": "info", "data": said}})
        die(1, f"\x1b]0;title\x07[/tmp] bad credentials: {said} {os.environ['MODE']}")


class Stubborn(AnswersCancellation, name="stubborn"):
    """Ignores EOF and SIGTERM, as do its children. Writes all their ids to the file `pids`."""

    def start(self):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        detached = (False, sys.platform == "linux")
        pids = [subprocess.Popen(["sleep", "120"], start_new_session=new).pid for new in detached]
        Path("pids").write_text(json.dumps([os.getppid(), os.getpid(), *pids]))

    def stop(self):
        time.sleep(1)
        Path("saved").touch()
        threading.Event().wait()


class WantsHeader(Healthy, name="wants-header"):
    def run(self):
        while header := sys.stdin.buffer.readline():
            name, _, size = header.partition(b": ")
            if name == b"Content-Length":
                self.receive(sys.stdin.buffer.read(int(size) + 2))

    def frame(self, message):
        return b"Content-Length: %d\r\n\r\n%s" % (len(line(message)), line(message))


class Echoes(Healthy, name="echoes"):
    def receive(self, data):
        self.write(line(json.loads(data)))


class CrashAfterReply(Healthy, name="crash-after-reply"):
    def send(self, message):
        super().send(message)
        return 1 / ("content" not in message["result"])


class RaisesAtEof(Healthy, name="raises-at-eof"):
    def stop(self):
        json.loads(sys.stdin.readline())


class FailsAtEof(Healthy, name="fails-at-eof"):
    def stop(self):
        die(1, "ERROR: goodbye")


class Troubled(Healthy, name="troubled"):
    """Logs each call's text, and then does what the text says."""

    def receive(self, data):
        if data.isascii() and b'"ignore' not in data:
            super().receive(data)

    def call(self, name, arguments):
        print("doing", text := arguments["text"], file=sys.stderr, flush=True)
        if text == "child":
            subprocess.run(["wc"], stdout=subprocess.DEVNULL)
        elif text == "block":
            time.sleep(2.5)
        elif text == "refuse":
            raise Refusal(-32603, "Internal error")
        elif text == "die":
            os._exit(3)
        return super().call(name, arguments)


class SlowGreeter(Healthy, name="slow-greeter"):
    """Is done just as its stdin is closed, which it does not read meanwhile."""

    def initialize(self, params):
        hangup = select.poll()
        hangup.register(0, select.POLLHUP)
        hangup.poll()
        return super().initialize(params)


if __name__ == "__main__":
    main()
