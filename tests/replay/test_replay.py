import json
import os
import shutil
import subprocess

import pytest

from mcpprobe.model.spec import (
    META_LOG_LEVEL,
    META_RELATED_TASK,
    META_SUBSCRIPTION,
    META_VERSION,
    MODERN,
)
from mcpprobe.replay.exchanges import read_exchanges
from mcpprobe.replay.index import ReplayIndex
from mcpprobe.replay.player import Player
from mcpprobe.replay.stdio_player import play_lines
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.format import to_json
from tests.support.published import npm_install
from tests.support.running import MCPPROBE, faulty, script

MODERN_META = {META_VERSION: MODERN}
REPLAY = ["--", MCPPROBE, "replay", "recording"]


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(id=1, meta=None, **arguments):
    return request("tools/call", id, name="t", arguments=arguments, _meta=meta or {})


def reply(id=1, **result):
    return {"jsonrpc": "2.0", "id": id, "result": result}


def notification(name, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


def sent(message):
    return FrameKind.SENT, json.dumps(message).encode()


def received(message):
    return FrameKind.RECEIVED, json.dumps(message).encode()


def pair(asked, **result):
    return [sent(asked), received(reply(asked["id"], **result))]


def masked(lines):
    return [(kind, data, {}, b"***" in data) for kind, data in lines]


def mask(number, run="abc123"):
    return f"***{run}-{number}***"


def index_of(*connections):
    frames = (
        Frame(str(number), kind, 0, *rest)
        for number, lines in enumerate(connections)
        for kind, *rest in lines
    )
    return ReplayIndex(read_exchanges(frames))


def player_for(*connections):
    """Return a function that takes a client's message and gives the messages sent in response."""
    player, output = Player(index_of(*connections), lambda _: None), []

    def respond(message):
        output.clear()
        player.receive(message, output.append)
        return list(output)

    return respond


def test_repeats_come_in_order_from_every_connection_and_then_the_last_again():
    respond = player_for(pair(call(a=1, b=2), n=1), pair(call(a=1, b=2), n=2))
    asked = call("x", {"trace": 1}, b=2.0, a=1)
    assert [respond(asked) for _ in range(3)] == [[reply("x", n=n)] for n in (1, 2, 2)]


def test_absent_and_empty_are_the_same():
    respond = player_for(pair(call(), n=1), pair(request("tools/list"), tools=[]))
    assert respond(request("tools/call", name="t")) == [reply(n=1)]
    assert respond({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}) == [reply(tools=[])]
    assert (
        respond(request("ping")) == respond(request("logging/setLevel", level="info")) == [reply()]
    )


@pytest.mark.parametrize("a", [True, "1", 2])
def test_a_miss_shows_the_nearest_request(a):
    [output] = player_for(pair(call(a=1, b="x")), pair(call(a=1, b="y")))(call(a=a, b="y"))
    assert output["error"]["data"]["nearest"]["params"]["arguments"] == {"a": 1, "b": "y"}
    assert '"b": "y"' in output["error"]["message"]


@pytest.mark.parametrize(
    ("recorded", "live", "fits"),
    [
        (mask(1), "two words", True),
        (mask(1), 7, True),
        (mask(1), None, False),
        ("***", 7, True),
        (f"a={mask(1)} b={mask(2)}.", "a=x b=z.", True),
        (f"a={mask(1)} b={mask(2)}.", "a=x c=y b=z.", False),
        (f"a={mask(1)} b={mask(2)}.", "a=x c=z.", False),
        (f"*** {mask(1)}", "bold x", False),
        ({mask(1): [1]}, {"key": [1]}, True),
        ({mask(1): [1]}, {"key": [2]}, False),
        (mask(1), mask(2), False),
        (mask(1), mask(2, run="def456"), True),
    ],
)
def test_a_mask_stands_for_any_text(recorded, live, fits):
    [output] = player_for(masked(pair(call(a=recorded))))(call(a=live))
    assert ("result" in output) is fits


def test_stars_are_data_in_a_frame_that_was_not_masked():
    respond = player_for(pair(call(a="***"), n=1), pair(call(a="***"), n=2))
    assert "error" in respond(call(a="x"))[0]
    assert respond(call(a="***")) + respond(call(a="***")) == [reply(n=1), reply(n=2)]


@pytest.mark.parametrize("keys", [(mask(1), mask(2)), ("***", "***"), ("***", "Bearer ***")])
def test_a_request_that_several_fit_is_refused_unless_they_agree(keys):
    def served(*results):
        lines = (masked(pair(call(key=key), n=n)) for key, n in zip(keys, results, strict=True))
        return player_for(*lines)(call(key="Bearer hunter2"))[0]

    assert "fits 2" in served(1, 2)["error"]["message"]
    assert "hunter2" not in str(served(1, 2))
    assert served(1, 1) == reply(n=1)


def test_a_numbered_mask_tells_repeats_and_finds_its_request_when_sent_back():
    pages = [(1, "a"), (2, "b"), (2, "c")]
    respond = player_for(*(masked(pair(call(key=mask(0), page=mask(p)), n=n)) for p, n in pages))
    assert respond(call(key="real", page=mask(2))) == [reply(n="b")]
    assert respond(call(key=mask(0), page=mask(2))) == [reply(n="c")]
    assert respond(call(key="real", page=mask(1))) == [reply(n="a")]


def test_masked_answers_match_as_requests_do():
    def asking(number):
        question = received(request("elicitation/create", "q", message="Key?"))
        answer = sent(reply("q", key=mask(number)))
        return masked([sent(call()), question, answer, received(reply(n=number))])

    def served(key, *numbers):
        respond = player_for(*map(asking, numbers))
        return respond(reply(respond(call())[0]["id"], key=key))[0]

    assert served("real", 1) == reply(n=1)
    assert served(mask(2), 1, 2) == reply(n=2)
    assert "fits 2" in served("real", 1, 2)["error"]["message"]


def test_among_parallel_calls_a_question_is_refused_and_a_log_left_out():
    def served(*messages):
        lines = [sent(call(1, n=1)), sent(call(2, n=2)), *messages]
        respond = player_for([*lines, received(reply(1)), received(reply(2))])
        return respond(call(n=1)) + respond(call(n=2))

    refusals = served(received(request("elicitation/create", "q")), sent(reply("q")))
    assert ["which one asked" in each["error"]["message"] for each in refusals] == [True, True]
    assert served(received(notification("message", level="info"))) == [reply(), reply()]


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_cancelled_call_may_own_a_question_until_it_replies(has_ended):
    cancelled = [sent(call(1, n=1)), sent(notification("cancelled", requestId=1))]
    asking = [sent(call(2, n=2)), received(request("elicitation/create", "q")), sent(reply("q"))]
    late = [received(reply(1))] * has_ended
    [output] = player_for([*cancelled, *late, *asking, received(reply(2))])(call(n=2))
    assert ("method" if has_ended else "error") in output


def test_a_whole_mask_stands_for_a_number_too():
    respond = player_for(masked(pair(call(pin=mask(1)))))
    assert respond(call(pin=48291736)) == [reply()]


def test_a_question_goes_with_the_http_stream_that_carried_it():
    def post(number):
        head = {"call": number, "headers": {"content-type": "text/event-stream"}}
        return [
            (FrameKind.HTTP_REQUEST, b"", head | {"method": "POST", "url": "http://localhost/"}),
            (*sent(call(number, n=number)), {"call": number}),
            (FrameKind.HTTP_RESPONSE, b"", head | {"status": 200}),
        ]

    def event(number, message):
        return *received(message), {"call": number, "sseEvent": "message"}

    question = event(1, request("elicitation/create", "q"))
    respond = player_for([*post(1), *post(2), question, event(2, reply(2)), event(1, reply(1))])
    assert respond(call(n=2)) == [reply()]
    assert respond(call(n=1))[0]["method"] == "elicitation/create"


def test_a_question_goes_with_the_task_that_it_names():
    question = request("elicitation/create", "q", _meta={META_RELATED_TASK: {"taskId": "t"}})
    result = request("tasks/result", 2, taskId="t")
    lines = [sent(call()), received(question), sent(reply("q")), received(reply()), *pair(result)]
    respond = player_for(lines)
    assert respond(call()) == [reply()]
    assert respond(result)[0]["method"] == "elicitation/create"


@pytest.mark.parametrize(("level", "count"), [(None, 1), ("error", 1), ("info", 2)])
def test_a_modern_client_gets_only_the_logs_that_it_asks_for(level, count):
    log = received(notification("message", level="info"))
    respond = player_for([sent(call()), log, received(reply())])
    assert len(respond(call(1, MODERN_META | {META_LOG_LEVEL: level}))) == count


def test_progress_goes_with_its_own_call_under_the_callers_token():
    respond = player_for(
        [
            sent(call(1, {"progressToken": "a"}, n=1)),
            sent(call(2, {"progressToken": "b"}, n=2)),
            received(notification("progress", progressToken="a", progress=1)),
            received(reply(2)),
            received(log := notification("message", level="info", data="hi")),
            received(reply(1)),
        ]
    )
    progress = notification("progress", progressToken=0, progress=1)
    assert respond(call(1, {"progressToken": 0}, n=1)) == [progress, log, reply()]
    assert respond(call(n=1)) == [log, reply()]
    assert respond(call(1, {"progressToken": 0}, n=2)) == [reply()]


def test_a_list_does_not_announce_its_own_change():
    respond = player_for(
        [
            sent(request("tools/list")),
            received(notification("tools/list_changed")),
            received(reply()),
        ]
    )
    assert respond(request("tools/list")) == [reply()]


def test_a_question_waits_and_its_answer_picks_the_reply():
    def asking(action):
        question = received(request("elicitation/create", "q", message="Sure?"))
        return [
            sent(call()),
            question,
            sent(reply("q", action=action)),
            received(reply(was=action)),
        ]

    respond = player_for(asking("accept"), asking("decline"))
    [question] = respond(call(7))
    assert respond(reply(question["id"], action="decline")) == [reply(7, was="decline")]
    [question] = respond(call(8))
    assert respond(reply(question["id"], action="cancel"))[0]["error"]["data"]["nearest"]


def test_a_cursor_of_one_connection_leads_to_the_page_of_another():
    first = request("tools/list")
    whole = pair(first, nextCursor="b") + pair(request("tools/list", 2, cursor="b"), page=2)
    respond = player_for(pair(first, nextCursor="a"), whole)
    assert respond(first) == [reply(nextCursor="a")]
    assert respond(request("tools/list", cursor="a")) == [reply(page=2)]


def test_a_task_waits_for_its_answer():
    poll = request("tasks/get", taskId="t")
    update = request("tasks/update", taskId="t", inputResponses={"q": {"action": "accept"}})
    respond = player_for(
        pair(poll, inputRequests={"q": {}}), pair(update), pair(poll, status="done")
    )
    assert [respond(poll) for _ in range(3)] == [[reply(inputRequests={"q": {}})]] * 3
    respond(update)
    assert [respond(poll) for _ in range(2)][-1] == [reply(status="done")]


def test_a_subscription_takes_the_callers_id():
    def changed(id):
        return notification("tools/list_changed", _meta={META_SUBSCRIPTION: id})

    respond = player_for([sent(request("subscriptions/listen", 3)), received(changed(3))])
    assert respond(request("subscriptions/listen", 9)) == [changed(9)]


def test_any_client_is_initialized_in_a_revision_that_it_knows():
    greeting = request("initialize", protocolVersion="2025-06-18", clientInfo={"name": "a"})
    respond = player_for(pair(greeting, protocolVersion="2025-06-18"))
    assert respond(request("server/discover", _meta=MODERN_META))[0]["error"]["code"] == -32601
    for asked, agreed in [("2025-11-25", "2025-06-18"), ("2024-11-05", "2024-11-05")]:
        assert respond(request("initialize", protocolVersion=asked)) == [
            reply(protocolVersion=agreed)
        ]


def test_a_modern_recording_serves_an_older_client():
    respond = player_for(
        pair(request("server/discover", _meta=MODERN_META), capabilities={"tools": {}}),
        pair(call(1, MODERN_META), resultType="complete", content=[]),
    )
    [output] = respond(request("initialize", protocolVersion="2025-11-25"))
    assert output["result"]["capabilities"] == {"tools": {}}
    assert respond(call()) == [reply(content=[])]


def test_lines_keep_their_digits_and_bad_ones_get_errors():
    line = rb'{"jsonrpc":"2.0","id":1,"result":{"n":[1.10,1e400],"s":"\ud800"}}'
    written, lines = [], [b"{\n", b"\r\n", b"[]\n", sent(call())[1] + b"\r\n"]
    play_lines(
        Player(index_of([sent(call()), (FrameKind.RECEIVED, line)]), lambda _: None),
        lines,
        written.append,
    )
    assert [json.loads(each)["error"]["code"] for each in written[:2]] == [-32700, -32600]
    assert written[2:] == [line + b"\n"]


GREETING = pair(
    request("initialize"),
    protocolVersion="2025-11-25",
    capabilities={"tools": {}},
    serverInfo={"name": "s", "version": "1"},
)


def save(mcpprobe, lines):
    frames = (to_json(Frame("c", kind, 0, *rest), 0) for kind, *rest in lines)
    (mcpprobe.folder / "recording").write_text("".join(json.dumps(each) + "\n" for each in frames))


@pytest.fixture
def listening(mcpprobe):
    started = []

    def start():
        started.append(mcpprobe.start("replay", "recording", "--listen", 0))
        return ["-s", started[-1].stdout.readline().decode().strip()]

    yield start
    for process in started:
        process.terminate()
        assert mcpprobe.finish(process).err == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "server"),
    [
        (["echo", "text=hi"], faulty()),
        (
            ["ask", "question=form", "rounds=2", "--answer=age=3", f"--protocol={MODERN}"],
            script("asking.py"),
        ),
    ],
)
def test_a_call_replays_over_both_transports(mcpprobe, listening, words, server):
    live = mcpprobe("call", *words, "--json", "--trace-file", "recording", *server).json
    assert mcpprobe("call", *words, "--json", *REPLAY).json == live
    assert mcpprobe("call", *words, "--json", "--trace-file", "web", *listening()).json == live
    assert mcpprobe("call", *words, "--json", *REPLAY[:-1], "web").json == live


