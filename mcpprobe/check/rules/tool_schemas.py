"""Rules for the JSON Schemas of tools."""

from copy import deepcopy

from mcpprobe.check.facts import Facts
from mcpprobe.check.rule import ERROR, WARNING, Fault, rule, since
from mcpprobe.check.rules.common import Faults, definitions, location
from mcpprobe.model.spec import TOOLS, V2025_11
from mcpprobe.schema.patterns import is_regex, patterns_in
from mcpprobe.schema.references import subschemas
from mcpprobe.schema.validate import schema_fault
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, as_object

_SCHEMA_KEYS = ("inputSchema", "outputSchema")


def _without_patterns(schema: Json) -> Json:
    """Blank the patterns, which only some dialects validate. `tools/pattern` checks them all."""
    schema = deepcopy(schema)
    for _, each in list(subschemas(schema, ())):
        if isinstance(each.get("pattern"), str):
            each["pattern"] = ""
        if by_pattern := as_object(each.get("patternProperties")):
            each["patternProperties"] = {
                key if is_regex(key) else str(number): value
                for number, (key, value) in enumerate(by_pattern.items())
            }
    return schema


@rule(
    "tools/schema-valid",
    ERROR,
    "basic/index#schema-validation",
    revisions=since(V2025_11),
    fix="Correct the keyword, or name the schema's dialect with $schema. The default is 2020-12.",
)
def schema_valid(facts: Facts) -> Faults:
    """A schema is valid in its dialect."""
    for tool in definitions(facts):
        for key in _SCHEMA_KEYS:
            if schema_fault(tool.get(key)) and (
                fault := schema_fault(_without_patterns(tool[key]))
            ):
                yield Fault(location(TOOLS, tool, (key, *fault[0])), fault[1])


@rule(
    "tools/pattern",
    WARNING,
    "https://json-schema.org/draft/2020-12/json-schema-core#section-6.4",
    fix=r"Write it so that new RegExp(pattern, 'u') takes it: no (?P<name>), (?i), \Z or [\w-.].",
)
def pattern_syntax(facts: Facts) -> Faults:
    """In every dialect, a pattern is an ECMAScript regular expression with the `u` flag."""
    for tool in definitions(facts):
        for key in _SCHEMA_KEYS:
            for path, pattern in patterns_in(tool.get(key), key):
                if not is_regex(pattern):
                    seen = f"{words.brief(pattern)} is not valid in ECMAScript's Unicode mode"
                    yield Fault(location(TOOLS, tool, path), seen)
