import base64
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.running import faulty

PNG = b"\x89PNG\r\n\x1a\n\x00\xff"
BLOB = base64.b64encode(PNG).decode()


def calling(mcpprobe, result, *options):
    return mcpprobe("call", "echo", *options, *mcpprobe.canned({"tools/call": result}))


def test_text_is_printed_bare(mcpprobe):
    assert mcpprobe("call", "greet", "name=Ada").out == "Hello, Ada!\n"


def test_a_tool_error_is_printed_with_status_1(mcpprobe):
    run = mcpprobe("call", "fail", *faulty())
    assert (run.status, run.out) == (1, "it failed\n")


def test_all_forms_of_argument_together(mcpprobe):
    (mcpprobe.folder / "note").write_bytes(b"one\r\ntwo\n")
    pairs = ["text@=note", "count=007", "tags=a", "tags=1", 'options:={"a": null}', "ratio@=-"]
    whole = '{"count": 1, "flag": true}'
    run = mcpprobe("call", "echo", "--args", whole, *pairs, *faulty(), stdin=b"0.5\n")
    assert run.json == {
        "count": 7,
        "flag": True,
        "text": "one\r\ntwo\n",
        "tags": ["a", "1"],
        "options": {"a": None},
        "ratio": 0.5,
    }


@pytest.mark.slow
@settings(max_examples=6)
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=30),
    st.lists(st.integers(-(10**60), 10**60), max_size=30),
)
@example(
    ["007", "1.10", "true", "null", "@alice", "a=b", "", " ", "[1]", '"q"', "-", "--"], [2**64]
)
def test_any_string_and_any_integer_reach_the_server_unchanged(mcpprobe, strings, integers):
    sent = {f"s{n}": text for n, text in enumerate(strings)}
    sent |= {f"i{n}": number for n, number in enumerate(integers)}
    types = {key: {"type": "string" if key[0] == "s" else "integer"} for key in sent}
    echo = {"name": "echo", "inputSchema": {"type": "object", "properties": types}}
    server = mcpprobe.canned({"tools/list": {"tools": [echo]}})
    pairs = [f"{key}={value}" for key, value in sent.items()]
    assert mcpprobe("call", "echo", *pairs, *server).json == sent


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["ecko"], "Did you mean echo?"),
        (["echo", "txet=a"], "Did you mean text?"),
        (["echo", "count=many"], 'count: "many" is not of type "integer"'),
        (["echo", "text=a", "text=b"], "text:"),
    ],
)
def test_nothing_is_called_when_the_arguments_are_wrong(mcpprobe, arguments, said):
    run = mcpprobe("call", *arguments, *mcpprobe.logged(), *faulty())
    assert (run.status, run.out) == (2, "")
    assert said in run.err
    assert "tools/call" not in mcpprobe.methods()


def test_no_validate_sends_it_anyway(mcpprobe):
    run = mcpprobe("call", "echo", "count=many", "ratio=2", "x=1", "--no-validate", *faulty())
    assert run.json == {"count": "many", "ratio": 2, "x": "1"}
    assert mcpprobe("call", "ecko", "--no-validate", *faulty()).status == 4


def test_each_kind_of_content_has_a_rendering(mcpprobe):
    content = [
        {"type": "text", "text": "hi"},
        {"type": "image", "data": BLOB, "mimeType": "image/png"},
        {"type": "audio", "data": BLOB, "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "x://l", "name": "Link"},
        {"type": "resource", "resource": {"uri": "x://t", "text": "inside"}},
    ]
    assert calling(mcpprobe, {"content": content}).out.splitlines() == [
        "hi",
        "[image image/png, 10 bytes; --save DIR writes it]",
        "[audio audio/wav, 10 bytes; --save DIR writes it]",
        "[link x://l: Link]",
        "[resource x://t]",
        "inside",
    ]


def test_structured_content_is_printed_when_there_is_no_text(mcpprobe):
    assert calling(mcpprobe, {"content": [], "structuredContent": {"n": 1}}).json == {"n": 1}


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_saved_files_stay_in_their_folder_and_replace_nothing(mcpprobe, options):
    folder = mcpprobe.folder / "out"
    folder.mkdir()
    (folder / "a.png").write_text("mine")
    uris = ["file:///../../a.png", "x://..%2F..%2Fa.png", "x://..\\.bashrc", "x://.."]
    content = [{"type": "resource", "resource": {"uri": uri, "blob": BLOB}} for uri in uris]
    content.append({"type": "image", "data": BLOB, "mimeType": "image/png"})
    assert calling(mcpprobe, {"content": content}, "--save", "out", *options).status == 0
    saved = {file.name: file.read_bytes() for file in folder.iterdir()}
    names = ["a-2.png", "a-3.png", "bashrc.bin", "resource.bin", "image.png"]
    assert saved == {"a.png": b"mine"} | dict.fromkeys(names, PNG)


@pytest.mark.parametrize(
    ("part", "exact"), [({"blob": BLOB}, PNG), ({"text": "é\x1b\r\nx"}, "é\x1b\r\nx".encode())]
)
def test_read_gives_the_exact_bytes(mcpprobe, part, exact):
    server = mcpprobe.canned({"resources/read": {"contents": [{"uri": "x://a", **part}]}})
    assert mcpprobe("read", "x://a", *server, env={"PYTHONIOENCODING": "ascii"}).stdout == exact


def test_prompt_arguments_are_checked(mcpprobe):
    listed = {"name": "p", "arguments": [{"name": "city", "required": True}]}
    server = mcpprobe.canned({"prompts/list": {"prompts": [listed]}})
    assert "p needs city" in mcpprobe("prompt", "p", *server).err


def test_request_sends_anything(mcpprobe):
    params = json.dumps({"name": "echo", "arguments": {"a": 1}})
    result = mcpprobe("request", "tools/call", params, *faulty()).json
    assert result == {"content": [{"type": "text", "text": '{"a": 1}'}]}
