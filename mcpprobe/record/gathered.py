"""The credentials that a recording meets, of which there may be a new one in every message."""

import re
from collections import deque
from collections.abc import Iterable

from mcpprobe.secrets.registry import Secret, Secrets

_MOST_SOURCES, _MOST_OF_A_SOURCE = 64, 4096
_FIRST_OF_A_SOURCE, _LATEST = 8, 4
_WORD = re.compile("[A-Za-z0-9]+")
_ESCAPE = re.compile(r"\\(?:u001b|x1b)\[[\d;]*m|\x1b\[[\d;]*m|\\(?:u\w{4}|x\w\w|\w)|%(?:25)*\w\w")


class GatheredSecrets(Secrets):
    """Its memory is bounded, and a search takes no longer for what it holds.

    The first few of each source and the latest are sought in every text. Each of the others is
    filed under one of its words, and sought where that word stands. A source that gives too many
    forgets its own oldest, so a stream of keys never pushes out a password.
    """

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[str, int] = {}
        self._latest: deque[Secret] = deque(maxlen=_LATEST)
        self._by_word: dict[str, list[Secret]] = {}
        self._words: dict[str, str] = {}
        self._filed: dict[str, deque[Secret]] = {}

    def _keep(self, source: str, secret: Secret) -> None:
        if source not in self._counts and len(self._counts) >= _MOST_SOURCES:
            source = ""
        if secret.text in self._known:
            super()._keep(source, secret)
        elif secret.text not in self._words:
            self._counts[source] = self._counts.get(source, 0) + 1
            if self._counts[source] <= _FIRST_OF_A_SOURCE:
                super()._keep(source, secret)
            else:
                self._file(source, secret)

    def _file(self, source: str, secret: Secret) -> None:
        words = _WORD.findall(secret.text) or [""]
        rarest = min(words, key=lambda word: (len(self._by_word.get(word, ())), -len(word)))
        self._words[secret.text] = rarest
        self._by_word.setdefault(rarest, []).append(secret)
        self._latest.append(secret)
        (filed := self._filed.setdefault(source, deque())).append(secret)
        if len(filed) > _MOST_OF_A_SOURCE:
            word = self._words.pop((oldest := filed.popleft()).text)
            self._by_word[word].remove(oldest)
            if not self._by_word[word]:
                del self._by_word[word]

    def _sought_in(self, text: str) -> Iterable[Secret]:
        if not self._by_word:
            return super()._sought_in(text)
        words = {"", *_WORD.findall(text), *_WORD.findall(_ESCAPE.sub(" ", text))}
        filed = (secret for word in words for secret in self._by_word.get(word, ()))
        return {*super()._sought_in(text), *self._latest, *filed}
