"""What Tab offers. Most of it is the server's text, which is shown escaped and inserted quoted."""

import shlex
from collections.abc import AsyncGenerator, Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from mcpprobe.cli.shell import grammar
from mcpprobe.cli.shell.catalogue import Catalogue
from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import PROMPTS, RESOURCES, TEMPLATES, TOOLS, ListKind
from mcpprobe.render import escape
from mcpprobe.schema.suggestions import Suggestion, suggest
from mcpprobe.schema.uri_templates import variables
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig

_LONGEST_ASIDE = 200
_LISTS = {
    "call": [TOOLS],
    "tools": [TOOLS],
    "prompt": [PROMPTS],
    "prompts": [PROMPTS],
    "read": [RESOURCES, TEMPLATES],
}


class TabCompleter(Completer):
    def __init__(self, catalogue: Catalogue, secrets: Secrets) -> None:
        self._catalogue, self._secrets = catalogue, secrets

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        return ()  # the prompt uses the next method

    async def get_completions_async(
        self, document: Document, event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        before, typed, length = grammar.split_unfinished(document.text_before_cursor)
        for each in await self._suggestions(before, typed):
            if not each.text.isprintable() or self._secrets.find_credentials(each.text):
                continue
            kind = f"{each.type}, required" if each.required else each.type
            aside = ": ".join(filter(None, (kind, each.description.strip().partition("\n")[0])))
            yield Completion(
                shlex.quote(each.text) + " " * each.is_finished,
                -length,
                display=escape.line(each.text),
                display_meta=escape.line(self._secrets.mask_output(aside)[:_LONGEST_ASIDE]),
            )

    async def _suggestions(self, before: list[str], typed: str) -> list[Suggestion]:
        if before in ([], ["help"]):
            commands = grammar.summaries()
            tools = [each for each in await self._names(TOOLS, typed) if each.text not in commands]
            return _starting(typed, commands) + tools
        if before[0] in grammar.OWN_COMMANDS:
            return _starting(typed, {"on": "", "off": ""}) if before == ["trace"] else []
        command, *rest = before if before[0] in grammar.LINE_COMMANDS else ["call", *before]
        options = grammar.options_of(command)
        if typed.startswith("-"):
            return _starting(typed, {name: said for name, (said, _) in options.items()})
        valued = {name for name, (_, takes_value) in options.items() if takes_value}
        if before[-1] in valued:
            return []
        neighbours = zip(["", *rest], rest, strict=False)
        plain = [word for last, word in neighbours if last not in valued and word[:1] != "-"]
        if plain and command in ("call", "prompt", "read"):
            return await self._arguments(command, plain[0], plain[1:], typed)
        return [each for kind in _LISTS.get(command, ()) for each in await self._names(kind, typed)]

    async def _names(self, kind: ListKind, typed: str) -> list[Suggestion]:
        items = await self._catalogue.items(kind)
        return _starting(typed, {name: _description(each) for name, each in items.items()})

    async def _arguments(
        self, command: str, name: str, pairs: list[str], typed: str
    ) -> list[Suggestion]:
        given = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
        if command == "call":
            tool = (await self._catalogue.items(TOOLS)).get(name)
            found = suggest(dig(tool, "inputSchema"), typed)
            # An array takes its key again.
            return [e for e in found if e.text.removesuffix("=") not in given or "[]" in e.type]
        key, equals, value = typed.partition("=")
        if equals:
            is_prompt = command == "prompt"
            reference = (
                {"type": "ref/prompt", "name": name}
                if is_prompt
                else {"type": "ref/resource", "uri": name}
            )
            values = await self._catalogue.values(reference, key, value, given)
            return [Suggestion(f"{key}={each}", "", "", is_finished=True) for each in values]
        if command == "prompt":
            listed = as_list(dig((await self._catalogue.items(PROMPTS)).get(name), "arguments"))
        else:
            try:
                listed = [
                    {"name": each, "required": must} for each, must in variables(name).items()
                ]
            except UsageError:
                return []
        return [
            Suggestion(f"{key}=", "string", _description(each), each.get("required") is True)
            for each in listed
            if (key := as_text(dig(each, "name"))) and key.startswith(typed) and key not in given
        ]


def _starting(typed: str, descriptions: dict[str, str]) -> list[Suggestion]:
    return [
        Suggestion(word, "", description, is_finished=True)
        for word, description in descriptions.items()
        if word.startswith(typed)
    ]


def _description(item: JsonObject) -> str:
    return as_text(item.get("description")) or as_text(item.get("title"))
