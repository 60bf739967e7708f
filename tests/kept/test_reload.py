"""`open --reload` and `close --all`."""

import json
import shutil
import sys
import time

import pytest

from mcpprobe.connect.reload.source_tree import SourceTree
from mcpprobe.model.target import StdioTarget
from tests.connect.test_processes import is_running
from tests.support.running import ROOT, SERVERS, faulty, wait_until

KEPT = ["-s", "@it"]


class Project:
    def __init__(self, mcpprobe):
        self.mcpprobe, self.folder = mcpprobe, mcpprobe.folder / "project"
        self.folder.mkdir()
        shutil.copy(SERVERS / "edited.py", self.folder)

    def save(self, answer, before=""):
        code = f"import os, time\nfrom pathlib import Path\n{before}\ndo_it = lambda: {answer}\n"
        (self.folder / "logic.py.tmp").write_text(code)
        (self.folder / "logic.py.tmp").replace(self.folder / "logic.py")

    def open(self, path="project", *more):
        server = ["--cwd", "project", "--", sys.executable, "edited.py"]
        run = self.mcpprobe("open", "it", "--json", "--reload", path, *more, *server)
        assert run.status == 0, run.err
        return run

    def call(self, *more):
        return self.mcpprobe("call", "it", *KEPT, *more)

    @property
    def starts(self):
        return [int(pid) for pid in (self.mcpprobe.home / "starts").read_text().split()]


@pytest.fixture
def project(mcpprobe):
    project = Project(mcpprobe)
    yield project
    assert mcpprobe("close", "--all").status == 0
    assert not any(map(is_running, project.starts))


@pytest.mark.parametrize("path", ["project", "project/logic.py"])
def test_a_command_right_after_a_save_gets_the_new_code(project, path):
    project.save(0)
    project.open(path)
    for number in (1, 2):  # of one size, and mostly in one second, which fools Python's bytecode
        project.save(9)
        project.save(number)
        assert project.call().out == f"{number}\n"


def test_broken_or_dead_code_is_diagnosed_until_the_next_edit(project):
    project.save("os._exit(7)")
    project.open()
    assert [project.call("--json").error["cause"] for _ in range(2)] == ["server-exited"] * 2
    project.save("(")
    assert all("SyntaxError" in project.call().err for _ in range(2))
    project.save(1)
    assert project.call().out == "1\n"


def test_a_call_in_flight_finishes_first(mcpprobe, project):
    wait = "def wait():\n Path('../begun').touch()\n while not os.path.exists('../go'): pass"
    project.save("wait() or 'old'", wait.replace("pass", "time.sleep(0.02)"))
    project.open()
    slow = mcpprobe.start("call", "it", *KEPT)
    wait_until((mcpprobe.folder / "begun").exists)
    project.save("'new'")
    assert "Nothing was sent" in project.call("--timeout", "0.2").err
    (mcpprobe.folder / "go").touch()
    assert project.call().out == "new\n"
    assert mcpprobe.finish(slow).out == "old\n"


@pytest.mark.slow
def test_what_mcpprobe_writes_restarts_nothing_until_it_is_edited(mcpprobe, project):
    project.save("Path('notes.db').write_text('1') and 'saved'")
    project.open()
    assert project.call("--trace-file", "project/trace").err == ""
    for _ in range(2):
        assert mcpprobe.shell("mcpprobe call it -s @it >project/out.txt").stderr == ""
    assert mcpprobe("snapshot", "-o", "project/snapshot.json", *KEPT).status == 0
    project.call()
    assert len(project.starts) == 1
    (project.folder / "out.txt").write_text("edited")
    assert "restarted after a change to out.txt" in project.call().err


def test_a_change_during_a_call_counts(project):
    (project.folder / "n.md").write_text("0")
    project.save("Path('n.md').write_text(str(n + 1)) and n", "n = int(Path('n.md').read_text())")
    project.open()
    assert [project.call().out for _ in range(3)] == ["0\n", "1\n", "2\n"]


def test_a_restart_reads_the_env_file_again(mcpprobe, project):
    token, file = "k3Jd9sLq0ZpX7vBn", mcpprobe.folder / ".env"
    file.write_text("A=old\nB=old\nGONE=1\n")
    log = "import sys; print(os.getenv('API_TOKEN'), file=sys.stderr); assert os.getenv('A')"
    project.save("' '.join(os.getenv(name, '-') for name in ('A', 'B', 'GONE'))", log)
    project.open("project", "--env-file", ".env", "-e", "B=old")
    file.write_text("A=new\nwhat is this\n")
    broken = project.call()
    assert (broken.status, ".env, line 2" in broken.err) == (2, True)
    file.write_text(f"API_TOKEN={token}\n")
    failed = project.call("--trace")
    assert ("AssertionError" in failed.err, token in failed.err) == (True, False)
    file.write_text("A=new\nB=new\n")
    assert project.call().out == "new old -\n"


@pytest.mark.slow
def test_code_that_each_start_writes_makes_no_loop(mcpprobe, project):
    project.save(1, "Path('made.py').write_text(f'at = {time.time()}')")
    server = ["--cwd", "project", "--", sys.executable, "edited.py"]
    shell = mcpprobe.start("shell", "--reload", "project", *server)
    next(line for line in shell.stderr if b"waits for a command" in line)
    assert len(project.starts) == 2
    shell.stdin.write(b"it\n")
    assert mcpprobe.finish(shell).out == "1\n"


