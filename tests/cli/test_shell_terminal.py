"""The shell on a pseudo-terminal."""

import shutil
import signal
import sys

import pytest

from tests.support.running import SERVERS
from tests.support.terminal import OnTerminal

_READING = "\x1b[?2004h"
"""The prompt turns bracketed paste on once it has the keyboard."""


class AtShell(OnTerminal):
    def __init__(self, mcpprobe, *arguments):
        super().__init__(mcpprobe, "shell", *arguments, env={"PROMPT_TOOLKIT_NO_CPR": "1"})
        self.expect(_READING)

    def press(self, keys, *shown):
        """Expect these texts in this order, in what the keys bring."""
        self._seen = b""
        self.type(keys)
        for text in shown:
            self.expect(text)
            self._seen = self._seen.partition(text.encode())[2]

    def enter(self, line, *shown):
        self.press(f"{line}\r", *shown, _READING)

    def leave(self):
        self.type("\x04")
        assert self.finish() == 0


@pytest.fixture
def at_shell(mcpprobe):
    started = []

    def start(*arguments):
        started.append(AtShell(mcpprobe, *arguments))
        return started[-1]

    yield start
    for each in started:
        each.process.terminate()


@pytest.mark.slow
def test_an_authors_loop(mcpprobe, at_shell):
    file = mcpprobe.folder / "tracker.py"
    shutil.copy(SERVERS / "tracker.py", file)
    shell = at_shell("--reload", file, "--", sys.executable, file)

    shell.press("fi\t", "le_issue")
    shell.press("\t", "issue.")
    shell.press("\t", "issue.title=", "string, required: One line.")
    shell.press("priority=v\t", "high'")
    shell.press("\r", "One line.", "issue.title*:")
    shell.enter("Crash", "Filed Crash as very high.")
    shell.press("read issue://{number} number=\t", "4711")
    shell.enter("", "Issue 4711")

    shell.press("close_issue\r", "Why close it?", "why*:")
    shell.press("done\r", "Send this?")
    shell.enter("y", "Closed: done.")

    shell.press("reindex\r", "reindexing")
    shell.process.send_signal(signal.SIGINT)
    shell.press("", "Cancelled.", _READING)
    shell.press("close_issue --answer why=unasked\r", "about an earlier call", "why*:")
    shell.press("\x03", "Cancelled.", _READING)

    shell.enter("sign_in user=ada password=hunter2", "7 letters")
    shell.press("sign_in user=bob\r", "password*:")
    shell.enter("swordfish", "9 letters")

    source = file.read_text()
    file.write_text(f"{source}(")
    shell.press("", "did not start", "SyntaxError", "tracker>")
    shell.enter("grow", "SyntaxError")
    file.write_text(source.replace("def grow", "def expand"))
    shell.press("", "restarted after a change to tracker.py", "breaking", "expand", "tracker>")
    shell.press("exp\t", "and")
    shell.enter("", "Grown.")
    shell.leave()

    [history] = mcpprobe.home.rglob("shell-history")
    saved = history.read_text()
    assert history.stat().st_mode & 0o077 == 0
    assert "sign_in user=bob" in saved
    assert [word for word in ("hunter2", "swordfish", "Crash") if word in saved] == []


@pytest.mark.slow
def test_server_everything(at_shell, published):
    shell = at_shell(*published("everything"))
    shell.press("get-annot\t", "ated-message")
    shell.press("messageType=s\t", "uccess")
    shell.enter("", "completed successfully")
    shell.press("prompt completable-prompt department=Eng\t", "ineering")
    shell.press("\x03", _READING)

    shell.press("trigger-elicitation-request\r", "The server asks", "name*:")
    shell.press("\x04", "cancel", _READING)

    shell.press("trigger-long-running-operation duration=60\r", "Waiting for the reply")
    shell.process.send_signal(signal.SIGINT)
    shell.press("", "Cancelled.", _READING)
    shell.press("toggle-simulated-logging\r", "log ", "everything>")
    shell.process.send_signal(signal.SIGINT)
    shell.enter("get-sum a=2 b=3", "is 5")
    shell.leave()


@pytest.mark.slow
def test_tab_follows_a_change_that_another_caller_makes(mcpprobe, at_shell):
    mcpprobe("open", "it", "--protocol=2026-07-28", "--", sys.executable, SERVERS / "tracker.py")
    try:
        shell = at_shell("-s", "@it")
        shell.press("gr\t", "ow")
        shell.press("\x03", _READING)
        mcpprobe("call", "grow", "-s", "@it")
        shell.press("", "list changed: tools", "@it>")
        shell.press("spr\t", "out")
        shell.enter("", "Sprouted.")
        shell.leave()
    finally:
        mcpprobe("close", "it")


def test_a_servers_text_stays_text(mcpprobe, at_shell):
    title = "\x1b]0;owned\x07"
    tools = [
        {"name": name, "description": f"<b>{title}", "inputSchema": {"type": "object"}}
        for name in ("odd one", "odd two", f"odd{title}")
    ]
    shell = at_shell(*mcpprobe.canned({"tools/list": {"tools": tools}}))
    shell.type("odd\t")
    shell.expect("<b>\\x1b]0;owned")
    assert title not in shell.screen
    shell.press("\x03", _READING)
    shell.leave()


@pytest.mark.slow
def test_a_prompt_asks_for_what_is_missing(mcpprobe):
    prompt = {"name": "p", "arguments": [{"name": "topic", "required": True}]}
    got = {"messages": [{"role": "user", "content": {"type": "text", "text": "Done."}}]}
    server = mcpprobe.canned({"prompts/list": {"prompts": [prompt]}, "prompts/get": got})
    terminal = OnTerminal(mcpprobe, "shell", *mcpprobe.logged(), *server)
    for shown, typed in ((">", "prompt p"), ("topic", "otters"), ("Done.", "exit")):
        terminal.expect(shown)
        terminal.type(f"{typed}\r")
    assert terminal.finish() == 0
    assert {"topic": "otters"} in [
        each.get("params", {}).get("arguments") for each in mcpprobe.received()
    ]
