"""No secret gets out, and no answer is spoilt by keeping it in."""

import io
import json
import random
import re
import string
from urllib.parse import quote

import pytest
from rich.text import Text

from mcpprobe.diff.snapshot_masks import with_bare_masks_filled
from mcpprobe.render.tables import Columns
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from tests.servers.telltale import Telltale
from tests.support.running import faulty, script

TRACED = ["-v", "--trace", "--trace-file", "out-trace"]
COMMANDS = [
    ["handshake", *TRACED],
    ["handshake", "--json"],
    ["tools"],
    ["tools", "echo"],
    ["tools", "--json", *TRACED],
    ["resources"],
    ["prompts", "--json"],
    ["read", "db://h"],
    ["request", "any", "--json"],
    ["snapshot", "-o", "out-snapshot"],
    ["diff", "empty.json"],
    ["check", "--notes", "--junit", "out-junit"],
    ["check", "--json"],
    ["doctor", *TRACED],
    ["doctor", "--json"],
    ["servers"],
    ["servers", "--json"],
]


class Planted:
    """Secrets with runs of letters and digits that show through any escaping."""

    def __init__(self, seed):
        self.random, self.secrets, self.runs = random.Random(seed), [], []
        self.suspected = []

    def new(self, marks="&/+=!"):
        runs = ["".join(self.random.choices(string.ascii_letters, k=6)) + "7" for _ in range(3)]
        self.runs += runs
        self.secrets.append(self.random.choice(marks).join(runs))
        return self.secrets[-1]

    def new_suspected(self, marks="&/+=!"):
        secret = self.new(marks)
        self.suspected += self.runs[-3:]
        return secret

    def seen_in(self, text):
        unwrapped = re.sub(r"\s", "", text)
        return [run for run in self.runs if run in unwrapped]


def over_stdio(mcpprobe, planted, web):
    (mcpprobe.folder / "vars").write_text(f"FILE_SECRET='{planted.new()}'\n")
    mcpprobe.env["SHELL_TOKEN"] = planted.new()
    env = {
        "DB_PASSWORD": planted.new('&"é\\'),
        "UNTELLING": planted.new_suspected("&+!"),
        "DATABASE_URL": f"postgres://me:{quote(planted.new(), safe='')}@db/x",
        "PLANTED": str(mcpprobe.folder / "planted"),
    }
    server = script(
        "telltale.py", "--token", planted.new_suspected(), f"host=h password='{planted.new(' &')}'"
    )
    (mcpprobe.folder / "planted").write_text(json.dumps(planted.secrets))
    entry = {"command": server[1], "args": server[2:], "envFile": str(mcpprobe.folder / "vars")}
    given = [word for name, value in env.items() for word in ("-e", f"{name}={value}")]
    entry["env"] = env | {"SHELL_TOKEN": "${env:SHELL_TOKEN}"}
    return [*given, "-e", "SHELL_TOKEN", "--env-file", "vars", *server], entry


def over_http(mcpprobe, planted, web):
    server = web(lambda request: request.as_mcp(Telltale(planted.secrets)))
    url = f"{server.url}?v={quote(planted.new_suspected(), safe='')}"
    mcpprobe.env["BEARER"] = planted.new("/+")
    headers = {"X-Untelling": planted.new_suspected(), "Cookie": f"a={planted.new_suspected('/+')}"}
    given = [word for name, value in headers.items() for word in ("-H", f"{name}: {value}")]
    entry = {"url": url, "headers": headers | {"Authorization": "Bearer ${env:BEARER}"}}
    return [*given, "--token-env", "BEARER", "-s", url], entry


@pytest.mark.slow
@pytest.mark.parametrize("reach", [over_stdio, over_http])
@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_secret_in_any_input_is_in_no_output(mcpprobe, web, reach, command):
    planted = Planted(" ".join(command))
    server, entry = reach(mcpprobe, planted, web)
    (mcpprobe.folder / "c.json").write_text(json.dumps({"servers": {"it": entry}}))
    (mcpprobe.folder / "empty.json").write_text('{"tools": []}')
    is_of_config = command[0] in ("doctor", "servers")
    run = mcpprobe(*command, *(["--config", "c.json"] if is_of_config else server))
    written = run.err + "".join(f.read_text() for f in mcpprobe.folder.glob("out-*"))
    assert "***" in run.out + written
    assert planted.seen_in(written) == [], written
    is_listing = command[0] in ("handshake", "tools", "resources", "prompts")
    assert set(planted.seen_in(run.out)) <= set(planted.suspected if is_listing else ()), run.out


