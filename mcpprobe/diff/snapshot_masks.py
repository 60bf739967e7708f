"""Replaces each secret in a snapshot with a label, such as `***[API_KEY]`."""

import json
import re
from collections.abc import Iterable

from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import Json, JsonObject, dig, dump, parse

_LABEL = r"\[[\w.-]+\]"
_BARE_MASK = re.compile(rf"{re.escape(MASK)}(?!\**{_LABEL})")
_IDENTITIES = ("uri", "uriTemplate", "name")


def with_labelled_masks(document: JsonObject, secrets: Secrets) -> JsonObject:
    """Return the document with each secret replaced by a label, as in `***[API_KEY]`.

    No guess can be tested against a label, and it stays the same when the secret is rotated.
    """
    return secrets.mask_given(document, lambda secret: f"{MASK}[{secrets.label(secret)}]")


def remasked(old: JsonObject, secrets: Secrets) -> JsonObject:
    """Apply this run's masking to a stored snapshot, so that masks alone are no change."""

    def given_value(mask: re.Match[str]) -> str:
        return json.dumps(secrets.settings.get(mask[1], mask[0]))[1:-1]

    ordinary = [label for label, text in secrets.settings.items() if secrets.mask(text) == text]
    labels = "|".join(map(re.escape, ordinary))
    text = re.sub(rf"{re.escape(MASK)}\[({labels})\]", given_value, dump(old))
    return with_labelled_masks(parse(text), secrets)


def with_bare_masks_filled(old: Json, new: Json, secrets: Secrets) -> Json:
    """Where `old` has a mask with no label and `new` has a secret, take what `new` has."""
    given = filter(None, (*secrets.settings.values(), *(each.text for each in secrets.given)))
    hidden = "|".join([f"{re.escape(MASK)}(?:{_LABEL})?", *map(re.escape, given)])

    def fitting(text: str, candidates: Iterable[Json]) -> list[str]:
        pattern = f"(?:{hidden})".join(map(re.escape, _BARE_MASK.split(text)))
        return [
            each for each in candidates if isinstance(each, str) and re.fullmatch(pattern, each)
        ]

    def filled(was: Json, now: Json) -> Json:
        if isinstance(was, dict) and isinstance(now, dict):
            # One masked key may stand for several.
            return {
                name: filled(value, now.get(name))
                for key, value in was.items()
                for name in (_is_masked(key) and fitting(key, sorted(now.keys() - was.keys())))
                or [key]
            }
        if isinstance(was, list) and isinstance(now, list):
            unpaired: dict[str | None, list[Json]] = {}
            for each in reversed(now):
                unpaired.setdefault(_identity(each), []).append(each)
            taken = set(map(_identity, was))
            items = []
            for each in was:
                name = _identity(each)
                if name and _is_masked(name) and not unpaired.get(name):
                    name = min(fitting(name, unpaired.keys() - taken), default=name)
                    taken.add(name)
                items.append(filled(each, unpaired[name].pop()) if unpaired.get(name) else each)
            return items
        return now if _is_masked(was) and fitting(was, [now]) else was

    return filled(old, new)


def _is_masked(value: Json) -> bool:
    return isinstance(value, str) and _BARE_MASK.search(value) is not None


def _identity(item: Json) -> str | None:
    names = (item, *(dig(item, key) for key in _IDENTITIES))
    return next((name for name in names if isinstance(name, str)), None)
