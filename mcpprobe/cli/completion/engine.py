"""Suggests a command's options, the names in a server's lists, and the arguments that they take.

Tab in the user's own shell and Tab in `mcpprobe shell` both ask here. Each reads its own kind of
line, brings a Catalog, and escapes the suggestions for its own screen.
"""

from collections.abc import Mapping
from typing import Any, Protocol

from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import PROMPTS, RESOURCES, TEMPLATES, TOOLS, ListKind
from mcpprobe.model.suggestion import Suggestion
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.schema.suggestions import suggest
from mcpprobe.schema.uri_templates import variables
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_text, dig

_LISTS_BY_COMMAND = {
    "call": [TOOLS],
    "bench": [TOOLS],
    "tools": [TOOLS],
    "fuzz": [TOOLS],
    "prompt": [PROMPTS],
    "prompts": [PROMPTS],
    "read": [RESOURCES, TEMPLATES],
}


class Catalog(Protocol):
    """Where the engine learns what a server offers."""

    async def items(self, kind: ListKind) -> dict[str, JsonObject]:
        """The items of one of the server's lists, by name."""

    async def values(
        self, reference: JsonObject, name: str, typed: str, others: dict[str, str]
    ) -> list[str] | None:
        """The server's suggestions for an argument's value, or None if it is not to be asked."""

    def describe(self, item: Json) -> str:
        """The text to show beside the name of an item or of a prompt's argument."""


def by_name(kind: ListKind, listing: JsonObject) -> dict[str, JsonObject]:
    """Map names to items. Of two with one name keep the first, which is the one that is called."""
    items: dict[str, JsonObject] = {}
    for each in listing[kind.key]:
        if name := as_text(dig(each, kind.identity)):
            items.setdefault(name, each)
    return items


def suggest_words(descriptions: Mapping[str, str], typed: str) -> list[Suggestion]:
    return [
        Suggestion(word, description=description, is_finished=True)
        for word, description in descriptions.items()
        if word.startswith(typed)
    ]


def visible_options(command: Any) -> dict[str, Any]:
    """The options in a Typer command's help, under each of their spellings."""
    return {
        name: each
        for each in command.params
        if each.param_type_name == "option" and not each.hidden
        for name in each.opts
    }


def suggest_options(command: Any, typed: str) -> list[Suggestion]:
    helps = {name: option.help or "" for name, option in visible_options(command).items()}
    return suggest_words(helps, typed)


async def suggest_names(catalog: Catalog, command: str, typed: str) -> list[Suggestion]:
    """Suggest the tools, prompts or resources that a command can name."""
    found = []
    for kind in _LISTS_BY_COMMAND.get(command, ()):
        items = await catalog.items(kind)
        found += suggest_words({name: catalog.describe(items[name]) for name in items}, typed)
    return found


async def suggest_arguments(
    catalog: Catalog, command: str, name: str, typed: str, given: dict[str, str]
) -> list[Suggestion]:
    """Suggest the arguments of the tool, prompt or template `name`, less those already given."""
    kinds = _LISTS_BY_COMMAND.get(command, [])
    if TOOLS in kinds:
        tool = (await catalog.items(TOOLS)).get(name)
        return _not_yet_given(suggest(dig(tool, "inputSchema"), typed), given)
    if not kinds:
        return []
    is_prompt = PROMPTS in kinds
    key, equals, value = typed.partition("=")
    reference = (
        {"type": "ref/prompt", "name": name} if is_prompt else {"type": "ref/resource", "uri": name}
    )
    if equals and (values := await catalog.values(reference, key, value, given)) is not None:
        return [Suggestion(f"{key}={each}", is_finished=True) for each in values]
    if is_prompt:
        return _not_yet_given(await _prompt_arguments(catalog, name, typed), given)
    return _not_yet_given(_template_variables(name, typed), given)


def _not_yet_given(found: list[Suggestion], given: dict[str, str]) -> list[Suggestion]:
    """Drop the keys that were given, except those of arrays, which take one item each time."""
    return [each for each in found if each.text.removesuffix("=") not in given or "[]" in each.type]


async def _prompt_arguments(catalog: Catalog, name: str, typed: str) -> list[Suggestion]:
    prompt = (await catalog.items(PROMPTS)).get(name, {})
    descriptions = {
        f"{as_text(dig(each, 'name'))}=": catalog.describe(each)
        for each in as_list(prompt.get("arguments"))
    }
    return [
        each._replace(description=descriptions.get(each.text, ""))
        for each in suggest(prompt_schema(prompt), typed)
    ]


def _template_variables(template: str, typed: str) -> list[Suggestion]:
    try:
        required = variables(template)
    except UsageError:
        return []
    found = (Suggestion(f"{name}=", "string", required=required[name]) for name in required)
    return [each for each in found if each.text.startswith(typed)]
