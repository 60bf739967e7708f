"""What the spec allows and a named host refuses. `model.limits` says which host refuses what.

Hosts change, so each rule is a warning that names its hosts and links to a public report.
A limit that no current source confirms is a note. `--host NAME` raises that host's by one level.
"""

import re
from collections.abc import Callable, Iterator

from mcpprobe.check.facts import Facts
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, Level, RuleFunction, rule
from mcpprobe.check.rules.common import Faults, applies_only_if, definitions, location
from mcpprobe.hosts.known_hosts import LIMITS, refusing
from mcpprobe.hosts.limits import Cap, Construct, Limits
from mcpprobe.model.spec import TOOLS
from mcpprobe.schema import queries
from mcpprobe.schema.references import subschemas
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, JsonPath, as_list, as_object, as_text, dig, type_name
from mcpprobe.text.tokens import estimate_tokens


def host_rule(
    name: str, report: str, fix: str, level: Level = WARNING
) -> Callable[[RuleFunction], RuleFunction]:
    link = f"https://github.com/{report.replace('#', '/issues/')}"
    return rule(f"host/{name}", level, link, fix=fix)


def _over(cap_of: Callable[[Limits], Cap | None], where: str, number: int, noun: str) -> Faults:
    exceeded: dict[Cap, list[str]] = {}
    for host, limits in LIMITS.items():
        if (cap := cap_of(limits)) and number > cap.most:
            exceeded.setdefault(cap, []).append(host)
    for cap in sorted(exceeded, key=lambda cap: cap.most):
        seen = f"has {words.count(number, noun)}, over {cap.most:,}"
        yield Fault(where, seen, WARNING if cap.is_confirmed else NOTE, tuple(exceeded[cap]))


def _refused(tool: JsonObject, path: JsonPath, seen: str, shape: Construct) -> Fault:
    return Fault(location(TOOLS, tool, path), seen, hosts=refusing(shape))


def _roots(facts: Facts) -> Iterator[tuple[JsonObject, JsonObject]]:
    return ((tool, as_object(tool.get("inputSchema"))) for tool in definitions(facts))


def _schemas(
    facts: Facts, key: str = "inputSchema"
) -> Iterator[tuple[JsonObject, JsonPath, JsonObject]]:
    for tool in definitions(facts):
        yield from ((tool, path, each) for path, each in subschemas(tool.get(key), (key,)))


@host_rule("name-pattern", "barryw/ImmichMCP#4", "Use up to 64 letters, digits, _ and -.")
def name_pattern(facts: Facts) -> Faults:
    """Claude Desktop and Bedrock take only names that match `[a-zA-Z0-9_-]{1,64}`."""
    for tool in definitions(facts):
        if (name := as_text(tool.get("name"))) and not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            yield _refused(
                tool, (), "its name is not 1 to 64 letters, digits, _ and -", Construct.ODD_NAME
            )


@host_rule(
    "name-length", "anthropics/claude-code#19882", "Shorten the tool's or the server's name."
)
def name_length(facts: Facts) -> Faults:
    """Prefixed with the server's name, a tool's name has at most 64 characters; in Cursor, 60."""
    server = facts.server_name
    room = {host: each.name.room(server) for host, each in LIMITS.items() if each.name}
    for tool in definitions(facts):
        if hosts := [host for host, most in room.items() if len(as_text(tool.get("name"))) > most]:
            seen = f"its name is too long if the server is called {words.brief(server)}"
            yield Fault(location(TOOLS, tool), seen, hosts=tuple(hosts))


@host_rule("root-combinator", "anthropics/claude-code#5973", "Move it into a property.")
def root_combinator(facts: Facts) -> Faults:
    """Anthropic and OpenAI refuse a root `oneOf`, `allOf` or `anyOf`; OpenAI `enum` or `not`."""
    for tool, schema in _roots(facts):
        for keyword in schema:
            if keyword in ("oneOf", "allOf", "anyOf", "enum", "not"):
                shape = (
                    Construct.ROOT_COMBINATOR
                    if keyword.endswith("Of")
                    else Construct.ROOT_ENUM_OR_NOT
                )
                yield _refused(
                    tool, ("inputSchema", keyword), "is at the top level of the schema", shape
                )


@host_rule(
    "property-name", "anthropics/claude-code#79418", "Use up to 64 letters, digits, _, . and -."
)
def property_name(facts: Facts) -> Faults:
    """Anthropic takes only top-level properties that match `[a-zA-Z0-9_.-]{1,64}`."""
    for tool, schema in _roots(facts):
        for name in as_object(schema.get("properties")):
            if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
                path = ("inputSchema", "properties", name)
                yield _refused(
                    tool,
                    path,
                    "its name is not 1 to 64 letters, digits, _, . and -",
                    Construct.ODD_PROPERTY_NAME,
                )


@host_rule(
    "array-items", "rootlyhq/rootly-mcp-server#82", 'Add "items", with the type of the items.'
)
def array_items(facts: Facts) -> Faults:
    """VS Code, OpenAI and Gemini refuse an array with no `items`."""
    for tool, path, schema in _schemas(facts):
        if "type" in schema and "array" in queries.types(schema) and "items" not in schema:
            yield _refused(tool, path, "is an array with no items", Construct.ARRAY_WITHOUT_ITEMS)


@host_rule("object-properties", "bnb-chain/bnbchain-mcp#68", 'Add "properties": {}.')
def object_properties(facts: Facts) -> Faults:
    """OpenAI refuses a root object with no `properties`."""
    for tool, schema in _roots(facts):
        if schema.get("type") == "object" and "properties" not in schema:
            yield _refused(
                tool, ("inputSchema",), "has no properties", Construct.ROOT_WITHOUT_PROPERTIES
            )


