"""Rules for the text that a model reads."""

import re
from collections.abc import Iterator
from itertools import chain

from mcpprobe.check.facts import Facts
from mcpprobe.check.prompt_injection import suspect_sentences
from mcpprobe.check.rule import WARNING, Fault, rule
from mcpprobe.check.rules.common import Faults, all_definitions, location
from mcpprobe.text import words
from mcpprobe.text.hidden import code_point, hidden_characters
from mcpprobe.text.jsontext import Json, JsonPath, dump, format_path


def _texts(value: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and not key.isalnum():
                yield (*path, key), key
            # A default may rightly be a control character, such as a separator.
            if key not in ("_meta", "default", "const", "enum") or "properties" in path[-1:]:
                yield from _texts(member, (*path, key))


def _located_texts(facts: Facts) -> Iterator[tuple[str, str]]:
    for kind, item in chain([(None, facts.handshake_reply.result)], all_definitions(facts)):
        for path, text in _texts(item):
            yield location(kind, item, path) if kind else format_path(path), text


@rule(
    "text/hidden",
    WARNING,
    "server/tools#security-considerations",
    fix="Remove them. A model reads them, but a person who reviews the text does not see them.",
)
def hidden_text(facts: Facts) -> Faults:
    """No name, description or instruction has invisible, bidirectional or control characters."""
    for where, text in _located_texts(facts):
        if found := hidden_characters(text):
            points = ", ".join(list(dict.fromkeys(map(code_point, found)))[:4])
            yield Fault(where, f"has {words.count(len(found), 'hidden character')}: {points}")


@rule(
    "text/steering",
    WARNING,
    "server/tools#security-considerations",
    fix="Read the whole text before you trust this server. If the words are harmless, reword "
    "them or skip this rule.",
)
def steering_text(facts: Facts) -> Faults:
    """By a heuristic, no description or instruction tells the model to hide something from the
    user, to read credentials, or how to use another server's tools."""
    # Every name of a tool, parameter or choice is a whole JSON string somewhere in the lists.
    listed = dump([listing.items for listing in facts.listings.values()])
    own_names = set(re.findall(r'"([\w.-]+)"', listed))
    for where, text in _located_texts(facts):
        for goal, quoted in suspect_sentences(text, own_names):
            yield Fault(where, f'may tell the model to {goal} (a heuristic): "{quoted}"')
