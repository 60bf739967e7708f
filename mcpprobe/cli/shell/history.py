"""Keeps the lines of earlier shells, in a file that only the user can read."""

import re
from collections.abc import Iterable
from contextlib import suppress

from prompt_toolkit.history import FileHistory

from mcpprobe import files
from mcpprobe.cli.shell.splitting import split_line
from mcpprobe.model.problem import UsageError
from mcpprobe.render.terminal import Terminal
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.secrets.registry import Secrets

# This finds the name in `name=value`, `name:=JSON` and JSON's own `"name":`. It skips `name@=`,
# which is followed only by a file's name.
_GIVEN_NAME = re.compile(r"""(?<![\w.-])([\w.-]+)[\]\\"' ]*[:=]""")


def may_hold_credential(text: str, known: Secrets) -> bool:
    try:
        lines = [split_line(line.lstrip("# ")) for line in text.split("\n")]
    except UsageError:
        lines = [text.split()]
    unquoted = " ".join(word for words in lines for word in words)
    names = _GIVEN_NAME.findall(f"{text}\n{unquoted}")
    is_masked = any(known.mask_command(words) != words for words in lines)
    return is_masked or any(map(mentions_credential, names)) or known.mask(text) != text


class PrivateHistory(FileHistory):
    """A line that may hold a credential can be recalled until the shell ends, but is not saved."""

    def __init__(self, terminal: Terminal) -> None:
        self._secrets = terminal.secrets
        self._file = files.state_folder() / "shell-history"
        super().__init__(self._file)

    def load_history_strings(self) -> Iterable[str]:
        try:
            return super().load_history_strings()
        except OSError:
            return ()

    def store_string(self, string: str) -> None:
        if string.startswith(" ") or may_hold_credential(string, self._secrets):
            return
        with suppress(OSError, UsageError, UnicodeError):  # The shell works without its history.
            files.make_private_folder(self._file.parent)
            self._file.touch(0o600)
            super().store_string(string)
