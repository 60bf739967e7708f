import asyncio
import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mcpprobe.client.preset_answers import Answers
from mcpprobe.model.problem import UsageError
from mcpprobe.schema.arguments import Arguments, check_arguments
from mcpprobe.schema.suggestions import suggest
from mcpprobe.schema.uri_templates import expand
from mcpprobe.text.jsontext import dump, type_name

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def model(**properties):
    return {"type": "object", "properties": properties}


def map_of(values):
    return {"type": "object", "additionalProperties": values}


ISSUE = model(
    title=STRING | {"description": "One line."},
    points=INTEGER,
    done={"type": "boolean"},
    labels={"type": "array", "items": {"enum": ["bug", "docs"]}},
    parent={"anyOf": [{"$ref": "#/$defs/Issue"}, {"type": "null"}]},
)
CAT, DOG = model(kind={"const": "cat"}, id=INTEGER), model(kind={"const": "dog"}, id=STRING)
SCHEMA = model(
    issue={"$ref": "#/$defs/Issue"},
    pet={"oneOf": [CAT, DOG]},
    limits=map_of(INTEGER),
    hosts=map_of(model(port=INTEGER)),
    free={"type": "object"},
    name=STRING,
    **{"issue.id": INTEGER},
) | {"$defs": {"Issue": ISSUE}}


def typed(line, whole=None):
    return Arguments.read(line.split(), whole).typed(SCHEMA)


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        ("issue.title=7 issue.points=7", {"issue": {"title": "7", "points": 7}}),
        ("issue.labels=bug", {"issue": {"labels": ["bug"]}}),
        ("issue.labels=bug issue.labels=docs", {"issue": {"labels": ["bug", "docs"]}}),
        ("issue.parent.parent.points:=1", {"issue": {"parent": {"parent": {"points": 1}}}}),
        ("pet.id=5 pet.kind=cat", {"pet": {"id": 5, "kind": "cat"}}),
        ("pet.id=5 pet.kind=dog", {"pet": {"id": "5", "kind": "dog"}}),
        ("limits.example.com=3", {"limits": {"example.com": 3}}),
        ("hosts.example.com.port=80", {"hosts": {"example.com": {"port": 80}}}),
        ("free.a.b=1", {"free": {"a": {"b": "1"}}}),
        ("issue.id=1", {"issue.id": 1}),
        ("other.key=1 name.first=A", {"other.key": "1", "name.first": "A"}),
    ],
)
def test_the_schema_says_where_a_dotted_key_leads(line, sent):
    assert typed(line) == sent


def test_keys_merge_into_the_whole_and_leave_it_unchanged():
    whole = {"pet": {"kind": "cat", "id": 1}}
    assert typed("pet.id=2", whole) == {"pet": {"kind": "cat", "id": 2}}
    assert whole["pet"]["id"] == 1


@pytest.mark.parametrize(
    ("line", "whole", "said"),
    [
        ("issue.title=a issue:={}", None, "issue is given whole, so issue.title"),
        ("free.a=1 free.a.b=2", None, "free.a is given whole, so free.a.b"),
        ("issue.title=a", {"issue": 3}, "issue is given as 3"),
        ("issue.titel=a", None, "Did you mean title?"),
        ("isue.title=a", None, "Did you mean issue"),
        ("name.first=a", None, "name is not an object"),
        ("free" + ".a" * 101 + "=1", None, "more than 100 dots"),
    ],
)
def test_mistakes_are_usage_errors(line, whole, said):
    with pytest.raises(UsageError) as raised:
        check_arguments(typed(line, whole), SCHEMA, "tool", "")
    assert said in raised.value.problem.message


KEYS = st.text("abé _-", min_size=1, max_size=3)
TEXTS = st.text(st.characters(codec="utf-8", min_codepoint=1))  # no command line holds a NUL
SCALARS = st.none() | st.booleans() | st.integers() | TEXTS | st.sampled_from(["007", "true", 0.5])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)


def schema_for(value, definitions):
    """Objects stand behind references and in unions, as pydantic writes them."""
    if not isinstance(value, dict):
        return {"type": type_name(value)}
    own = model(**{key: schema_for(each, definitions) for key, each in value.items()})
    definitions[name := f"M{len(definitions)}"] = own
    return {"anyOf": [{"$ref": f"#/$defs/{name}"}, {"type": "null"}]}


