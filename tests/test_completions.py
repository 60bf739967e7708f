import pytest

from completions.generate import FILES, script
from tests.support.running import ROOT


@pytest.mark.parametrize("shell", FILES)
def test_the_scripts_are_current(shell):
    assert (ROOT / "completions" / FILES[shell]).read_text() == script(shell)


def complete(mcpprobe, line):
    return mcpprobe.shell(
        f"source {ROOT}/completions/mcpprobe.bash; COMP_WORDS=({line}); "
        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _mcpprobe_completion mcpprobe; echo ${COMPREPLY[@]}"
    ).stdout.split()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("mcpprobe hand", ["handshake"]),
        ("mcpprobe tools --js", ["--json"]),
        ("mcpprobe tools --protocol 2026", ["2026-07-28"]),
    ],
)
def test_bash_completes(mcpprobe, line, offered):
    assert complete(mcpprobe, line) == offered
