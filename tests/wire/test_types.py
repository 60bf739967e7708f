"""The protocol's types, held to its own JSON Schemas on seeded mutations of valid results."""

import copy
import json
import os
import random
from pathlib import Path

import jsonschema_rs
import pytest

from mcpprobe.model.spec import MODERN, REVISIONS
from mcpprobe.model.vocabulary import is_protocol_term
from mcpprobe.wire.types import result_mismatches

# A folder with each revision's schema.json, named REVISION.schema.json.
SPEC = os.environ.get("MCPPROBE_SPEC_SCHEMAS")

NAMED = {
    "name": "n",
    "title": "t",
    "description": "d",
    "_meta": {"a": 1},
    "icons": [{"src": "x:", "mimeType": "m", "sizes": ["any"], "theme": "dark"}],
}
NOTES = {"annotations": {"audience": ["user"], "priority": 0.5, "lastModified": "l"}, "_meta": {}}
SCHEMA = {"$schema": "s", "type": "object", "properties": {"a": {}}, "required": ["a"]}
INFO = {**NAMED, "version": "1", "websiteUrl": "x:"}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": False},
    "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
    **{name: {} for name in ("logging", "completions")},
    **{name: {"a": {}} for name in ("experimental", "extensions")},
}
GREETING = {"capabilities": CAPABILITIES, "instructions": "i"}
RESOURCE = {**NAMED, **NOTES, "uri": "x:", "mimeType": "m", "size": 1}
CONTENTS = [{"uri": "x:", "mimeType": "m", "_meta": {}, key: ""} for key in ("text", "blob")]
BLOCKS = [
    {"type": "text", "text": "t", **NOTES},
    {"type": "image", "data": "", "mimeType": "m", **NOTES},
    *({"type": "resource", "resource": part, **NOTES} for part in CONTENTS),
]
TOOL = {
    **NAMED,
    "inputSchema": SCHEMA,
    "outputSchema": SCHEMA,
    "annotations": {"title": "t", "readOnlyHint": True, "openWorldHint": False},
    "execution": {"taskSupport": "optional"},
}
ARGUMENT = {"name": "a", "title": "t", "description": "d", "required": True}
RESULTS = {
    "initialize": ("InitializeResult", {"protocolVersion": "v", "serverInfo": INFO, **GREETING}),
    "server/discover": ("DiscoverResult", {"supportedVersions": ["v"], **GREETING}),
    "tools/list": ("ListToolsResult", {"tools": [TOOL], "nextCursor": "c"}),
    "tools/call": (
        "CallToolResult",
        {"content": BLOCKS, "isError": False, "structuredContent": {}},
    ),
    "resources/list": ("ListResourcesResult", {"resources": [RESOURCE]}),
    "resources/templates/list": (
        "ListResourceTemplatesResult",
        {"resourceTemplates": [{**RESOURCE, "uriTemplate": "x:{a}"}]},
    ),
    "resources/read": ("ReadResourceResult", {"contents": CONTENTS}),
    "prompts/list": ("ListPromptsResult", {"prompts": [{**NAMED, "arguments": [ARGUMENT]}]}),
    "prompts/get": (
        "GetPromptResult",
        {"description": "d", "messages": [{"role": "user", "content": each} for each in BLOCKS]},
    ),
    "completion/complete": (
        "CompleteResult",
        {"completion": {"values": ["v"], "total": 1, "hasMore": False}},
    ),
}
COMMON = {
    "resultType": "complete",
    "ttlMs": 0,
    "cacheScope": "public",
    "_meta": {"io.modelcontextprotocol/serverInfo": INFO},
}
REPLACEMENTS = [
    None, True, 0, -1, 2, 1.5, "", "yes", "audio", "text", [], [1], {}, {"type": "object"},
    {"type": "audio", "data": "", "mimeType": "m"}, {"type": "resource_link", **RESOURCE},
]  # fmt: skip


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.slow
@pytest.mark.skipif(not SPEC, reason="set MCPPROBE_SPEC_SCHEMAS to the spec's schemas")
@pytest.mark.parametrize("revision", REVISIONS)
def test_type_findings_agree_with_the_spec(revision):
    spec = json.loads(Path(SPEC, f"{revision}.schema.json").read_text())
    key = "$defs" if "$defs" in spec else "definitions"
    if revision == MODERN:  # the TypeScript schema, which wins, allows fractions and null
        spec[key]["JSONValue"] = {}
    seeded, verdicts = random.Random(revision), set()
    for method, (name, valid) in RESULTS.items():
        if name not in spec[key]:
            continue
        schema = {**spec, "$ref": f"#/{key}/{name}"}
        oracle = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
        assert oracle.is_valid(valid | COMMON)
        for _ in range(600):
            result = json.loads(json.dumps(valid | COMMON))
            holder, slot = seeded.choice(list(slots(result)))
            if seeded.random() < 0.2:
                del holder[slot]
            else:
                holder[slot] = copy.deepcopy(seeded.choice(REPLACEMENTS))
            found = result_mismatches(method, result, revision)
            assert (not found) == oracle.is_valid(result), (method, slot, holder, found)
            verdicts.add(not found)
    assert verdicts == {True, False}


@pytest.mark.skipif(not SPEC, reason="set MCPPROBE_SPEC_SCHEMAS to the spec's schemas")
@pytest.mark.parametrize("revision", REVISIONS)
def test_every_method_of_the_spec_is_a_known_term(revision):
    spec = json.loads(Path(SPEC, f"{revision}.schema.json").read_text())
    types = (spec.get("$defs") or spec["definitions"]).values()
    methods = {each.get("properties", {}).get("method", {}).get("const") for each in types} - {None}
    assert "tools/call" in methods
    assert [each for each in methods if not is_protocol_term(each)] == []
