"""Picks the items of a listing that have every word of a search."""

from mcpprobe.model.spec import LIST_KINDS, PROMPTS
from mcpprobe.schema import queries
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.text.jsontext import Json, JsonObject, as_text, dig

_SEARCHED_MEMBERS = ("name", "title", "description", "uri", "uriTemplate")


def search_listing(listing: JsonObject, text: str) -> JsonObject:
    wanted = text.casefold().split()

    def has_words(item: Json, schema: Json) -> bool:
        said = [dig(item, key) for key in _SEARCHED_MEMBERS] + [dig(item, "annotations", "title")]
        searched = " ".join([*map(as_text, said), *queries.properties(schema, schema)]).casefold()
        return all(word in searched for word in wanted)

    return listing | {
        kind.key: [
            item
            for item in listing[kind.key]
            if has_words(item, prompt_schema(item) if kind is PROMPTS else dig(item, "inputSchema"))
        ]
        for kind in LIST_KINDS
        if isinstance(listing.get(kind.key), list)
    }
