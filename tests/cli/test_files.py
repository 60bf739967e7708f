"""Output to streams, and to disks that fill up."""

import base64
import os
import resource
import shlex
import stat
import sys
from functools import partial

import pytest

from mcpprobe import files
from mcpprobe.model.problem import UsageError, WriteFailed
from tests.support.running import faulty

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")

LARGE = base64.b64encode(b"x" * 50_000).decode()
AUDIO = {"type": "audio", "mimeType": "audio/wav", "data": LARGE}
RESULTS = {
    "tools/list": {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [AUDIO, {"type": "text", "text": "booked"}]},
    "prompts/list": {"prompts": [{"name": "t"}]},
    "prompts/get": {
        "messages": [
            {"role": "user", "content": AUDIO},
            {"role": "user", "content": {"type": "text", "text": "booked"}},
        ]
    },
    "resources/read": {"contents": [{"uri": "a:b", "blob": LARGE}, {"uri": "t", "text": "booked"}]},
}


def on_a_small_disk(mcpprobe, command, *words):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    env = {"PYTHONDONTWRITEBYTECODE": "1"}  # or Python would leave half of a .pyc
    words = [command, "-e", *env, *words]
    return mcpprobe.finish(mcpprobe.start(*words, env=env, preexec_fn=limit))


@pytest.fixture
def log(tmp_path):
    """A file that is open as a shell's `>` leaves it, with a line written."""
    with open(tmp_path / "log", "wb", buffering=0) as stream:
        os.set_inheritable(stream.fileno(), True)
        stream.write(b"before\n")
        yield stream


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd", "/proc/thread-self/../../fd/."])
def test_a_descriptor_is_written_where_it_stands(tmp_path, log, folder):
    (tmp_path / "descriptors").symlink_to(folder)
    (tmp_path / "link").symlink_to(f"descriptors/{log.fileno()}")
    files.replace_file(tmp_path / "link", b"whole\n")
    with files.open_output(f"{folder}/{log.fileno()}") as stream:
        stream.write(b"streamed\n")
    log.write(b"after\n")
    assert (tmp_path / "log").read_text().split() == ["before", "whole", "streamed", "after"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["snapshot -o /dev/stderr", "snapshot -o /proc/$$/fd/2", "check --junit /dev/fd/2"]
)
def test_a_log_keeps_its_earlier_lines(mcpprobe, command):
    server = shlex.join(faulty())
    mcpprobe.shell(f"exec 2>>log; echo before >&2; mcpprobe {command} {server}; echo after >&2")
    first, second, *_, last = (mcpprobe.folder / "log").read_text().splitlines()
    assert (first, second[0] in "{<", last) == ("before", True, "after")


def test_a_descriptor_that_was_not_given_for_writing_is_refused(tmp_path, log):
    os.set_inheritable(log.fileno(), False)
    with open(tmp_path / "log") as read_only:
        os.set_inheritable(read_only.fileno(), True)
        for number in (log.fileno(), read_only.fileno(), 99999):
            with pytest.raises(UsageError, match="Cannot write /dev/fd/"):
                files.require_writable(f"/dev/fd/{number}")


@pytest.mark.parametrize("name", ["", ".", "loop", "log/file", "missing/file", "dangling"])
def test_a_hopeless_name_is_refused(tmp_path, log, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    os.symlink("loop", "loop")
    os.symlink("missing/file", "dangling")
    for use in (files.require_writable, files.open_output):
        with pytest.raises(UsageError, match="Cannot write"):
            use(name)


def test_a_named_pipe_stays_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.replace_file(pipe, b"through")
        assert (reader.read(), pipe.is_fifo()) == (b"through", True)


def test_a_streamed_file_is_private_and_starts_empty(tmp_path):
    file = tmp_path / "trace"
    for data in (b"the first", b"next"):
        with files.open_output(str(file)) as stream:
            stream.write(data)
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"next", 0o600)


def test_a_replaced_file_keeps_its_link_and_mode(tmp_path):
    file, link = tmp_path / ("n" * 255), tmp_path / "link"
    file.touch()
    file.chmod(0o640)
    link.symlink_to(file)
    files.replace_file(link, b"new")
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"new", 0o640)


def test_a_full_device_is_named(tmp_path):
    (tmp_path / "report").symlink_to("/dev/full")
    with pytest.raises(WriteFailed, match="report: No space left"):
        files.replace_file(tmp_path / "report", b"x")


def test_a_full_disk_leaves_the_old_snapshot(mcpprobe):
    (old := mcpprobe.folder / "s.json").write_text("old")
    run = on_a_small_disk(mcpprobe, "snapshot", "-o", old, *faulty())
    assert (run.status != 0, "File too large" in run.err, old.read_text()) == (True, True, "old")
    assert sorted(os.listdir(mcpprobe.folder)) == ["home", "s.json"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["call", "prompt", "read", "read --json"])
def test_a_failed_save_keeps_the_result(mcpprobe, command):
    words = [*command.split(), "t", "--save", "out", *mcpprobe.canned(RESULTS)]
    run = on_a_small_disk(mcpprobe, *words)
    assert (run.status, "booked" in run.out, "File too large" in run.err) == (1, True, True)
    assert not os.listdir(mcpprobe.folder / "out")


def test_a_full_stdout_does_not_deny_the_call(mcpprobe):
    with open("/dev/full", "wb") as full:
        run = mcpprobe.finish(mcpprobe.start("call", "t", *mcpprobe.canned(RESULTS), stdout=full))
    assert (run.status, "No space left" in run.err) == (1, True)


def test_json_is_printed_though_its_content_cannot_be_saved(mcpprobe):
    result = {"content": [AUDIO | {"data": "not base64!"}]}
    server = mcpprobe.canned(RESULTS | {"tools/call": result})
    run = mcpprobe("call", "t", "--json", "--save", "out", *server)
    assert (run.status, run.json) == (4, result)


def test_junit_spares_a_test_file_that_a_wildcard_put_after_it(mcpprobe):
    text = "- {name: pings, steps: [{request: ping}]}"
    for name in ("a.yaml", "b.yaml"):
        (mcpprobe.folder / name).write_text(text)
    run = mcpprobe("test", "--junit", "a.yaml", "b.yaml", *faulty())
    assert (run.status, "may be a test file" in run.err) == (2, True)
    assert (mcpprobe.folder / "a.yaml").read_text() == text


@pytest.mark.parametrize(
    "words", [["snapshot", "-o"], ["docs", "-o"], ["check", "--junit"], ["tools", "--trace-file"]]
)
def test_the_servers_own_script_is_never_an_output(mcpprobe, words):
    (script := mcpprobe.folder / "server.py").write_text("pass")
    run = mcpprobe(*words, script, "--", "python", "server.py")
    assert (run.status, "is in the server's command" in run.err) == (2, True)
    assert script.read_text() == "pass"
