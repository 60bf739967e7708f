"""Reads an entry's `envFile` as VS Code does, in `base/common/envfile.ts`.

Unlike dotenv, it takes `NAME: value`, skips a line that sets nothing, and cuts a value at any `#`
outside quotes. No value spans lines.
"""

import re

from mcpprobe import files
from mcpprobe.model.problem import UsageError

_QUOTED = "|".join(rf"{mark}(?:\\{mark}|[^{mark}])*+{mark}?" for mark in "\"'`")
_SETTING = re.compile(rf"(?!#)(?:export )?((?:{_QUOTED}|[^=:])++)[=:]((?:{_QUOTED}|[^#])*+)")


def read_vscode_env_file(name: str) -> dict[str, str]:
    if "\0" in (text := files.read_text(name)):
        raise UsageError(f"{name} holds a NUL character, which no variable can.")
    settings = (_SETTING.match(line.strip()) for line in re.split(r"[\r\n]", text))
    return {
        files.for_process(found[1].strip()): files.for_process(_unquoted(found[2].strip()))
        for found in settings
        if found and found[1].strip()
    }


def _unquoted(value: str) -> str:
    if not (found := re.fullmatch(r"([\"'`])(.*)\1", value)):
        return value
    return found[2].replace("\\n", "\n").replace("\\r", "\r") if found[1] == '"' else found[2]