@host_rule(
    "pattern-lookaround",
    "diegosouzapw/OmniRoute#7100",
    "Remove it, and check the value in the tool's code.",
)
def pattern_lookaround(facts: Facts) -> Faults:
    """OpenAI refuses lookaround in a `pattern`."""
    for tool, path, schema in _schemas(facts):
        syntax = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]", "", as_text(schema.get("pattern")))
        if re.search(r"\(\?<?[=!]", syntax):
            yield _refused(
                tool, (*path, "pattern"), "has a lookahead or lookbehind", Construct.LOOKAROUND
            )


@host_rule(
    "unresolved-ref", "google-gemini/gemini-cli#13326", "Put its target in $defs, or inline it."
)
def unresolved_ref(facts: Facts) -> Faults:
    """Gemini and Claude Code refuse a `$ref` that points to nothing in the schema."""
    for key in ("inputSchema", "outputSchema"):
        for tool, path, schema in _schemas(facts, key):
            reference = schema.get("$ref")
            if isinstance(reference, str) and queries.resolve(reference, tool[key]) is None:
                seen = f"{words.brief(reference)} points nowhere"
                yield _refused(tool, (*path, "$ref"), seen, Construct.UNRESOLVED_REF)


@host_rule("boolean-schema", "anthropics/claude-code#92900", "Write {} in place of true.")
def boolean_schema(facts: Facts) -> Faults:
    """Claude Code and opencode refuse a property whose schema is `true`."""
    for key in ("inputSchema", "outputSchema"):
        for tool, path, schema in _schemas(facts, key):
            for name, each in as_object(schema.get("properties")).items():
                if each is True:
                    yield _refused(
                        tool,
                        (*path, "properties", name),
                        "has true as its schema",
                        Construct.TRUE_AS_SCHEMA,
                    )


@host_rule("output-dialect", "anthropics/claude-code#86142", "Leave $schema out, or use 2020-12.")
def output_dialect(facts: Facts) -> Faults:
    """Claude Desktop refuses an `outputSchema` that declares draft-07."""
    for tool in definitions(facts):
        if "draft-07" in as_text(dig(tool, "outputSchema", "$schema")):
            yield _refused(
                tool, ("outputSchema", "$schema"), "is draft-07", Construct.DRAFT_07_OUTPUT
            )


@host_rule(
    "gemini-subset",
    "google-gemini/gemini-cli#3178",
    "Use string enums and one type for each schema, and give the format in the description.",
    NOTE,
)
def gemini_subset(facts: Facts) -> Faults:
    """In 2025, Gemini refused a numeric `enum`, a list as `type`, and most string formats."""
    shape = Construct.BEYOND_GEMINI_SUBSET
    for tool, path, schema in _schemas(facts):
        if any(type_name(each) in ("integer", "number") for each in as_list(schema.get("enum"))):
            yield _refused(tool, (*path, "enum"), "has numbers", shape)
        if isinstance(schema.get("type"), list):
            yield _refused(tool, (*path, "type"), "is a list of types", shape)
        if schema.get("type") == "string" and schema.get("format") not in (
            None,
            "enum",
            "date-time",
        ):
            yield _refused(tool, (*path, "format"), f"is {words.brief(schema['format'])}", shape)


@host_rule(
    "tool-count", "microsoft/vscode-copilot-release#9375", "Offer fewer tools, or groups of them."
)
def tool_count(facts: Facts) -> Faults:
    """Windsurf takes 100 tools, VS Code 128 and Gemini 512. Cursor's limit of 40, reported in
    2025, is a note."""
    return _over(lambda limits: limits.tools, "tools/list", len(definitions(facts)), "tool")


@host_rule(
    "description-length", "anthropics/claude-code#81268", "Put what matters first, and shorten it."
)
def description_length(facts: Facts) -> Faults:
    """Claude Code cuts a description at 2,048 characters. OpenAI's limit of 1,024, reported
    in 2025, is a note."""
    for tool in definitions(facts):
        where, length = (
            location(TOOLS, tool, ("description",)),
            len(as_text(tool.get("description"))),
        )
        yield from _over(lambda limits: limits.description, where, length, "character")


@host_rule("description-empty", "aws-samples/bedrock-access-gateway#214", "Describe the tool.")
def description_empty(facts: Facts) -> Faults:
    """Bedrock refuses an empty description."""
    for tool in definitions(facts):
        if tool.get("description") == "":
            yield _refused(tool, ("description",), "is empty", Construct.EMPTY_DESCRIPTION)


@host_rule(
    "first-page-only",
    "google-gemini/gemini-cli/blob/main/packages/core/src/tools/mcp-client.ts",
    "Send all tools on one page.",
)
def first_page_only(facts: Facts) -> Faults:
    """Gemini CLI 0.72.0 reads only the first page of tools."""
    definitions(facts)
    if len(pages := facts.listing(TOOLS).pages) > 1:
        yield Fault(
            "tools/list", f"has {len(pages):,} pages", hosts=refusing(Construct.SECOND_PAGE)
        )


@rule("context/budget", ERROR, "", fix="Shorten the largest definitions, or offer fewer tools.")
def budget(facts: Facts) -> Faults:
    """The tools take no more than `--max-tokens` of a model's context."""
    applies_only_if(facts.token_budget is not None)
    tokens = estimate_tokens(facts.listing(TOOLS).items)
    if facts.token_budget is not None and tokens > facts.token_budget:
        yield Fault("tools/list", f"takes about {tokens:,} tokens, over {facts.token_budget:,}")
