import pytest

from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import quoting
from mcpprobe.text.quoting import ShellSyntax

OLD, NEW, CMD = ShellSyntax.WINDOWS_POWERSHELL, ShellSyntax.POWERSHELL_7, ShellSyntax.CMD


@pytest.mark.parametrize(
    ("shell", "word", "quoted"),
    [
        (NEW, "C:\\a\\b.py", "C:\\a\\b.py"),
        (NEW, "@name", "'@name'"),
        (NEW, "a,b", "'a,b'"),
        (NEW, "-Da.b", "'-Da.b'"),
        (NEW, "'; $(x) \u2019", "'''; $(x) \u2019\u2019'"),
        (NEW, '{"a": 1}', """'{"a": 1}'"""),
        (OLD, '{"a": 1}', """'"{""a"": 1}"'"""),
        (OLD, "", """'""'"""),
        (OLD, "a b\\", """'"a b\\\\"'"""),
        (CMD, "%OS%&", '^%^"OS^"^%^"^&^"'),
    ],
)
def test_a_word_is_quoted_by_its_shells_rules(shell, word, quoted):
    assert quoting.quote(word, shell) == quoted


@pytest.mark.parametrize(
    ("shell", "word", "start"),
    [(CMD, "a\nb", "rem "), (CMD, "a" * 9000, "rem "), (NEW, "--%", "# "), (OLD, "a\rb", "# ")],
    ids=["line break", "too long", "stop parsing", "return"],
)
def test_what_a_shell_cannot_carry_gives_a_comment(shell, word, start):
    line = quoting.join(["mcpprobe", word], shell)
    assert line.startswith(start)
    assert word not in line


@pytest.mark.parametrize("shell", ShellSyntax)
def test_a_secret_is_masked_however_it_was_quoted(shell):
    secret, secrets = "hunter%two'three\"four&five", Secrets()
    secrets.add_command(["--token", secret])
    assert "hunter" not in secrets.mask(quoting.quote(f"key={secret}", shell))
