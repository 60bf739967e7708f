"""A wrong guess about a credential changes no answer."""

import json
import random
import re
import string
import uuid

import pytest

from mcpprobe.replay.exchanges import read_exchanges
from mcpprobe.replay.index import ReplayIndex
from mcpprobe.replay.player import Player
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.redaction import FrameRedactor
from tests.support.running import MCPPROBE, ROOT

SURE_NAMES = ["password", "api_key", "DB_PASSWORD_PROD", "clientSecret", "SMTP_PASS"]
OTHER_NAMES = ["WORKSPACE_ID", "id", "token", "key", "AUTH_URL", "AUTH_USER", "SORT_KEY", "auth"]
OTHER_NAMES += ["projectKey", "pageToken", "cookie", "signature", "pin", "PRIVATE_KEY_PATH", "q"]
OTHER_NAMES += ["SECRET_MANAGER_PROJECT", "BASE_TOKEN"]
WORDS = ["lightspeed", "staging", "postgres", "Reports", "eu", "west", "2024", "v2", "orders"]


def some_value(chance):
    """An id, a hash, a slug or a random text, in no provider's shape."""
    return chance.choice(
        [
            str(uuid.UUID(int=chance.getrandbits(128))),
            chance.randbytes(chance.choice([4, 8, 16, 20])).hex(),
            chance.choice("-_").join(chance.choices(WORDS, k=chance.randint(1, 4))),
            "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(6, 40))),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_listing_differs_only_where_it_holds_a_known_credential(seed):
    chance = random.Random(seed)
    for _ in range(100):
        secrets, values = Secrets(), [some_value(chance) for _ in range(5)]
        names = chance.sample(OTHER_NAMES, 5)
        secrets.add_environment({names[0]: values[0]})
        secrets.add_header(f"x-{names[1]}".lower(), values[1])
        secrets.add_command(["server", f"--{names[2].lower()}", values[2], values[3]])
        secrets.add_url(f"https://example.com/{values[3]}/mcp?{names[4]}={values[4]}")
        secrets.add_environment({chance.choice(SURE_NAMES): (known := f"Zq{some_value(chance)}")})
        tool = {
            "name": f"get_{values[0]}",
            "description": f"At db://{values[1]}/home, as in password={values[2]}.",
            "inputSchema": {"properties": {each: {"enum": values} for each in values + names}},
        }
        assert secrets.mask_known({"tools": [tool]}) == {"tools": [tool]}
        assert secrets.mask_known([tool, f"Use {known}"]) == [tool, "Use ***"]


def call(arguments):
    params = {"name": "t", "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def replaying(arguments):
    """Record one call as `record` does. Return what tells whether a call gets its reply."""
    redactor, reply = FrameRedactor(Secrets()), {"jsonrpc": "2.0", "id": 1, "result": {}}
    frames = [
        redactor.redact(Frame("c", kind, 0, json.dumps(message).encode()))
        for kind, message in [(FrameKind.SENT, call(arguments)), (FrameKind.RECEIVED, reply)]
    ]
    player = Player(ReplayIndex(read_exchanges(frames)), lambda _: None)

    def is_answered(live):
        player.receive(call(live), (output := []).append)
        return output == [reply]

    return is_answered


FORMS = [
    lambda name, value: {name: value},
    lambda name, value: {"filter": [{"name": name, "value": value}]},
    lambda name, value: {"url": f"https://example.com/a?{name}={value}&page=2"},
    lambda name, value: {"text": json.dumps({name: value})},
    lambda name, value: {"argv": ["run", f"--{name}", value]},
]


@pytest.mark.parametrize("seed", range(4))
def test_replay_answers_only_what_differs_in_a_known_credential(seed):
    chance = random.Random(seed)
    for _ in range(100):
        known, other = chance.choice(SURE_NAMES), chance.choice(OTHER_NAMES)
        values = list({some_value(chance): 0 for _ in range(9)})
        form, (key, new_key) = chance.choice(FORMS), (f"Zq{each}7" for each in values[2:4])
        recorded = {"data": form(other, values[0]), known: key}
        is_answered = replaying(recorded)
        assert is_answered(recorded | {known: new_key}) == is_answered(recorded)
        assert not is_answered(recorded | {"data": form(other, values[1])})
        assert not is_answered(recorded | {"data": form(other, values[0] + "0")})


def test_a_known_credential_in_a_text_stands_for_no_more_than_itself():
    is_answered = replaying({"url": "https://example.com/a?api_key=madeUp1Q81mLp0aWx77t"})
    assert is_answered({"url": "https://example.com/a?api_key=other"})
    assert not is_answered({"url": "https://example.com/a?api_key=other&page=2"})


@pytest.mark.parametrize("value", ["Sunflower2024", "Tr0ub4dor3x", "correct7horse8battery9staple"])
def test_nothing_in_a_mask_helps_to_guess_a_password(value):
    frame = Frame("c", FrameKind.SENT, 0, json.dumps({"credentials": {"db": value}}).encode())
    mask = json.loads(FrameRedactor(Secrets()).redact(frame).data)["credentials"]["db"]
    assert re.fullmatch(r"\*\*\*\w{6}-1~\*\*\*", mask)


@pytest.mark.parametrize(
    "file",
    [
        'VERSION_META_KEY = "io.modelcontextprotocol/protocolVersion"',
        '{"key": "modelcontextprotocol"}',
        "authorization:\n  - tools/call\n",
        '{"authorization": ["tools/call"]}',
        '{"credentials": {"expires": "2026-07-28"}}',
    ],
)
def test_a_masked_value_spoils_no_term_of_the_protocol_in_later_messages(file):
    redactor, request = FrameRedactor(Secrets()), call({})
    request["params"]["_meta"] = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
    reply = {"jsonrpc": "2.0", "id": 0, "result": {"content": [{"type": "text", "text": file}]}}
    assert redactor.redact(Frame("c", FrameKind.RECEIVED, 0, json.dumps(reply).encode())).is_masked
    later = redactor.redact(Frame("c", FrameKind.SENT, 0, json.dumps(request).encode()))
    assert json.loads(later.data) == request


@pytest.mark.parametrize("form", ["tools/{}", "tools/call {}", "io.modelcontextprotocol/ui {}"])
def test_a_credential_beside_a_term_of_the_protocol_is_masked(form):
    redactor, password = FrameRedactor(Secrets()), "correcthorsebatterystaple"
    for message in [call({"password": password}), {"method": form.format(password)}]:
        frame = redactor.redact(Frame("c", FrameKind.SENT, 0, json.dumps(message).encode()))
        assert password.encode() not in frame.data


WORKSPACE = "3f2a9c1e-77aa-4b1c-9d0e-5a6b7c8d9e0f"


@pytest.mark.parametrize(("name", "shown"), [("WORKSPACE_ID", WORKSPACE), ("API_KEY", "***")])
def test_a_listing_says_when_it_is_masked(mcpprobe, name, shown):
    resources = [{"name": each, "uri": f"notion://{WORKSPACE}/{each}"} for each in "ab"]
    lists = {"resources/list": {"resources": resources}}
    run = mcpprobe("resources", "--json", "-e", f"{name}={WORKSPACE}", *mcpprobe.canned(lists))
    assert (run.status, run.out.count(f"notion://{shown}/")) == (0, 2)
    assert run.err.count("credential-masked") == (shown == "***")


@pytest.mark.parametrize(
    ("name", "status"),
    [
        (f"password=other key={WORKSPACE}", 0),
        (f"password=other key={WORKSPACE.replace('3', '4')}", 4),
    ],
)
def test_a_stored_recording_of_format_3(mcpprobe, name, status):
    replay = ["--", MCPPROBE, "replay", ROOT / "tests" / "fixtures" / "recording-3.jsonl"]
    assert mcpprobe("call", "greet", f"name={name}", *replay).status == status