def offering(mcpprobe, name="t", description="", **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    tools = [{"name": name, "description": description, "inputSchema": schema}]
    return mcpprobe.canned(
        {
            "tools/list": {"tools": tools},
            "tools/call": {"content": [{"type": "text", "text": description}]},
            "prompts/list": {"prompts": []},
            "resources/list": {"resources": []},
        }
    )


KEYS = ["-e", "READ_TOKEN=k7Jd92hfQx", "-e", "WRITE_TOKEN=p0Lm38vbRt"]
TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def test_a_change_behind_a_mask_shows(mcpprobe):
    before = offering(mcpprobe, k7Jd92hfQx=TEXT, p0Lm38vbRt=TEXT)
    mcpprobe("snapshot", "-o", "s.json", *KEYS, *before)
    assert mcpprobe("diff", "s.json", *KEYS, *before).out == "No changes.\n"
    run = mcpprobe("diff", "s.json", *KEYS, *offering(mcpprobe, k7Jd92hfQx=NUMBER, p0Lm38vbRt=TEXT))
    assert run.status == 1
    assert "***[READ_TOKEN]" in run.out


def test_a_stored_mask_of_an_ordinary_value_is_no_change(mcpprobe):
    """Which values are masked differs between releases, and snapshots outlast them."""
    server, file = offering(mcpprobe, a={"const": "staging"}), mcpprobe.folder / "s.json"
    file.write_text(mcpprobe("snapshot", *server).out.replace('"staging"', '"***[STAGE]"'))
    assert mcpprobe("diff", file, "-e", "STAGE=staging", *server).out == "No changes.\n"
    assert mcpprobe("diff", file, "-e", "STAGE=testing", *server).status == 1


def test_one_secret_in_place_of_another_is_a_change(mcpprobe):
    mcpprobe("snapshot", "-o", "s.json", *KEYS, *offering(mcpprobe, a={"const": "k7Jd92hfQx"}))
    run = mcpprobe("diff", "s.json", *KEYS, *offering(mcpprobe, a={"const": "p0Lm38vbRt"}))
    assert run.status == 1
    assert "***[WRITE_TOKEN]" in run.out


def test_names_that_are_no_credential_stay(mcpprobe):
    server = offering(mcpprobe, "sum_QuarterlyReports2025", organisation_identifier=TEXT)
    key = ["-e", "TENANT_KEY=organisation_identifier"]
    [tool] = mcpprobe("snapshot", *key, *server, "QuarterlyReports2025").json["tools"]
    assert tool["name"] == "sum_QuarterlyReports2025"
    assert tool["inputSchema"]["required"] == ["organisation_identifier"]


def test_a_snapshot_with_bare_masks_compares(mcpprobe):
    server = offering(mcpprobe, "as_k7Jd92hfQx", "Or p0Lm38vbRt.", k7Jd92hfQx=TEXT)
    bare = re.sub(r"\[\w+_TOKEN\]", "", mcpprobe("snapshot", *KEYS, *server).out)
    (mcpprobe.folder / "s.json").write_text(bare)
    assert mcpprobe("diff", "s.json", *KEYS, *server).out == "No changes.\n"
    changed = offering(mcpprobe, "as_k7Jd92hfQx", "Or p0Lm38vbRt.", k7Jd92hfQx=NUMBER)
    assert mcpprobe("diff", "s.json", *KEYS, *changed).status == 1


def test_a_bare_mask_stands_only_for_a_secret():
    secrets = Secrets()
    secrets.add_environment({"HASH_KEY": "account_number", "RANGE_KEY": "time_of_arrival"})
    old = {"properties": {"***": 1}, "required": ["***", "***"], "title": "A *** b"}
    new = {
        "properties": {"account_number": 1, "time_of_arrival": 1},
        "required": ["account_number", "time_of_arrival"],
        "title": "A new b",
    }
    assert with_bare_masks_filled(old, new, secrets) == new | {"title": "A *** b"}


def test_the_pasted_line_runs_with_its_harmless_variables(mcpprobe):
    variables = [*mcpprobe.logged(), "-e", "STORE=production_orders.db", "-e", "DB_PASS=canned"]
    line = mcpprobe("tools", "t", *variables, *offering(mcpprobe, a=TEXT)).out.splitlines()[-1]
    assert "-e STORE=production_orders.db -e DB_PASS --" in line
    assert mcpprobe.shell(f"DB_PASS=canned {line}").returncode == 0
    assert "tools/call" in mcpprobe.methods()


def test_a_weak_password_as_a_default_stays_out(mcpprobe):
    server = offering(mcpprobe, password={"type": "string", "default": "swordfish"})
    assert "swordfish" not in mcpprobe("tools", "t", "-e", "DB_PASS=swordfish", *server).out


def test_a_result_is_not_masked(mcpprobe):
    server = offering(mcpprobe, "t", "k7Jd92hfQx")
    assert mcpprobe("call", "t", *KEYS, *server).out == "k7Jd92hfQx\n"
    assert "k7Jd92hfQx" in mcpprobe("call", "t", "--json", *KEYS, *server).out


@pytest.mark.parametrize(
    "words", [["-e", "sk-live-k7Jd92hfQx"], ["-e", "API_KEY:k7Jd92hfQx"], ["-e", "k7Jd92hfQx"]]
)
def test_a_credential_in_place_of_a_variable_is_not_repeated(mcpprobe, words):
    run = mcpprobe("tools", *words, *faulty())
    assert run.status == 2
    assert "k7Jd92hfQx" not in run.err


def test_a_table_is_masked_before_it_is_wrapped():
    secrets = Secrets()
    secrets.add(key := "Zk81mQ0pLx77" * 9)
    table = Columns((), [(Text("name"), Text(f"before {key} after"))])
    stream = Stream(io.TextIOWrapper(io.BytesIO(), "utf-8"), secrets)
    assert stream.render(table).split() == ["name", "before", "***", "after"]