@pytest.mark.slow
def test_a_file_that_the_server_writes_on_a_timer_makes_no_loop(project):
    beat = "def beat():\n while not time.sleep(0.3): Path('beat').write_text('1')"
    project.save(1, f"{beat}\nimport _thread\n_thread.start_new_thread(beat, ())")
    project.open()
    time.sleep(3)
    assert len(project.starts) <= 3
    assert project.call().out == "1\n"


def test_a_watch_is_subscribed_again_with_no_command(mcpprobe, project):
    project.save(1)
    project.open()
    watch = mcpprobe.start("watch", "a://b", "--count", "2", "--for", "30", *KEPT)
    assert b"a://b" in watch.stdout.readline()
    project.save("(")
    assert b"did not start" in watch.stderr.readline()
    project.save(2)
    assert "updated: a://b" in mcpprobe.finish(watch).out


@pytest.mark.slow
def test_a_watch_goes_on_under_the_modern_revision(mcpprobe):
    shutil.copy(ROOT / "examples" / "notes.py", server := mcpprobe.folder / "notes.py")
    mcpprobe("open", "it", "--protocol", "2026-07-28", "--reload", server, "--", "python", server)
    try:
        watch = mcpprobe.start("watch", "notes://titles", "--trace", "--count", "1", *KEPT)
        acknowledgments = (line for line in watch.stderr if b"subscriptions/acknowledged" in line)
        next(acknowledgments)
        server.touch()
        next(line for line in watch.stderr if b"restarted" in line)
        next(acknowledgments)
        mcpprobe("call", "add_note", "title=Milk", *KEPT)
        assert "updated: notes://titles" in mcpprobe.finish(watch).out
    finally:
        mcpprobe("close", "it")


def test_a_batch_that_stays_attached_gets_the_new_code(mcpprobe, project):
    project.save(0)
    project.open()
    batch = mcpprobe.start("batch", *KEPT)
    for number in (1, 2):
        project.save(number)
        batch.stdin.write(b'{"method": "tools/call", "params": {"name": "it"}}\n')
        batch.stdin.flush()
        assert json.loads(batch.stdout.readline())["result"]["content"][0]["text"] == str(number)
    assert mcpprobe.finish(batch).status == 0


def test_which_files_count(tmp_path):
    counted = ["app.py", "sub/keep.out", "dist/main.js", "dist/lib/a.js", ".env.sample"]
    ignored = [".git/HEAD", "env/pyvenv.cfg", "node_modules/a.js", ".app.py.swp", "app.py~"]
    ignored += [
        "a.log",
        "a.db",
        "a.sqlite3-wal",
        "sub/a.out",
        "build/a.py",
        ".mypy_cache/a",
        "__pycache__/a.pyc",
    ]
    for name in counted + ignored:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_bytes(b"\xef\xbb\xbf*.out\r\n!\r\ndist/\r\n/build\r\n")
    (tmp_path / "sub/.gitignore").write_text("!keep.out")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    target = StdioTarget(("node", "dist/main.js"), cwd=str(tmp_path))

    def under(path):
        files = SourceTree([str(tmp_path / path)], target, ()).scan().files
        return {file.removeprefix(f"{tmp_path}/") for file in files}

    assert under(".") == set(counted)
    assert under("build") == {"build/a.py"}


@pytest.mark.parametrize(
    "words",
    [
        ["open", "it", "--reload", ".", "-s", "http://127.0.0.1:9/mcp"],
        ["open", "it", "--reload", "missing", *faulty()],
        ["close"],
        ["close", "it", "--all"],
    ],
)
def test_bad_usage(mcpprobe, words):
    assert mcpprobe(*words).status == 2


def test_close_all(mcpprobe):
    assert mcpprobe("close", "--all").status == 0
    assert [mcpprobe("open", name, *faulty()).status for name in "ab"] == [0, 0]
    assert mcpprobe("close", "--all").status == 0
    assert mcpprobe("servers", "--json").json["servers"] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [".env", "local.py", "generated/local.py"])
def test_code_and_settings_count_though_git_ignores_them(project, name):
    (project.folder / ".gitignore").write_text(".env\nlocal.py\ngenerated\nstate.json\nbuilt.js\n")
    (project.folder / "generated").mkdir()
    (project.folder / name).write_text("old")
    writes = "Path('built.js').write_text('x')"
    project.save("[said, Path('state.json').touch()][0]", f"said = open({name!r}).read(); {writes}")
    project.open()
    assert [project.call().out for _ in range(2)] == ["old\n"] * 2
    (project.folder / name).write_text("newer")
    assert [project.call().out for _ in range(2)] == ["newer\n"] * 2
    assert len(project.starts) == 3  # The second start shows that built.js is an output.


@pytest.mark.slow
@pytest.mark.parametrize("folder", [".", "out"])
def test_saved_files_restart_nothing(mcpprobe, folder):
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    tools = {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}
    server = mcpprobe.canned({"tools/list": tools, "tools/call": {"content": [image]}})
    shell = mcpprobe("shell", "--reload", ".", *server, stdin=f"t --save {folder}\n".encode() * 2)
    assert mcpprobe("open", "it", "--reload", ".", *server).status == 0
    runs = [mcpprobe("call", "t", "--save", folder, *KEPT) for _ in range(2)]
    assert mcpprobe("close", "it").status == 0
    assert [run.err for run in (shell, *runs) if "restart" in run.err.lower()] == []
    assert len(list((mcpprobe.folder / folder).glob("image*"))) == 4
