"""Tab in real shells, on a pseudo-terminal."""

import fcntl
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios

import psutil
import pytest

from completions.generate import FILES, script
from tests.support.running import ROOT, Mcpprobe

AWKWARD = "odd $(touch ran) `touch ran`;'\"*!x\\"
ISSUE = {
    "type": "object",
    "properties": {"priority": {"enum": ["high", "very low"], "description": "How\tsoon.\x1b[2J"}},
}
NAMES = ["other", AWKWARD, "--insecure", "line\nbreak"]
RESULTS = {
    "tools/list": {
        "tools": [
            {"name": "report", "inputSchema": {"type": "object", "properties": {"issue": ISSUE}}},
            *({"name": name, "inputSchema": {"type": "object"}} for name in NAMES),
        ]
    },
    "prompts/list": {"prompts": [{"name": "review", "arguments": [{"name": "code"}]}]},
    "resources/list": {"resources": [{"name": "a", "uri": "notes://all"}]},
    "resources/templates/list": {
        "resourceTemplates": [{"name": "b", "uriTemplate": "notes://by/{id}"}]
    },
}
# How each is started, and how it then loads the script in completions/.
SHELLS = {
    "bash": (["bash", "--norc"], "source {}/mcpprobe.bash"),
    "zsh": (["zsh", "-f"], "bindkey -e; fpath=({} $fpath); autoload compinit; compinit -uD"),
    "fish": (["fish", "--no-config"], "source {}/mcpprobe.fish"),
}
TAB, LINE_START, RIGHT = "\t", "\x01", "\x06"


@pytest.mark.parametrize("shell", FILES)
def test_the_scripts_are_current(shell):
    assert (ROOT / "completions" / FILES[shell]).read_text() == script(shell)


@pytest.fixture(scope="module")
def kept(tmp_path_factory, warm):
    mcpprobe = Mcpprobe(tmp_path_factory.mktemp("tab"), warm)
    (mcpprobe.folder / "notes.md").touch()
    servers = {"mcpServers": {"tracker": {"command": "touch", "args": ["ran"]}}}
    (mcpprobe.folder / ".mcp.json").write_text(json.dumps(servers))
    assert mcpprobe("open", "dev", *mcpprobe.canned(RESULTS)).status == 0
    yield mcpprobe
    mcpprobe("close", "dev")


@pytest.fixture(params=SHELLS)
def shell(request):
    if not shutil.which(request.param) and not os.environ.get("CI"):
        pytest.skip(f"{request.param} is not installed")
    return request.param


class Keyboard:
    def __init__(self, mcpprobe, shell):
        self._master, slave = pty.openpty()
        command, load = SHELLS[shell]
        self.process = subprocess.Popen(
            command,
            cwd=mcpprobe.folder,
            env=mcpprobe.env | {"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
        )
        os.close(slave)
        self._words = mcpprobe.folder / f"words-{shell}"
        self._enter(load.format(ROOT / "completions"))

    def _enter(self, keys):
        os.write(self._master, f"{keys}; printf 'do%s' ne.\r".encode())
        seen = b""
        while b"done." not in seen:
            assert select.select([self._master], [], [], 30)[0], seen
            seen += os.read(self._master, 65536)

    def words_after(self, keys):
        """The arguments that mcpprobe would get, as the shell itself reads the line."""
        self._enter(f"mcpprobe {keys}{LINE_START}printf '%s\\n' \x05 >{self._words.name}")
        return self._words.read_text().splitlines()[1:]

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.mark.slow
def test_tab_in_a_real_shell(kept, shell):
    call = ["call", "-s", "@dev"]
    lines = {
        f"call -s @d{TAB}report i{TAB}priority=v{TAB}x": [
            *call,
            *("report", "issue.priority=very low", "x"),
        ],
        f"call -s @dev od{TAB}": [*call, AWKWARD],
        f"read -s @dev notes://b{TAB}": ["read", "-s", "@dev", "notes://by/{id}"],
        f"call -s @dev report 'issue.priority=v{TAB}": [*call, "report", "issue.priority=very low"],
        f"call save text@=not{TAB}": ["call", "save", "text@=notes.md"],
    }
    if shell != "fish":  # which keeps the words after the cursor from a completion
        lines[f"call ot -s @dev{LINE_START}{RIGHT * 16}{TAB}"] = ["call", "other", "-s", "@dev"]
    keyboard = Keyboard(kept, shell)
    try:
        assert {keys: keyboard.words_after(keys) for keys in lines} == lines
    finally:
        keyboard.close()
    assert not (kept.folder / "ran").exists()


def test_the_installed_script_is_the_same(mcpprobe, shell):
    command = [*SHELLS[shell][0], "-c", "mcpprobe --install-completion; true"]
    subprocess.run(command, env=mcpprobe.env, check=True, capture_output=True)
    installed = [each for each in mcpprobe.home.rglob("*mcpprobe*") if each.is_file()]
    assert [each.read_text() for each in installed] == [script(shell)]


def complete(mcpprobe, line):
    return list(offered(mcpprobe, line.removeprefix("mcpprobe ")))


def offered(mcpprobe, line):
    before, _, after = line.partition("|")
    run = mcpprobe("__complete", "fish", f"mcpprobe {before}", after)
    assert (run.status, run.err) == (0, "")
    return dict(row.split("\t") for row in run.out.splitlines())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("hand", ["handshake"]),
        ("tools --js", ["--json"]),
        ("tools --protocol=2026", ["--protocol=2026-07-28"]),
        ("resources --sea", ["--search"]),
        ("prompts --bri", ["--brief"]),
        ("call --qui", ["--quiet"]),
        ("test --reu", ["--reuse"]),
        ("test --protocol 2025-11-25 --protocol 2026", ["2026-07-28"]),
        ("test -s @d", ["@dev"]),
        ("login --assu", ["--assume-pkce"]),
        ("tools -s tr", ["tracker"]),
        ("call -s tracker ", []),
        ("call -s @gone ", []),
        ("call -s @dev missing ", []),
        ("call -s @dev -- ", []),
        ("call | --timeout 5 --server=@dev", ["report", "other", AWKWARD]),
        ("tools -s@dev report ot", ["other"]),
        ("prompt -s @dev ", ["review"]),
        ("prompt -s @dev review ", ["code="]),
        ("read -s @dev 'notes://by/{id}' ", ["id="]),
        ("close ", ["dev"]),
        ("fuzz -s @dev report issue.p", ["issue.priority="]),
        ("ping -s @dev ", []),
        ("read -s @dev 'notes://{' ", []),
        ("--vers", ["--version"]),
    ],
)
def test_what_is_offered(kept, line, words):
    assert list(offered(kept, line)) == words
    assert not (kept.folder / "ran").exists()


def test_a_description_stays_text(kept):
    [said] = offered(kept, "call -s @dev report issue.p").values()
    assert said.startswith("string: How soon.")
    assert said.isprintable()


def test_a_stopped_holder_offers_nothing(kept):
    [holder] = [
        each
        for each in psutil.process_iter(["cmdline", "environ"])
        if "mcpprobe.kept" in (each.info["cmdline"] or [])
        and (each.info["environ"] or {}).get("HOME") == str(kept.home)
    ]
    holder.send_signal(signal.SIGSTOP)
    try:
        assert offered(kept, "call -s @dev ") == {}
    finally:
        holder.send_signal(signal.SIGCONT)


@pytest.mark.slow
def test_the_script_is_shown_for_the_calling_shell(mcpprobe):
    assert mcpprobe.shell("mcpprobe --show-completion; true").stdout == script("bash")