def test_a_question_is_answered_over_http(mcpprobe, listening):
    form = {"type": "object", "properties": {"age": {"type": "integer"}}}
    lines = [
        *GREETING,
        *pair(request("tools/list", 2), tools=[{"name": "t", "inputSchema": {"type": "object"}}]),
        sent(call(3)),
        received(request("elicitation/create", "q", message="Age?", requestedSchema=form)),
        sent(reply("q", action="accept", content={"age": 3})),
        received(reply(3, content=[{"type": "text", "text": "three"}])),
    ]
    save(mcpprobe, lines)
    run = mcpprobe("call", "t", "--answer", "age=3", *listening())
    assert (run.status, run.out.strip()) == (0, "three"), run.err


def test_stdio_needs_no_sdk(mcpprobe):
    mcpprobe("tools", "--trace-file", "recording", *faulty())
    run = mcpprobe(
        "replay", "recording", stdin=sent(request("ping"))[1], env={"PYTHONVERBOSE": "1"}
    )
    assert run.json == reply()
    assert not {"'mcp'", "'pydantic'", "'uvicorn'"} & set(run.err.split())


def test_a_call_with_a_secret_argument_replays(mcpprobe):
    words = ["call", "echo", 'text={"password": "hunter2-x9"}']
    mcpprobe(*words, "--", MCPPROBE, "record", "-o", "recording", *faulty())
    assert "hunter2" not in (mcpprobe.folder / "recording").read_text()
    run = mcpprobe(*words, *REPLAY)
    assert run.status == 0, run.err
    assert json.loads(json.loads(run.out)["text"])["password"].startswith("***")


