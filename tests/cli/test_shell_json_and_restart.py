"""JSON as it is typed in the shell and outside it, `restart`, and builds that are out of date."""

import os
import shlex

import pytest

from mcpprobe.cli.shell.splitting import split_line, split_unfinished
from mcpprobe.connect.reload.builds import BuiltPrograms
from mcpprobe.model.target import StdioTarget
from tests.support.running import script


@pytest.mark.parametrize(
    "word",
    ['t:=["a", "b"]', 'f={"id": "it\'s ]"}', '{"a": "\\""}', '--meta=k:="x y"', 't:=["a", ]'],
)
def test_json_is_one_word_with_or_without_single_quotes(word):
    assert split_line(f"x {word} {shlex.quote(word)} n=1") == ["x", word, word, "n=1"]
    assert split_unfinished(f"x {word} n") == (["x", word], "n", 1)


@pytest.mark.parametrize(
    "line", ["t:='[\"a\"]'", 't:=[\\"a\\"]', 'a="b c" ""', "a=[b c=d]", "{a}/b"]
)
def test_other_words_are_split_as_in_a_posix_shell(line):
    assert split_line(line) == shlex.split(line)


@pytest.mark.parametrize("words", [["t:=[a,b]"], ["--args", "{a:b}"], ["--meta", "k:=x"]])
def test_json_that_lost_its_quotes_gets_a_hint(mcpprobe, words):
    error = mcpprobe("call", "greet", "--json", *words).error
    assert (error["cause"], "double quotes" in error["hint"]) == ("usage", True)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--reload", "."]])
def test_restart_gives_a_new_server(mcpprobe, options):
    lines = b"grow\nsprout\nrestart\nsprout\ngrow"
    run = mcpprobe("shell", *options, *script("tracker.py"), stdin=lines)
    assert run.out.splitlines() == ["Grown.", "Sprouted.", "Grown."]
    assert "The server was restarted." in run.err
    assert "no tool sprout" in run.err


@pytest.mark.parametrize(
    ("command", "source", "is_stale"),
    [
        ("node dist/index.js", "tool.ts", True),
        ("./own-server", "main.go", True),
        ("node index.js", "tool.ts", False),
        ("python server.py", "tool.py", False),
    ],
)
def test_only_a_built_program_is_stale(tmp_path, command, source, is_stale):
    program, changed = tmp_path / command.split()[-1], [str(tmp_path / source)]
    program.parent.mkdir(exist_ok=True)
    program.write_bytes(b"\0")
    os.utime(program, (1, 1))
    builds = BuiltPrograms(StdioTarget(tuple(command.split()), {}, cwd=str(tmp_path)), [])
    (tmp_path / source).touch()
    assert bool(builds.stale_program(changed)) == is_stale
    program.touch()
    assert builds.stale_program(changed) is None
