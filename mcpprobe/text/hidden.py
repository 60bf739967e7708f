"""Characters that a model reads but a person does not see."""

import re

_EMOJI_FLAG = r"\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"
# Emoji and several scripts need one joiner or variation selector after a visible character.
_SHAPING = (
    r"[^\x00-\x7f\u200b-\u200f\ufe00-\ufe0f]\ufe0f?[\u200c\u200d\ufe0e\ufe0f]|[#*0-9]\ufe0f\u20e3"
)
_HIDDEN = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    r"\U000e0000-\U000e01ef]|\r(?!\n)"
)
_ANY_HIDDEN = re.compile(_HIDDEN)
_IN_CONTEXT = re.compile(f"({_HIDDEN})|{_EMOJI_FLAG}|{_SHAPING}")


def hidden_characters(text: str) -> list[str]:
    if not _ANY_HIDDEN.search(text):
        return []
    return [found[1] for found in _IN_CONTEXT.finditer(text) if found[1]]


def code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def reveal(text: str) -> str:
    """The text with each character that has no glyph of its own written out."""
    return _ANY_HIDDEN.sub(lambda found: f"<{code_point(found[0])}>", text)


def reveal_if_hidden(text: str) -> str:
    """Reveal such characters, unless they only join emoji or letters."""
    return reveal(text) if hidden_characters(text) else text
