"""Gives tools the names that a host's model calls them by."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from mcpprobe.hosts.tools.losses import ToolDropped, ToolLoss, ToolLossKind
from mcpprobe.hosts.tools.rules import LongName, NameClash, NameRules

_NAME = ("name",)
_HASH_DIGITS = 12
_ELLIPSIS = "..."
# Python's encoder takes quadratic time, and a name this long is cut in any case.
_LONGEST_PUNYCODE = 256


def assign_names(
    rules: NameRules, server: str, sources: Sequence[str]
) -> tuple[dict[int, str], list[ToolLoss]]:
    """Return the name of each tool that stays, by its index in `sources`, and the losses."""
    namer = _Namer(rules, server, sources)
    order = list(range(len(sources)))
    if rules.clash is NameClash.LAST_IN_SORTED_ORDER_STAYS:
        order.sort(key=sources.__getitem__)
    last_stays = rules.clash in (NameClash.LAST_STAYS, NameClash.LAST_IN_SORTED_ORDER_STAYS)
    named: dict[int, tuple[str, ToolLoss | None]] = {}
    owners: dict[str, int] = {}
    losses = []
    for index in order:
        try:
            name, _ = named[index] = namer.name(sources[index])
        except ToolDropped as dropped:
            losses.append(dropped.loss)
        else:
            if last_stays or name not in owners:
                owners[name] = index
    for index, (name, loss) in named.items():
        if owners[name] != index:
            winner = sources[owners[name]]
            losses.append(ToolLoss(ToolLossKind.NAME_CLASH, sources[index], True, _NAME, (winner,)))
        elif loss:
            losses.append(loss)
    return {index: name for name, index in owners.items()}, losses


class _Namer:
    def __init__(self, rules: NameRules, server: str, sources: Sequence[str]) -> None:
        self._rules, self._server = rules, server
        self._odd = re.compile(f"[^A-Za-z0-9{re.escape(rules.punctuation)}]")
        prefix = rules.prefix.format(server=self._clean(server))
        self._prefix = rules.marker + prefix.removeprefix(rules.marker)
        self._spellings = Counter(map(self._clean, set(sources)))
        self._owners: dict[str, str] = {}
        self._numbers: dict[str, int] = {}

    def name(self, source: str) -> tuple[str, ToolLoss | None]:
        """Raises ToolDropped if the host gives the tool no name."""
        rules = self._rules
        if source in rules.reserved:
            raise ToolDropped(ToolLoss(ToolLossKind.RESERVED_NAME, source, path=_NAME))
        if rules.drops_empty and not source:
            raise ToolDropped(ToolLoss(ToolLossKind.EMPTY_NAME, source, path=_NAME))
        own = self._clean(source)
        if rules.clash is NameClash.ALL_HASHED and self._spellings[own] > 1:
            own += self._hash(source)
        name, kind, limit = self._prefix + own, ToolLossKind.RENAMED, None
        if rules.limit and len(name) > rules.limit:
            kind, limit = ToolLossKind.LONG_NAME, rules.limit
            name = self._shorten(name, source, limit)
        self._owners[name] = source
        if rules.prefix_is_namespace:
            name = name.removeprefix(self._prefix) or rules.replacement
        is_changed = own != source or limit is not None
        return name, ToolLoss(kind, source, False, _NAME, (name,), limit) if is_changed else None

    def _clean(self, name: str) -> str:
        rules = self._rules
        if rules.uses_punycode:
            name = ".".join(map(_punycode, name.split(".")))
        astral = rules.replacement * (2 if rules.replaces_utf16_units else 1)
        return self._odd.sub(lambda odd: astral if odd[0] > "\uffff" else rules.replacement, name)

    def _shorten(self, name: str, source: str, limit: int) -> str:
        match self._rules.when_long:
            case LongName.DROPPED:
                raise ToolDropped(ToolLoss(ToolLossKind.LONG_NAME, source, path=_NAME, limit=limit))
            case LongName.HASHED:
                suffix = self._hash(source)
                return name[: max(limit - len(suffix), len(self._prefix))] + suffix
            case LongName.MIDDLE_CUT:
                half = (limit - len(_ELLIPSIS)) // 2
                if self._rules.needs_whole_prefix and (excess := len(self._prefix) - half) > 0:
                    longest = len(self._clean(self._server)) - excess
                    kind = ToolLossKind.LONG_SERVER_NAME
                    raise ToolDropped(ToolLoss(kind, source, path=_NAME, limit=longest))
                return name[:half] + _ELLIPSIS + name[-half:]
            case LongName.END_CUT:
                return self._numbered(name[:limit], source)

    def _numbered(self, cut: str, source: str) -> str:
        """Each stem remembers its last number, so that many equal cuts take linear time."""
        name, digits = cut, 1
        while self._owners.get(name, source) != source:
            stem = cut[:-digits]
            number = self._numbers.get(stem, max(10 ** (digits - 1) - 1, 1)) + 1
            if number < 10**digits:
                name, self._numbers[stem] = f"{stem}{number}", number
            else:
                digits += 1
        return name

    def _hash(self, source: str) -> str:
        identity = "\0".join((self._server, self._server, "", source, source))
        digest = hashlib.sha1(identity.encode(errors="replace"), usedforsecurity=False)
        return "_" + digest.hexdigest()[:_HASH_DIGITS]


def _punycode(label: str) -> str:
    if label.isascii():
        return label
    return "xn--" + label[:_LONGEST_PUNYCODE].encode("punycode").decode()
