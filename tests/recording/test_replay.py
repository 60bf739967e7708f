import json

import pytest

from mcpprobe.model.spec import META_SUBSCRIPTION, META_VERSION, MODERN
from mcpprobe.replay.exchanges import takes_in
from mcpprobe.replay.index import ReplayIndex
from mcpprobe.replay.player import Player, play_lines
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.format import to_json
from tests.support.running import MCPPROBE, faulty, script

NEW = {META_VERSION: MODERN}
REPLAY = ["--", MCPPROBE, "replay", "tape"]


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(id=1, meta=None, **arguments):
    return request("tools/call", id, name="t", arguments=arguments, _meta=meta or {})


def reply(id=1, **result):
    return {"jsonrpc": "2.0", "id": id, "result": result}


def note(name, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


def sent(message):
    return FrameKind.SENT, json.dumps(message).encode()


def got(message):
    return FrameKind.RECEIVED, json.dumps(message).encode()


def pair(asked, **result):
    return [sent(asked), got(reply(asked["id"], **result))]


def repertoire(*connections):
    frames = (
        Frame(str(number), kind, 0, data)
        for number, lines in enumerate(connections)
        for kind, data in lines
    )
    return ReplayIndex(takes_in(frames))


def playing(*connections):
    """A function from a client's message to what is said upon it."""
    player, said = Player(repertoire(*connections)), []

    def hear(message):
        said.clear()
        player.hear(message, said.append)
        return list(said)

    return hear


def test_repeats_come_in_order_from_every_connection_and_then_the_last_again():
    hear = playing(pair(call(a=1, b=2), n=1), pair(call(a=1, b=2), n=2))
    asked = call("x", {"trace": 1}, b=2.0, a=1)
    assert [hear(asked) for _ in range(3)] == [[reply("x", n=n)] for n in (1, 2, 2)]


def test_absent_and_empty_are_the_same():
    hear = playing(pair(call(), n=1), pair(request("tools/list"), tools=[]))
    assert hear(request("tools/call", name="t")) == [reply(n=1)]
    assert hear({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}) == [reply(tools=[])]
    assert hear(request("ping")) == hear(request("logging/setLevel", level="info")) == [reply()]


@pytest.mark.parametrize("a", [True, "1", 2])
def test_a_miss_shows_the_nearest_request(a):
    [said] = playing(pair(call(a=1, b="x")), pair(call(a=1, b="y")))(call(a=a, b="y"))
    assert said["error"]["data"]["nearest"]["params"]["arguments"] == {"a": 1, "b": "y"}
    assert '"b": "y"' in said["error"]["message"]


def test_a_mask_stands_for_the_secret_unless_several_requests_fit():
    hear = playing(pair(call(key="***"), n=1), pair(call(key="Bearer ***"), n=2))
    assert hear(call(key="hunter2")) == [reply(n=1)]
    [said] = hear(call(key="Bearer hunter2"))
    assert "fits 2" in said["error"]["message"]
    assert "hunter2" not in str(said)


def test_progress_goes_with_its_own_call_under_the_callers_token():
    hear = playing(
        [
            sent(call(1, {"progressToken": "a"}, n=1)),
            sent(call(2, {"progressToken": "b"}, n=2)),
            got(note("progress", progressToken="a", progress=1)),
            got(reply(2)),
            got(log := note("message", level="info", data="hi")),
            got(reply(1)),
        ]
    )
    progress = note("progress", progressToken=0, progress=1)
    assert hear(call(1, {"progressToken": 0}, n=1)) == [progress, log, reply()]
    assert hear(call(n=1)) == [log, reply()]
    assert hear(call(1, {"progressToken": 0}, n=2)) == [reply()]


def test_a_list_does_not_announce_its_own_change():
    hear = playing([sent(request("tools/list")), got(note("tools/list_changed")), got(reply())])
    assert hear(request("tools/list")) == [reply()]


def test_a_question_waits_and_its_answer_picks_the_reply():
    def asking(action):
        question = got(request("elicitation/create", "q", message="Sure?"))
        return [sent(call()), question, sent(reply("q", action=action)), got(reply(was=action))]

    hear = playing(asking("accept"), asking("decline"))
    [question] = hear(call(7))
    assert hear(reply(question["id"], action="decline")) == [reply(7, was="decline")]
    [question] = hear(call(8))
    assert hear(reply(question["id"], action="cancel"))[0]["error"]["data"]["nearest"]


def test_a_cursor_of_one_connection_leads_to_the_page_of_another():
    first = request("tools/list")
    whole = pair(first, nextCursor="b") + pair(request("tools/list", 2, cursor="b"), page=2)
    hear = playing(pair(first, nextCursor="a"), whole)
    assert hear(first) == [reply(nextCursor="a")]
    assert hear(request("tools/list", cursor="a")) == [reply(page=2)]


def test_a_task_waits_for_its_answer():
    poll = request("tasks/get", taskId="t")
    update = request("tasks/update", taskId="t", inputResponses={"q": {"action": "accept"}})
    hear = playing(pair(poll, inputRequests={"q": {}}), pair(update), pair(poll, status="done"))
    assert [hear(poll) for _ in range(3)] == [[reply(inputRequests={"q": {}})]] * 3
    hear(update)
    assert [hear(poll) for _ in range(2)][-1] == [reply(status="done")]


def test_a_subscription_takes_the_callers_id():
    def changed(id):
        return note("tools/list_changed", _meta={META_SUBSCRIPTION: id})

    hear = playing([sent(request("subscriptions/listen", 3)), got(changed(3))])
    assert hear(request("subscriptions/listen", 9)) == [changed(9)]


def test_any_client_is_greeted_in_a_revision_that_it_knows():
    greeting = request("initialize", protocolVersion="2025-06-18", clientInfo={"name": "a"})
    hear = playing(pair(greeting, protocolVersion="2025-06-18"))
    assert hear(request("server/discover", _meta=NEW))[0]["error"]["code"] == -32601
    for asked, agreed in [("2025-11-25", "2025-06-18"), ("2024-11-05", "2024-11-05")]:
        assert hear(request("initialize", protocolVersion=asked)) == [reply(protocolVersion=agreed)]


def test_a_modern_recording_serves_an_older_client():
    hear = playing(
        pair(request("server/discover", _meta=NEW), capabilities={"tools": {}}),
        pair(call(1, NEW), resultType="complete", content=[]),
    )
    [said] = hear(request("initialize", protocolVersion="2025-11-25"))
    assert said["result"]["capabilities"] == {"tools": {}}
    assert hear(call()) == [reply(content=[])]


def test_lines_keep_their_digits_and_bad_ones_get_errors():
    line = rb'{"jsonrpc":"2.0","id":1,"result":{"n":[1.10,1e400],"s":"\ud800"}}'
    written, lines = [], [b"{\n", b"\r\n", b"[]\n", sent(call())[1] + b"\r\n"]
    play_lines(repertoire([sent(call()), (FrameKind.RECEIVED, line)]), lines, written.append)
    assert [json.loads(each)["error"]["code"] for each in written[:2]] == [-32700, -32600]
    assert written[2:] == [line + b"\n"]


@pytest.fixture
def listening(mcpprobe):
    started = []

    def start():
        started.append(mcpprobe.start("replay", "tape", "--listen", 0))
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
    live = mcpprobe("call", *words, "--json", "--trace-file", "tape", *server).json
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
        got(request("elicitation/create", "q", message="Age?", requestedSchema=form)),
        sent(reply("q", action="accept", content={"age": 3})),
        got(reply(3, content=[{"type": "text", "text": "three"}])),
    ]
    frames = (to_json(Frame("c", kind, 0, data), 0) for kind, data in lines)
    (mcpprobe.folder / "tape").write_text("".join(json.dumps(each) + "\n" for each in frames))
    run = mcpprobe("call", "t", "--answer", "age=3", *listening())
    assert (run.status, run.out.strip()) == (0, "three"), run.err


def test_stdio_needs_no_sdk(mcpprobe):
    mcpprobe("tools", "--trace-file", "tape", *faulty())
    run = mcpprobe("replay", "tape", stdin=sent(request("ping"))[1], env={"PYTHONVERBOSE": "1"})
    assert run.json == reply()
    assert not {"'mcp'", "'pydantic'", "'uvicorn'"} & set(run.err.split())


def test_a_call_with_a_secret_argument_replays(mcpprobe):
    words = ["call", "echo", 'text={"password": "hunter2-x9"}']
    mcpprobe(*words, "--", MCPPROBE, "record", "-o", "tape", *faulty())
    assert "hunter2" not in (mcpprobe.folder / "tape").read_text()
    run = mcpprobe(*words, *REPLAY)
    assert run.status == 0, run.err
    assert json.loads(json.loads(run.out)["text"]) == {"password": "***"}
