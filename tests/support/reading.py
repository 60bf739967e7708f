"""Reads what mcpprobe prints the way that a shell or a Markdown viewer would."""

import shlex
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mcpprobe.cli.options import ArgumentOptions
from mcpprobe.render.example_commands import call_line
from mcpprobe.schema.arguments import check_arguments
from mcpprobe.secrets.registry import Secrets

_OURS = {
    "root", "heading", "paragraph", "inline", "text", "code_inline", "hardbreak", "fence",
    "table", "thead", "tbody", "tr", "th", "td",
}  # fmt: skip


def arguments_in_line(tool):
    """What the tool's printed line would send. Fails if `call` would refuse it."""
    program, command, name, *words = shlex.split(call_line(tool, []))
    assert (program, command, name) == ("mcpprobe", "call", tool["name"])
    given = ArgumentOptions(args=words[1]) if words[:1] == ["--args"] else ArgumentOptions(words)
    arguments = given.read(Secrets()).typed(tool["inputSchema"])
    check_arguments(arguments, tool["inputSchema"], name, "")
    return arguments


def _text(node):
    return "".join(map(_text, node.children)) if node.children else node.content or " "


@dataclass
class Page:
    nodes: list

    def headings(self, tag):
        return [_text(each) for each in self.nodes if each.type == "heading" and each.tag == tag]

    @property
    def rows(self):
        rows = (each for each in self.nodes if each.type == "tr")
        return [[_text(cell).strip() for cell in row.children] for row in rows]

    @property
    def text(self):
        blocks = (each for each in self.nodes if each.type in ("paragraph", "fence"))
        return " ".join(" ".join(map(_text, blocks)).split())


def read_markdown(text):
    """Fails on any construct that mcpprobe does not write, such as HTML, a link or a list."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    nodes = list(SyntaxTreeNode(tokens).walk())
    assert {each.type for each in nodes} <= _OURS
    return Page(nodes)
