"""Marked words, by which a text can be followed through a host's own wrappers and notices."""

import re
from itertools import groupby

_SPACING = 400
_RULER_START = 150  # This keeps the numbered marks clear of the round numbers at which hosts cut.


def mark(word):
    return f"MK_{word}_"


def ruler(length, label="at", filler=".", line_length=100):
    """A text of this many characters, with marks at its ends and numbered marks between."""
    characters = [filler] * length
    if line_length:
        characters[line_length - 1 :: line_length] = "\n" * (length // line_length)
    places = range(_RULER_START, length - 50, _SPACING)
    words = {place: mark(f"{label}{number}") for number, place in enumerate(places)}
    last = mark(f"{label}End")
    for place, word in (words | {0: mark(f"{label}Start"), length - len(last): last}).items():
        characters[place : place + len(word)] = word
    return "".join(characters)


def marks_in(text, label=""):
    """The marks that start with the label, sorted, with runs of numbers as in `at0-12`."""
    found = set(re.findall(rf"MK_({label}[A-Za-z]*)(\d*)_", text))
    words = [word for word, number in found if not number]
    numbered = sorted((word, int(number)) for word, number in found if number)
    runs = groupby(enumerate(numbered), lambda each: (each[1][0], each[1][1] - each[0]))
    for (word, _), run in runs:
        numbers = [number for _, (_, number) in run]
        words.append(f"{word}{numbers[0]}-{numbers[-1]}")
    return sorted(words)
