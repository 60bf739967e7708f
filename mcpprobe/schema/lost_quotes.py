"""Recognises JSON whose quotes the user's shell removed, and says how to write it.

The restored JSON is only ever shown. It is never sent, since `1` may have been `"1"`.
"""

import json
import re
from collections.abc import Sequence

from mcpprobe.model.problem import UsageError
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.text import jsontext, quoting

_LONGEST_VALUE = 2000
_MEMBER = re.compile(r"(\[?)([\w$./-]+:(?!//).*)", re.DOTALL)
_BARE_WORD = re.compile(
    r"(?P<before>[{,]\s*)(?P<name>[\w$./-]+):(?!//)\s*(?P<value>[^\[\]{},]*)"
    r"|[^\[\]{},\s][^\[\]{},]*"
)
_LITERAL = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|")


class LostQuotes(UsageError):
    def __init__(self, message: str, prefix: str, restored: str) -> None:
        self.unquoted = prefix + restored
        """The argument as it is typed where no shell reads it."""
        is_option = prefix.endswith(" ")
        quoted = prefix + quoting.quote(restored) if is_option else quoting.quote(self.unquoted)
        hint = f"Your shell may have removed the JSON's quotes. Quote it whole: {quoted}"
        super().__init__(message, hint)


def explain(error: UsageError, prefix: str, pieces: Sequence[str]) -> UsageError:
    """Return `error` with a hint, if `pieces` is what a shell leaves of JSON after `prefix`."""
    text = _join(pieces)
    if not text or len(text) > _LONGEST_VALUE or '"' in text or "'" in text:
        return error
    is_container = text[0] in "[{"
    if not (is_container or prefix.endswith(":=")):
        return error
    restored = _BARE_WORD.sub(_quote_word, text) if is_container else _quote(text)
    if '"' not in restored:
        return error
    if mentions_credential(prefix.rstrip(":= ")):
        restored = "..."
    else:
        try:
            jsontext.parse(restored)
        except ValueError:
            return error
    return LostQuotes(error.problem.message, prefix, restored)


def _join(pieces: Sequence[str]) -> str:
    """Undo brace expansion, which makes `{a:1,b:2}` into `a:1` and `b:2`, or word splitting."""
    members = [member for piece in pieces if (member := _MEMBER.fullmatch(piece))]
    if len(members) < max(len(pieces), 2):
        return " ".join(pieces)
    if members[0][1]:
        return "[{" + ",".join(each[2].removesuffix("]") for each in members) + "}]"
    return "{" + ",".join(pieces) + "}"


def _quote_word(word: re.Match[str]) -> str:
    if not (name := word["name"]):
        return _quote(word[0])
    value = "..." if word["value"] and mentions_credential(name) else word["value"]
    return f'{word["before"]}"{name}":{_quote(value)}'


def _quote(text: str) -> str:
    text = text.strip()
    return text if _LITERAL.fullmatch(text) else json.dumps(text, ensure_ascii=False)
