"""Splits a line into words as a POSIX shell would, except that JSON stays as it was typed."""

import json
import re
import shlex
import sys
from collections.abc import Iterator

from mcpprobe.model.problem import UsageError

_HAS_ESCAPES = sys.platform != "win32"
"""On Windows a backslash is part of a path."""
_ESCAPED = r"\\.|" * _HAS_ESCAPES
_PIECE = rf"""(?:{_ESCAPED}'[^']*'?|"(?:{_ESCAPED}[^"])*"?|[^ \t\r\n])"""
_WORD = re.compile(f"{_PIECE}+")
_BEFORE_JSON = re.compile(
    r"""(?:--[\w-]+=)?(?:(?:'[^'=]*'|[^\s'"\\=\[{])+=|'[^'=]*=')?(?=[\[{"])"""
)
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"?|[^"]')


def split_line(text: str) -> list[str]:
    """Nothing is expanded, and a leading `mcpprobe` is dropped."""
    if text.lstrip().startswith("#"):
        return []
    words = [_unquote(text[start:cut]) + text[cut:end] for start, cut, end in _spans(text)]
    return words[1:] if words[:1] == ["mcpprobe"] else words


def split_unfinished(text: str) -> tuple[list[str], str, int]:
    """Return the finished words, the word that is being typed, and its length on the screen."""
    start = next((start for start, _, end in _spans(text) if end == len(text)), len(text))
    for closing in ("", "'", '"'):
        try:
            typed = split_line(f"x {text[start:]}{closing}")[1:]
            return split_line(text[:start]), "".join(typed), len(text) - start
        except UsageError:
            continue
    return [], text, len(text)


def _spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Yield where each word starts, where its JSON starts (or else its end), and where it ends."""
    end = 0
    while word := _WORD.search(text, end):
        cut = end = word.end()
        before = _BEFORE_JSON.match(text, word.start())
        if before and (json_end := _end_of_json(text, before)):
            cut, end = before.end(), json_end
        yield word.start(), cut, end


def _end_of_json(text: str, before: re.Match[str]) -> int | None:
    """Return None for a value that is text, or that is quoted in the manner of a shell."""
    start, depth = before.end(), 0
    must_be_json = before[0].rstrip("'").endswith(":=")
    if text[start] == '"' and not must_be_json:
        return None
    # Broken JSON is kept too where JSON is plainly meant, so that the error is about all of it.
    is_meant = must_be_json or not before[0] or text.startswith('{"', start)
    for token in _JSON_TOKEN.finditer(text, start):
        if token[0] in ("'", "\\"):
            return None
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth == 0:
            end = token.end()
            ends_word = not text[end : end + 1].strip()
            return end if ends_word and (is_meant or _is_json(text[start:end])) else None
    return len(text) if is_meant else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _unquote(word: str) -> str:
    lexer = shlex.shlex(word, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "\\" * _HAS_ESCAPES
    try:
        return "".join(lexer)
    except ValueError:
        raise UsageError("The line ends inside quotes, or in a backslash.") from None