def test_masked_replies_are_noted_once(mcpprobe):
    save(mcpprobe, masked(pair(call(), key=mask(1)) + pair(call(2, plain=1))))
    lines = sent(call())[1] + b"\n"
    assert mcpprobe("replay", "recording", stdin=lines * 2).err.count("record --no-mask") == 1
    assert mcpprobe("replay", "recording", stdin=sent(call(plain=1))[1]).err == ""


@pytest.mark.slow
@pytest.mark.parametrize("revision", [MODERN, "2025-11-25"])
def test_http_passes_check(mcpprobe, listening, revision):
    mcpprobe("docs", "--protocol", MODERN, "--trace-file", "recording", *script("asking.py"))
    run = mcpprobe("check", "--deep", "--protocol", revision, *listening())
    assert run.status == 0, run.out


TYPESCRIPT_CLIENT = """
const [clientModule, stdioModule, command] = process.argv.slice(1);
const client = new (require(clientModule).Client)({ name: "c", version: "1" });
const { StdioClientTransport } = require(stdioModule);
const seen = [], options = { onprogress: (each) => seen.push(each.progress) };
(async () => {
  await client.connect(new StdioClientTransport({ command, args: ["replay", "recording"] }));
  const isFirstVersion = clientModule.includes("/sdk/");
  const reply = client.callTool({ name: "t" }, ...(isFirstVersion ? [undefined] : []), options);
  // A client that is busy reads late, which a fixed pause would not allow for.
  if (process.platform === "linux")
    setTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200));
  await reply;
  console.log(JSON.stringify(seen));
  await client.close();
})();
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "modules"),
    [
        ("sdk@1.32.3", ["sdk/client/index.js", "sdk/client/stdio.js"]),
        ("client@2.6.0", ["client", "client/stdio"]),
    ],
)
def test_the_typescript_sdk_gets_all_progress(mcpprobe, package, modules):
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("npm is needed to install this client")
    steps = [received(notification("progress", progressToken=1, progress=n)) for n in (1, 2, 3)]
    asked = sent(call(2, {"progressToken": 1}))
    save(mcpprobe, [*GREETING, asked, *steps, received(reply(2, content=[]))])
    names = [f"@modelcontextprotocol/{each}" for each in modules]
    installed = npm_install(f"@modelcontextprotocol/{package}")
    output = subprocess.check_output(
        ["node", "-e", TYPESCRIPT_CLIENT, *names, MCPPROBE],
        cwd=mcpprobe.folder,
        env=os.environ | {"NODE_PATH": str(installed)},
        timeout=60,
    )
    assert json.loads(output) == [1, 2, 3]


@pytest.mark.parametrize(
    ("first", "second", "is_told"),
    [("old", "new", True), ("same", "same", False), (mask(1), mask(1, "def456"), False)],
)
def test_connections_that_disagree_are_told_of(first, second, is_told):
    notes = []
    index = index_of(pair(call(), said=first), pair(call(), said=second))
    Player(index, notes.append).receive(call(), lambda _: None)
    assert any("disagree on tools/call t" in each for each in notes) == is_told


def refusal(id=1, code=-32000):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "No"}}


@pytest.mark.parametrize("meta", [{}, MODERN_META])
def test_a_recorded_error_is_replayed_in_either_era(meta):
    respond = player_for([sent(call()), received(refusal())])
    assert respond(call(meta=meta)) == [refusal()]


@pytest.mark.parametrize("version", ["2025-11-25", "2025-06-18"])
def test_a_refused_handshake_is_replayed(version):
    recorded = request("initialize", protocolVersion="2025-11-25")
    respond = player_for([sent(recorded), received(refusal())])
    assert respond(request("initialize", protocolVersion=version)) == [refusal()]


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (call(silent=True), "got no reply in the recording"),
        (call(meta={META_VERSION: "2099-01-01"}), "only with another revision"),
        (request("initialize"), "not in the recording"),
        (request("logging/setLevel", level="loud"), "not a log level"),
        (call(id=None), "not a valid JSON-RPC request"),
    ],
)
def test_what_cannot_be_served_says_why(asked, said):
    respond = player_for([*pair(call(), n=1), sent(call(2, silent=True))])
    assert said in respond(asked)[0]["error"]["message"]


def test_the_lifetime_of_a_task_does_not_matter():
    respond = player_for(pair(request("tools/call", name="t", task={"ttl": 1}), n=1))
    assert respond(request("tools/call", name="t", task={"ttl": 2})) == [reply(n=1)]


def test_a_modern_client_gets_no_ping_and_no_change_that_it_did_not_ask_for():
    unasked = [received(request("ping", "p")), received(notification("tools/list_changed"))]
    respond = player_for([sent(call()), *unasked, received(reply(n=1))])
    assert respond(call(meta=MODERN_META)) == [reply(n=1, resultType="complete")]
