import json

import pytest

from mcpprobe.model.spec import META_SUBSCRIPTION, META_VERSION, MODERN
from mcpprobe.replay.exchanges import read_exchanges
from mcpprobe.replay.index import ReplayIndex
from mcpprobe.replay.player import Player, play_lines
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.format import to_json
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


def index_of(*connections):
    frames = (
        Frame(str(number), kind, 0, data)
        for number, lines in enumerate(connections)
        for kind, data in lines
    )
    return ReplayIndex(read_exchanges(frames))


def player_for(*connections):
    """Return a function that takes a client's message and gives the messages sent in response."""
    player, output = Player(index_of(*connections)), []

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


def test_a_mask_stands_for_the_secret_unless_several_requests_fit():
    respond = player_for(pair(call(key="***"), n=1), pair(call(key="Bearer ***"), n=2))
    assert respond(call(key="hunter2")) == [reply(n=1)]
    [output] = respond(call(key="Bearer hunter2"))
    assert "fits 2" in output["error"]["message"]
    assert "hunter2" not in str(output)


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
    play_lines(index_of([sent(call()), (FrameKind.RECEIVED, line)]), lines, written.append)
    assert [json.loads(each)["error"]["code"] for each in written[:2]] == [-32700, -32600]
    assert written[2:] == [line + b"\n"]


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
    greeting = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "s", "version": "1"}}
    form = {"type": "object", "properties": {"age": {"type": "integer"}}}
    lines = [
        *pair(request("initialize"), capabilities={"tools": {}}, **greeting),
        *pair(request("tools/list", 2), tools=[{"name": "t", "inputSchema": {"type": "object"}}]),
        sent(call(3)),
        received(request("elicitation/create", "q", message="Age?", requestedSchema=form)),
        sent(reply("q", action="accept", content={"age": 3})),
        received(reply(3, content=[{"type": "text", "text": "three"}])),
    ]
    frames = (to_json(Frame("c", kind, 0, data), 0) for kind, data in lines)
    (mcpprobe.folder / "recording").write_text("".join(json.dumps(each) + "\n" for each in frames))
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
    assert json.loads(json.loads(run.out)["text"]) == {"password": "***"}
