import io

import pytest
from rich.text import Text

from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize("is_old", [True, False])
def test_only_a_console_that_knows_escape_codes_gets_them(monkeypatch, is_old):
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: is_old)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = Stream(Screen(io.BytesIO(), "utf-8"), Secrets()).render(Text("failed", "bold red"))
    assert (shown == "failed\n") == is_old
