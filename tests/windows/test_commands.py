import json
import sys

from mcpprobe.schema.subprocess_validator import SubprocessValidator
from tests.support.running import script

ECHO = script("windows_echo.py")
AWKWARD = "a\r\nb\nc\x1ad é 世"


def lines(*messages):
    return "".join(json.dumps(each) + "\n" for each in messages).encode()


def test_a_recording_passes_bytes_unchanged_and_is_shown_and_replayed(mcpprobe):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "echo", "arguments": {"text": AWKWARD}}
    said = lines(
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call},
    )
    # Windows itself is asked for the state folder, so LOCALAPPDATA does not move it.
    mcpprobe.env["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = mcpprobe.env["LOCALAPPDATA"]
    recorded = mcpprobe("record", *ECHO, stdin=said)
    assert recorded.stdout.count(b"\n") == 2, recorded.err
    assert b"\r" not in recorded.stdout
    assert b"tools/call" in mcpprobe("show").stdout

    [file] = mcpprobe.home.rglob("*.jsonl")
    assert b"\r" not in file.read_bytes()
    replayed = mcpprobe("replay", file, stdin=said).stdout
    assert b"\r" not in replayed
    assert json.loads(replayed.splitlines()[1])["result"]["content"][0]["text"] == AWKWARD


def test_record_translates_no_byte(mcpprobe):
    copy = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"
    every = bytes(range(256)) + b"\r\n"
    run = mcpprobe("record", "-o", "r.jsonl", "--", sys.executable, "-c", copy, stdin=every)
    assert run.stdout == every


def test_the_shell_keeps_backslashes_in_paths(mcpprobe):
    (mcpprobe.folder / "my notes").mkdir()
    (mcpprobe.folder / "my notes" / "a.txt").write_bytes(b"from a file")
    typed = 'call echo text=C:\\new\\é\r\ncall echo "text@=my notes\\a.txt"\r\n'
    run = mcpprobe("shell", *ECHO, stdin=typed.encode())
    assert run.out.splitlines() == ["C:\\new\\é", "from a file"], run.err


def test_batch_reads_and_writes_utf8(mcpprobe):
    call = {"method": "tools/call", "params": {"name": "echo", "arguments": {"text": AWKWARD}}}
    run = mcpprobe("batch", *ECHO, stdin=json.dumps(call, ensure_ascii=False).encode() + b"\r\n")
    assert run.json["result"]["content"][0]["text"] == AWKWARD


def test_a_test_file_runs_and_its_report_is_written(mcpprobe):
    steps = "- name: a\r\n  steps:\r\n  - {call: echo, args: {text: é}, expect: {text: é}}\r\n"
    (mcpprobe.folder / "a.yaml").write_bytes(steps.encode())
    run = mcpprobe("test", "a.yaml", "--junit", "junit.xml", *ECHO)
    assert run.status == 0, run.out + run.err
    assert b"<testcase" in (mcpprobe.folder / "junit.xml").read_bytes()


def test_a_snapshot_replaces_the_old_one(mcpprobe):
    file = mcpprobe.folder / "snapshot.json"
    file.write_text("{}")
    run = mcpprobe("snapshot", "-o", file, *ECHO)
    assert run.status == 0, run.err
    assert b"echo" in file.read_bytes()
    assert b"\r" not in file.read_bytes()


def test_fuzz_passes_a_sound_tool(mcpprobe):
    run = mcpprobe("fuzz", "echo", *ECHO)
    assert run.status == 0, run.out + run.err
    assert "echo" in run.out


def test_bench_makes_its_calls(mcpprobe):
    run = mcpprobe("bench", "echo", "text=a", "--calls", "5", *ECHO)
    assert "Succeeded 5" in " ".join(run.out.split()), run.err


def test_docs_are_utf8_whatever_the_code_page(mcpprobe):
    assert "Says it again: é 世" in mcpprobe("docs", *ECHO).out


def test_watch_prints_what_the_server_announces(mcpprobe):
    run = mcpprobe("watch", "--json", "--count", "1", *ECHO, "announce")
    assert "list_changed" in run.out, run.err


def test_open_says_that_it_cannot(mcpprobe):
    run = mcpprobe("open", "kept", "--json", *ECHO)
    assert run.status == 2
    assert "Windows" in run.error["message"]


def test_the_hosts_files_are_found_and_their_servers_tried(mcpprobe):
    servers = {"mine": {"command": ECHO[1], "args": ECHO[2:]}}
    files = {
        "AppData/Roaming/Claude/claude_desktop_config.json": "mcpServers",
        "AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json": (
            "mcpServers"
        ),
        "AppData/Roaming/Code/User/mcp.json": "servers",
        "AppData/Roaming/Zed/settings.json": "context_servers",
        ".cursor/mcp.json": "mcpServers",
    }
    for name, key in files.items():
        (file := mcpprobe.home / name).parent.mkdir(parents=True)
        file.write_text(json.dumps({key: servers}))
    found = {row["file"] for row in mcpprobe("servers", "--json").json["servers"]}
    assert found == {str(mcpprobe.home / name) for name in files}
    run = mcpprobe("doctor", "cursor:mine")
    assert run.status == 0, run.out + run.err


def test_doctor_names_cmd_only_for_the_hosts_that_needed_it(mcpprobe):
    (mcpprobe.folder / "npx.cmd").write_text(f"@{ECHO[1]} {ECHO[2]}")
    servers = json.dumps({"mcpServers": {"mine": {"command": "npx", "args": ["-y", "echo"]}}})
    (mcpprobe.home / ".cursor").mkdir()
    for name in (".claude.json", ".cursor/mcp.json"):
        (mcpprobe.home / name).write_text(servers)
    path = f"{mcpprobe.folder};{mcpprobe.env['PATH']}"
    said = " ".join(mcpprobe("doctor", env={"PATH": path}).out.split())
    assert said.count("npx is a batch file") == 1
    assert "older versions of claude-code" in said
    assert 'put "/c", "npx" first' in said


def test_the_validators_process_answers_and_dies_of_its_bound():
    validator = SubprocessValidator({"const": AWKWARD}, 5, 2**30)
    assert validator.faults(AWKWARD) == []
    assert validator.faults("other")

    slow = SubprocessValidator({"items": {"not": {"pattern": "^(a+)+\\1$"}}}, 0.3, 2**30)
    assert slow.faults(["a" * 15 + "b"] * 100_000) is None