def dotted(value, key):
    if isinstance(value, dict) and value:
        return [pair for name, each in value.items() for pair in dotted(each, f"{key}.{name}")]
    return [f"{key}={value if isinstance(value, str) else dump(value)}"]


@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(st.dictionaries(KEYS, VALUES, min_size=1), min_size=10, max_size=10))
def reaches_the_server(mcpprobe, values):
    sent, definitions = {f"v{index}": each for index, each in enumerate(values)}, {}
    schema = model(**{key: schema_for(each, definitions) for key, each in sent.items()})
    tool = {"name": "take", "inputSchema": schema | {"$defs": definitions}}
    server = mcpprobe.canned({"tools/list": {"tools": [tool]}, "tools/call": {"content": []}})
    pairs = [pair for key, each in sent.items() for pair in dotted(each, key)]
    run = mcpprobe("call", "take", *pairs, *mcpprobe.logged(), *server)
    assert run.status == 0, run.err
    last = (mcpprobe.folder / "received").read_bytes().splitlines()[-1]
    assert dump(json.loads(last)["params"]["arguments"]) == dump(sent)


@pytest.mark.slow
def test_any_nested_value_reaches_the_server_unchanged(mcpprobe):
    reaches_the_server(mcpprobe)


@pytest.mark.parametrize(
    ("start", "offered"),
    [
        ("i", ["issue.", "issue.id="]),
        ("issue.p", ["issue.points=", "issue.parent."]),
        ("issue.parent.d", ["issue.parent.done="]),
        ("issue.done=", ["issue.done=true", "issue.done=false"]),
        ("issue.labels=b", ["issue.labels=bug"]),
        ("pet.kind:=", ['pet.kind:="cat"', 'pet.kind:="dog"']),
        ("hosts.a.", ["hosts.a.port="]),
        ("name=", []),
        ("issue.done@=", []),
    ],
)
def test_suggestions(start, offered):
    assert [each.text for each in suggest(SCHEMA, start)] == offered


def test_a_suggestion_has_its_type_and_description():
    [title] = suggest(SCHEMA, "issue.t")
    assert (title.type, title.description) == ("string", "One line.")


@pytest.mark.parametrize(
    ("template", "pairs", "uri"),
    [
        ("n://{id}", ["id=a/b é"], "n://a%2Fb%20%C3%A9"),
        ("f:///{+path}", ["path=a b/c%20d%"], "f:///a%20b/c%20d%25"),
        ("s://x{?q,limit}", ["limit:=0"], "s://x?limit=0"),
        ("s://x{/part*}{?on}", ["part=a", "part=b", "on:=true"], "s://x/a/b?on=true"),
        ("s://{a.b:2}", ["a.b=007"], "s://00"),
    ],
)
def test_a_template_is_filled(template, pairs, uri):
    assert expand(template, Arguments.read(pairs)) == uri


@pytest.mark.parametrize(
    ("template", "said"),
    [("n://{a}/{b}", "needs b"), ("n://x", "has no variable a"), ("n://{a:x}", "not a URI temp")],
)
def test_a_template_that_cannot_be_filled(template, said):
    with pytest.raises(UsageError) as raised:
        expand(template, Arguments.read(["a=1"]))
    assert said in raised.value.problem.message


@pytest.mark.parametrize(("pairs", "uri"), [([], "n://{id}"), (["id=a b"], "n://a%20b")])
def test_read_fills_a_template_only_when_given_pairs(mcpprobe, pairs, uri):
    server = mcpprobe.canned({"resources/read": {"contents": []}})
    mcpprobe("read", "n://{id}", *pairs, *mcpprobe.logged(), *server)
    assert mcpprobe.received()[-1]["params"]["uri"] == uri


def test_an_answer_may_be_nested():
    answers = Answers(Arguments.read(["issue.points=3", "later.question=1"]))
    given = asyncio.run(answers.answer("elicitation/create", {"requestedSchema": SCHEMA}))
    assert given == {"action": "accept", "content": {"issue": {"points": 3}}}


def test_a_tag_chooses_the_variant_however_wrong_its_other_values_are():
    cat = model(kind={"const": "cat"}, id=INTEGER, coat={"enum": ["tabby"]}, eyes={"enum": [2]})
    given = Arguments.read(["kind=cat", "id=5", "coat=red", "eyes=3"])
    assert given.typed({"oneOf": [DOG, cat]})["id"] == 5
