"""Describes a prompt's arguments as a schema, so that they are typed and checked like a tool's."""

from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_text, dig


def prompt_schema(prompt: Json) -> JsonObject:
    """Return the schema of an object with one string for each of the prompt's arguments."""
    listed = named_arguments(prompt)
    return {
        "type": "object",
        "properties": {each["name"]: {"type": "string"} for each in listed},
        "additionalProperties": not listed and {"type": "string"},
        "required": list({each["name"]: None for each in listed if each.get("required") is True}),
    }


def named_arguments(prompt: Json) -> list[JsonObject]:
    return [each for each in as_list(dig(prompt, "arguments")) if as_text(dig(each, "name"))]
