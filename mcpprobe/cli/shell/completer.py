"""Tab at the shell's prompt. The server's text is shown escaped, and is inserted quoted."""

import shlex
from collections.abc import AsyncGenerator, Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from mcpprobe.cli.completion import engine
from mcpprobe.cli.shell import grammar
from mcpprobe.cli.shell.splitting import split_unfinished
from mcpprobe.model.suggestion import Suggestion
from mcpprobe.render import escape
from mcpprobe.secrets.registry import Secrets

_LONGEST_DESCRIPTION = 200


class TabCompleter(Completer):
    def __init__(self, catalog: engine.Catalog, secrets: Secrets) -> None:
        self._catalog, self._secrets = catalog, secrets

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        return ()  # The prompt calls only `get_completions_async`.

    async def get_completions_async(
        self, document: Document, event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        before, typed, length = split_unfinished(document.text_before_cursor)
        for each in await self._suggestions(before, typed):
            if not each.text.isprintable() or self._secrets.find_known(each.text):
                continue
            kind = f"{each.type}, required" if each.required else each.type
            about = ": ".join(filter(None, (kind, each.description.strip().partition("\n")[0])))
            yield Completion(
                shlex.quote(each.text) + " " * each.is_finished,
                -length,
                display=escape.line(each.text),
                display_meta=escape.line(self._secrets.mask_known(about)[:_LONGEST_DESCRIPTION]),
            )

    async def _suggestions(self, before: list[str], typed: str) -> list[Suggestion]:
        if before in ([], ["help"]):
            commands = grammar.summaries()
            tools = await engine.suggest_names(self._catalog, "call", typed)
            callable_by_name = [each for each in tools if each.text not in commands]
            return engine.suggest_words(commands, typed) + callable_by_name
        if before == ["trace"]:
            return engine.suggest_words({"on": "", "off": ""}, typed)
        if before[0] in grammar.OWN_COMMANDS:
            return []
        command, *rest = before if before[0] in grammar.LINE_COMMANDS else ["call", *before]
        if typed.startswith("-"):
            return engine.suggest_options(grammar.line_command(command), typed)
        options = engine.visible_options(grammar.line_command(command))
        take_values = {name for name, option in options.items() if not option.is_flag}
        if before[-1] in take_values:
            return []
        positionals = [
            word
            for previous, word in zip(["", *rest], rest, strict=False)
            if previous not in take_values and not word.startswith("-")
        ]
        if not positionals or command not in ("call", "prompt", "read"):
            return await engine.suggest_names(self._catalog, command, typed)
        name, *pairs = positionals
        given = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
        return await engine.suggest_arguments(self._catalog, command, name, typed, given)
