"""Pictures on a terminal, and -o."""

import re
from base64 import b64encode
from io import BytesIO

import pytest
from PIL import Image

from tests.support.terminal import OnTerminal

QUERY = "\x1b[c"
TEXT = {"type": "text", "text": "a chart"}
TOOLS = {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}


def picture(size=(400, 200), kind="PNG", mode="RGB"):
    Image.new(mode, size, "red").save(file := BytesIO(), kind)
    return file.getvalue()


def block(data):
    return {"type": "image", "mimeType": "image/png", "data": b64encode(data).decode()}


def returning(mcpprobe, *content, **members):
    return mcpprobe.canned({"tools/list": TOOLS, "tools/call": {"content": content, **members}})


def screen_of(mcpprobe, *words, **env):
    terminal = OnTerminal(mcpprobe, *words, env={"LINES": "24"} | env)
    assert terminal.finish() == 0
    return terminal.screen


@pytest.mark.parametrize(("size", "drawn"), [((400, 100), (80, 10)), ((100, 440), (10, 22))])
def test_half_blocks_fit_the_window_where_the_terminal_is_silent(mcpprobe, size, drawn):
    screen = screen_of(mcpprobe, "call", "t", *returning(mcpprobe, block(picture(size)), TEXT))
    above, _, below = screen.partition("[image image/png")
    rows = [line.count("▀") for line in above.splitlines() if "▀" in line]
    assert (max(rows), len(rows)) == drawn
    assert "a chart" in below


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["JPEG", "GIF", "WEBP"])
def test_read_and_prompt_draw_too(mcpprobe, kind):
    image = block(picture((4, 2), kind))
    results = {
        "prompts/list": {"prompts": [{"name": "t"}]},
        "prompts/get": {"messages": [{"role": "user", "content": image}]},
        "resources/read": {
            "contents": [{"uri": "a:b", "mimeType": "image/x", "blob": image["data"]}]
        },
    }
    for words in (["read", "a:b"], ["prompt", "t"]):
        assert screen_of(mcpprobe, *words, *mcpprobe.canned(results)).count("▀") == 4


@pytest.mark.slow
def test_a_terminal_with_graphics_gets_them(mcpprobe):
    words = ["call", "t", *returning(mcpprobe, block(picture()))]
    terminal = OnTerminal(mcpprobe, *words, env={"SSH_CONNECTION": "so it waits longer"})
    terminal.expect(QUERY)
    terminal.type("\x1b[6;20;10t\x1b[?62;4c")
    assert terminal.finish() == 0
    assert re.search(r'\x1bP[\d;]*q"1;1;400;200', terminal.screen)
    assert "\x1b_Ga=T" in screen_of(mcpprobe, *words, TERM="xterm-kitty")


@pytest.mark.slow
def test_typed_input_is_left_for_the_next_reader(mcpprobe):
    terminal = OnTerminal(mcpprobe, "shell", *returning(mcpprobe, block(picture((4, 2)))))
    terminal.expect(">")
    terminal.type("t\rping\rexit\r")
    assert terminal.finish() == 0
    assert "▀" in terminal.screen
    assert " ms" in terminal.screen.partition("[image")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "why"),
    [
        (picture()[:200], "it is damaged"),
        (picture(kind="BMP"), "it is no PNG"),
        (picture((7000, 7000), mode="1"), "it has over 40,000,000 pixels"),
    ],
    ids=["cut", "bmp", "huge"],
)
def test_a_picture_that_is_not_usable_gets_its_reason(mcpprobe, data, why):
    screen = screen_of(mcpprobe, "call", "t", *returning(mcpprobe, block(data)))
    assert f"not drawn, since {why}" in screen


@pytest.mark.slow
@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_a_plain_terminal_gets_what_a_pipe_does(mcpprobe, env):
    words = ["call", "t", *returning(mcpprobe, block(picture()))]
    screen = screen_of(mcpprobe, *words, **env)
    assert mcpprobe(*words).out.strip() in screen
    assert "▀" not in screen
    assert QUERY not in screen


def test_nothing_is_imported_without_a_picture(mcpprobe):
    words = ["call", "t", *returning(mcpprobe, TEXT)]
    screen = screen_of(mcpprobe, *words, PYTHONPROFILEIMPORTTIME="1")
    assert "mcpprobe.render.content" in screen
    assert not re.search("PIL|textual_image|render.graphics", screen)


def test_o_writes_the_one_binary_or_else_the_text(mcpprobe):
    file, data = mcpprobe.folder / "out", picture()
    run = mcpprobe("call", "t", "-o", file, *returning(mcpprobe, TEXT, block(data)))
    assert (run.status, run.out, file.read_bytes()) == (0, "a chart\n", data)
    assert mcpprobe("call", "t", "-o", "-", *returning(mcpprobe, TEXT, block(data))).stdout == data
    assert mcpprobe("call", "t", "-o", file, *returning(mcpprobe, TEXT)).out == ""
    assert file.read_text() == "a chart"
    blob = {"resources/read": {"contents": [{"uri": "a:b", "blob": block(data)["data"]}]}}
    assert mcpprobe("read", "a:b", "-o", file, *mcpprobe.canned(blob)).status == 0
    assert file.read_bytes() == data


def test_o_writes_nothing_for_several_binaries_or_an_error(mcpprobe):
    image = block(picture())
    several = mcpprobe("call", "t", "-o", "out", *returning(mcpprobe, image, image))
    assert (several.status, several.out.count("[image")) == (1, 2)
    assert "--save" in several.err
    failed = mcpprobe("call", "t", "-o", "out", *returning(mcpprobe, TEXT, isError=True))
    assert (failed.status, failed.out) == (1, "a chart\n")
    assert not (mcpprobe.folder / "out").exists()
    assert mcpprobe("call", "t", "-o", "out", *returning(mcpprobe)).status == 1
    assert not (mcpprobe.folder / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_o_to_stdout_gives_a_pipe_the_bytes_once_and_a_terminal_only_text(mcpprobe, output):
    words = ["-o", output, *returning(mcpprobe, {"type": "text", "text": "a\x1b[31m"})]
    assert mcpprobe("call", "t", "--as", "codex", *words).out == "a\x1b[31m"
    assert "a\x1b[31m" not in screen_of(mcpprobe, "call", "t", *words)


def test_sixteen_bit_grey_is_not_white(mcpprobe):
    Image.new("I;16", (1, 2), 0x8000).save(file := BytesIO(), "PNG")
    words = returning(mcpprobe, block(file.getvalue()))
    assert "2;128;128;128" in screen_of(mcpprobe, "call", "t", *words, COLORTERM="truecolor")
