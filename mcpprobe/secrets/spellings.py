"""Finding a text however it is escaped: by JSON at any depth, a URL, HTML, Python or a shell."""

import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote_plus

Span = tuple[int, int]

_CUT = "..."
_SHORTEST_PIECE = 4
"""A shorter piece beside `...` reveals nothing, and would match by chance."""
_SHORTEST_STRETCH = 10
_LONGEST_ESCAPE = 16
_ALPHANUMERIC = "(3[0-9]|[46][1-9a-fA-F]|[57][0-9aA])"
_ESCAPED_LETTERS = (f"u00{_ALPHANUMERIC}", f"%(?:25){{0,3}}{_ALPHANUMERIC}")
_BACKSLASHES = (r"\\\\{0,15}", "%5[cC](?:%5[cC]){0,7}")
_CONTROLS = {"\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}
_OTHER_FORMS = {
    " ": [r"\+", "%2[bB]"],
    "&": ["&amp;"],
    "<": ["&lt;"],
    ">": ["&gt;"],
    '"': ["&quot;", "&#34;", '""', r'\^"\^"'],
    "%": [r'\^"\^%(?:\^")?', r'\^%\^"'],
    "'": ["&#39;", "&#x27;", "&apos;", "'\"'\"'", "''"],
}
_JSON_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_UNFINISHED_ESCAPE = re.compile(r"(\\+(u[0-9a-fA-F]{0,3})?|%[0-9a-fA-F]?|\ufffd)$")


class Haystack:
    """A text to search, with what every search needs to know of it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.has_cut = _CUT in text
        codes = {code for pattern in _ESCAPED_LETTERS for code in re.findall(pattern, text)}
        self.escaped_letters = "".join(chr(int(code, 16)) for code in codes)


class Needle:
    def __init__(self, text: str) -> None:
        self.text = text

    def spans(self, haystack: Haystack) -> Iterator[Span]:
        """Yield each place where the text stands whole, or cut short by `...` at either end."""
        yield from self._whole(haystack)
        if haystack.has_cut and len(self.text) > _SHORTEST_PIECE:
            yield from self._before_cuts(haystack)
            yield from self._after_cuts(haystack)

    def pieces(self, haystack: Haystack) -> Iterator[Span]:
        """Yield each place that holds a long part of the text, as when a logger folds a line."""
        whole, text, size = self.text, haystack.text, _SHORTEST_STRETCH
        for offset in {*range(0, len(whole) - size, size), len(whole) - size}:
            end = 0
            while (start := text.find(whole[offset : offset + size], end)) >= 0:
                before = text[max(0, start - size) : start]
                after = text[start : start + min(2 * size, len(whole) - offset)]
                end = start + _shared(after, whole[offset:])
                yield start - _shared(before[::-1], whole[:offset][::-1]), end

    def _whole(self, haystack: Haystack) -> Iterator[Span]:
        # The pattern is slow to build and to run, so a part that nothing escapes is tried first.
        anchor, text = self._anchor, haystack.text
        for letter in haystack.escaped_letters:
            anchor = max(anchor.split(letter), key=len)
        if anchor not in text:
            return
        is_never_escaped = text.count(anchor) == text.count(self.text)
        for found in re.finditer(re.escape(self.text) if is_never_escaped else self._pattern, text):
            yield found.span()

    def _before_cuts(self, haystack: Haystack) -> Iterator[Span]:
        for start, end in self._head._whole(haystack):
            cut = haystack.text.find(_CUT, end, end + _LONGEST_ESCAPE * len(self.text))
            readings = _readings(_finished(haystack.text[start:cut])) if cut >= 0 else ()
            if any(self.text.startswith(_finished(each)) for each in readings):
                yield start, cut

    def _after_cuts(self, haystack: Haystack) -> Iterator[Span]:
        for start, end in self._tail._whole(haystack):
            cut = haystack.text.rfind(_CUT, max(0, start - _LONGEST_ESCAPE * len(self.text)), start)
            piece = haystack.text[cut + len(_CUT) : end] if cut >= 0 else ""
            # The cut may have fallen inside an escape.
            rest_of_escape = len(re.findall("^u?[0-9a-fA-F]{0,4}", piece)[0])
            if any(
                len(each) >= _SHORTEST_PIECE and self.text.endswith(each)
                for skipped in range(rest_of_escape + 1)
                for each in _readings(piece[skipped:])
            ):
                yield cut + len(_CUT), end

    @cached_property
    def _anchor(self) -> str:
        return str(max(re.findall("[A-Za-z0-9]*", self.text), key=len))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("".join(map(_any_spelling, self.text)))

    @cached_property
    def _head(self) -> "Needle":
        return Needle(self.text[:_SHORTEST_PIECE])

    @cached_property
    def _tail(self) -> "Needle":
        return Needle(self.text[-_SHORTEST_PIECE:])


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    differing = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _any_spelling(character: str) -> str:
    """Return a pattern for every spelling of a character. Each starts with a literal, for speed."""
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    octets = character.encode(errors="replace").hex(" ").split()
    forms = ["".join(f"%(?:25){{0,3}}(?i:{octet})" for octet in octets)]
    for slash in _BACKSLASHES:
        forms.append("".join(f"{slash}u(?i:{unit})" for unit in units))
    if not (character.isascii() and character.isalnum()):
        slash, escaped = _BACKSLASHES[0], _CONTROLS.get(character) or re.escape(character)
        forms += [
            "".join(f"{slash}u0025(?i:{octet})" for octet in octets),
            "".join(f"{slash}x{octet}" for octet in octets),
            f"{slash}x{ord(character):02x}",
            slash + escaped,
            rf"\^{escaped}",
            f"{_BACKSLASHES[1]}(?:{escaped}|{forms[0]})",
            *_OTHER_FORMS.get(character, ()),
        ]
    return f"(?:{'|'.join([*forms, re.escape(character)])})"


def _finished(piece: str) -> str:
    return _UNFINISHED_ESCAPE.sub("", piece)


def _readings(piece: str) -> Iterator[str]:
    """The piece with none, some and all of its layers of escapes taken off."""
    controls = {letter: control for control, letter in _CONTROLS.items()}
    for _ in range(4):
        yield from (piece, unquote_plus(piece), unquote_plus(piece.replace("+", "%2B")))
        piece = _JSON_ESCAPE.sub(
            lambda found: chr(int(found[1], 16)) if found[1] else controls.get(found[2], found[2]),
            piece,
        )
        piece = piece.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
