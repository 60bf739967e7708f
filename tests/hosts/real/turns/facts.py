"""Reduces what a model got to the facts on which a host and mcpprobe must agree.

Facts are a flat map of short texts. They leave out each host's wording.
"""

import json
import re
from collections import Counter
from typing import NamedTuple

from tests.hosts.real.turns.marks import marks_in
from tests.hosts.real.turns.scenario import RECEIVED, PublishedScenario

INSTRUCTIONS_LABEL = "guide"
_ADDED_BY_GEMINI = "wait_for_previous"
_IMAGE_TYPES = ("image", "image_url", "input_image")


class ModelView(NamedTuple):
    tools: list
    prompt: str  # It holds the server's instructions, if the model gets them.
    is_deferred: bool
    results: dict


def find_tool(tools, title):
    """By the title that starts its description, or else by the end of its name."""
    ending = re.compile("(^|[-_])" + re.sub("[-_]", "[-_]", title) + "$")
    titled = [tool for tool in tools if f"<{title}>" in tool.description]
    named = [tool for tool in tools if ending.search(tool.name)]
    return next(iter(titled or named), None)


def facts_of(scenario, view, folder):
    if isinstance(scenario, PublishedScenario):
        facts = _published_tool_facts(view)
    else:
        facts = _own_tool_facts(scenario, view)
        if scenario.instructions:
            facts["instructions"] = " ".join(marks_in(view.prompt, INSTRUCTIONS_LABEL))
            facts["deferred"] = json.dumps(view.is_deferred)
            facts |= _greeting_facts(folder / RECEIVED)
    for title, result in view.results.items():
        text = " ".join(_texts(result))
        phrases = [each for each in scenario.calls[title].phrases if each in text]
        images = ["(image)"] * sum(map(_is_image, _objects(result)))
        facts[f"result {title}"] = " ".join([*marks_in(text), *phrases, *images])
    return facts


def differences(ours, theirs):
    """Yield each fact that differs, with both values. None is a fact that one side lacks."""
    for key in theirs | ours:
        if ours.get(key) != theirs.get(key):
            yield key, ours.get(key), theirs.get(key)


def _own_tool_facts(scenario, view):
    facts = {}
    for title in scenario.tools:
        tool = next((each for each in view.tools if f"<{title}>" in each.description), None)
        facts[f"tool {title}"] = "(dropped)"
        if tool:
            parts = tool.name, " ".join(marks_in(tool.description)), _schema_fact(tool.schema)
            facts[f"tool {title}"] = " | ".join(parts)
    return facts


def _published_tool_facts(view):
    return {
        f"tool {each.name}": f"{each.description} | {_schema_fact(each.schema)}"
        for each in view.tools
    }


def _schema_fact(schema):
    """How often each key occurs, with numbered properties as one, and then the marks."""
    properties = dict(schema.get("properties") or {})
    if properties.pop(_ADDED_BY_GEMINI, None):
        schema = schema | {"properties": properties}
    keys = Counter(key.rstrip("0123456789") for each in _objects(schema) for key in each)
    counts = [key if count == 1 else f"{key}*{count}" for key, count in sorted(keys.items())]
    return " ".join([*counts, *(f"+{each}" for each in marks_in(json.dumps(schema)))])


def _greeting_facts(log):
    """What the server received before it was first asked for its tools."""
    facts, methods = {}, []
    for message in map(json.loads, log.read_text().splitlines()):
        if (method := message.get("method")) == "tools/list":
            break
        methods.append(method)
        if params := message.get("params"):
            facts[f"greeting {method}"] = json.dumps(params, sort_keys=True)
    return facts | {"greeting": " ".join(methods)}


def _objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _objects(each)


def _texts(value):
    """Every string but those of images, whose base64 the model does not read."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict) and not _is_image(value):
        yield from _texts(list(value.values()))


def _is_image(part):
    mime_type = part.get("inlineData", {}).get("mimeType", "")
    return part.get("type") in _IMAGE_TYPES or mime_type.startswith("image/")
