"""A Python server on Windows uses the system's code page for its pipes, unless told otherwise."""

import sys

import pytest

from mcpprobe.diagnose.hazards import result_hazards
from tests.support.running import ROOT

SERVER = f"""
import json, sys
sys.path.append(r"{ROOT}")
from tests.servers.faulty import Healthy

class Server(Healthy, name="in-text-mode"):
    def call(self, name, arguments):
        return {{"content": [{{"type": "text", "text": arguments.get("text", "caf\\xe9")}}]}}

for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        reply = {{"jsonrpc": "2.0", **Server().reply(request)}}
        print(json.dumps(reply, ensure_ascii=sys.argv[1] == "escaping"), flush=True)
"""


@pytest.fixture
def server(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    return ["--", sys.executable, "server.py"]


def test_writing_a_code_page_is_named(mcpprobe, server):
    [warning] = mcpprobe("call", "echo", "--json", *server, "raw").warnings
    assert warning["cause"] == "invalid-utf8"
    assert "code page" in warning["hint"]


def test_reading_a_code_page_is_named_and_the_hint_mends_it(mcpprobe, server):
    call = ["call", "echo", "text=café", "--json"]
    [warning] = mcpprobe(*call, *server, "escaping").warnings
    assert "Ã© stands for é" in warning["message"]
    assert "-e PYTHONUTF8=1" in warning["hint"]
    mended = mcpprobe(*call, "-e", "PYTHONUTF8=1", *server, "escaping")
    assert (mended.json["content"][0]["text"], mended.warnings) == ("café", [])


@pytest.mark.parametrize("text", ["café", "SÃO PAULO", "“Spaß”", "日本語", "é is not Ã©"])
def test_sound_text_is_not_taken_for_misread(text):
    assert result_hazards({"content": [{"type": "text", "text": text}]}) == []
