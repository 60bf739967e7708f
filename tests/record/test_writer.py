"""What a recording keeps: no credential, all that a replay needs, and no more than its limits."""

import json
import os
import re

import pytest

from mcpprobe import files
from mcpprobe.record import writer
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings import store
from mcpprobe.wire.recordings.format import LARGE, from_json

SECRET = 'hunter2"x\\9é-Zq'


@pytest.fixture
def kept(tmp_path):
    def record(*messages, kind=FrameKind.SENT):
        recording = writer.RecordingWriter(str(file := tmp_path / "r.jsonl"), Secrets())
        for each in messages:
            data = each if isinstance(each, bytes) else json.dumps(each).encode()
            recording.write(Frame("c", kind, 1, data))
        recording.close()
        frames = [from_json(json.loads(x), 0) for x in file.read_bytes().splitlines()]
        return [re.sub(rb"\*\*\*\w{6}-\d+(~\w*)?", b"", each.data) for each in frames]

    return record


@pytest.mark.slow
@pytest.mark.parametrize("padding", ["", "x" * LARGE], ids=["small", "large"])
@pytest.mark.parametrize(
    "holder",
    [
        {"password": SECRET},
        {"apiKeys": ["first-1a2b", SECRET]},
        {"a": [{"clientSecret": SECRET}]},
        {"text": json.dumps({"api_key": SECRET}, indent=2)},
        {"text": f"Made {json.dumps({'accessToken': SECRET})} for you"},
        {"text": json.dumps({"body": json.dumps({"token": SECRET})})},
        {"credentials": {"user": "ada", "port": 5432, "db": SECRET}},
        {"secrets": [{"a": "x}1y"}, {"prod": {"main db": SECRET}}]},
        {"text": json.dumps({"credentials": {"db": SECRET}}, indent=2) + " is all"},
        {"env": [{"name": "API_TOKEN", "value": SECRET}]},
        {"headers": {"Authorization": SECRET}},
    ],
)
def test_a_named_value_and_its_echoes_are_masked(kept, holder, padding):
    first, echo = kept({"pad": padding, "result": holder}, {"said": f"{padding} {SECRET}."})
    assert b"hunter2" not in first
    assert json.loads(first)["result"].keys() == holder.keys()
    assert json.loads(echo) == {"said": f"{padding} ***."}


@pytest.mark.parametrize(
    "holder",
    [
        b'{"credentials": {"user": "ada", "db": "hunter2Zq8x',
        {"result": {"action": "accept", "content": {"passphrase": SECRET}}},
        {"url": "postgres://ada:hunter2@db/app"},
        {"url": "https://example.com/?page=2&api_key=hunter2"},
        b"DEBUG: sent Authorization: Bearer hunter2Zq8xK3",
        b"INFO: DB_PASSWORD=hunter2Zq8xK3",
        b'{"password": "hunter2',
        b'{"password": "hunter2", "password": ""}',
    ],
)
def test_other_shapes(kept, holder):
    assert b"hunter2" not in kept(holder)[0]


def test_what_only_mentions_a_credential_stays_whole(kept):
    schema = {"properties": {"token": {"type": "string", "description": "The token."}}}
    message = {
        "tools": [{"name": "get_token", "inputSchema": schema | {"required": ["token"]}}],
        "text": json.dumps(schema),
        "code": "token=get_token(); password: required; https://a.example/?pageToken=b7c6d5e4f3a2",
        "_meta": {"progressToken": "a8f3k2j4h5g6f7d8s9"},
        "arguments": {"key": "colour", "maxTokens": 4096, "nextPageToken": "b7c6d5e4f3a2b1c0d9"},
        "more": {"token_type": "bearer", "signature": "f(x: int)", "pass": True, "secret": None},
    }
    assert kept(message) == [json.dumps(message).encode()]


def test_a_log_is_masked_by_the_reply_that_follows_it(kept):
    log = {"method": "notifications/message", "params": {"data": f"made {SECRET}"}}
    assert b"hunter2" not in kept(log, {"result": {"token": SECRET}})[0]


def test_it_says_when_it_reaches_its_limit(kept, monkeypatch, capfd):
    monkeypatch.setattr(writer, "SIZE_LIMIT", 1000)
    *before, last = kept(*[{"n": n} for n in range(100)])
    assert 0 < len(before) < 20
    assert last.startswith(b"The recording stops here")
    assert "The recording has stopped" in capfd.readouterr().err


def test_the_store_drops_its_oldest(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "state_folder", lambda: tmp_path)
    assert store.latest() is None
    for age in (3, 2, 1):
        (file := store.new_file(0)).write_bytes(b"%d" % age * 10)
        os.utime(file, (100 - age, 100 - age))
    store.new_file(store.MOST_BYTES - 25)
    assert sorted(each.read_text()[0] for each in store.folder().iterdir()) == ["1", "2"]
    assert store.latest() == file
    with file.open() as in_use:
        store.lock_while_open(in_use.fileno())
        store.new_file(store.MOST_BYTES)
    assert list(store.folder().iterdir()) == [file]
