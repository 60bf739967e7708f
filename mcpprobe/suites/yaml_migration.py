"""Opens the test files of 0.2.0 that libyaml refuses, with the parser that 0.2.0 used.

They may hold an emoji as two escapes, as JSON writes it, or an anchor such as `&x.y`. That parser
cannot be the only one, because it refuses tabs that YAML allows.
"""

from collections.abc import Iterator
from typing import Any, cast

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError


def migrated_events(text: str) -> Iterator[yaml.Event]:
    """Yield the text's events as PyYAML's classes, or raise its YAMLError."""
    try:
        yield from map(_migrated, YAML(typ="safe", pure=True).parse(text))
    # The parser raises the last three for `%YAML 1.3` and for escapes that are out of range.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise yaml.YAMLError from error


def _migrated(old: Any) -> yaml.Event:
    event: Any = object.__new__(getattr(yaml, type(old).__name__))
    for name in ("start_mark", "end_mark", "anchor", "tag", "implicit", "style", "flow_style"):
        setattr(event, name, getattr(old, name, None))
    halves = getattr(old, "value", "").encode("utf-16", "surrogatepass")
    event.value = halves.decode("utf-16", "surrogatepass")
    return cast(yaml.Event, event)
