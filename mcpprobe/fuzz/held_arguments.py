"""The arguments that the user holds fixed, in each tool that has those parameters."""

from collections.abc import Sequence

from mcpprobe.model.problem import UsageError
from mcpprobe.schema.arguments import Arguments
from mcpprobe.schema.dotted_keys import ObjectMembers
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject


def held_schema(held: Arguments, schema: Json) -> JsonObject | None:
    """Return a schema that requires the held values which a tool takes, if it takes any."""
    own = _taken(held, _parameters(schema))
    typed = own.typed(schema)
    return _requiring(typed, {*own.whole, *own.by_key}, "") if typed else None


def require_takers(held: Arguments, tools: Sequence[JsonObject]) -> None:
    """Raise a usage error for a held key that none of the tools has."""
    parameters = [_parameters(tool.get("inputSchema", {})) for tool in tools]
    taken = [_taken(held, each) for each in parameters]
    for key in (*held.whole, *held.by_key):
        if tools and not any(key in each.whole or key in each.by_key for each in taken):
            guess = words.did_you_mean(key, [name for each in parameters for name in each.listed])
            raise UsageError(f"None of the tools to be called has the argument {key}.", guess)


def _parameters(schema: Json) -> ObjectMembers:
    return ObjectMembers(schema, schema, is_top=True)


def _taken(held: Arguments, parameters: ObjectMembers) -> Arguments:
    listed = parameters.listed
    return Arguments(
        {key: value for key, value in held.whole.items() if key in listed},
        {key: values for key, values in held.by_key.items() if parameters.split(key)[0] in listed},
    )


def _requiring(members: JsonObject, given_keys: set[str], prefix: str) -> JsonObject:
    """Return the schema of an object that must have these members, with these values.

    An object that only a dotted key leads into keeps its other members free.
    """
    properties = {
        key: {"const": value}
        if prefix + key in given_keys
        else _requiring(value, given_keys, f"{prefix}{key}.")
        for key, value in members.items()
    }
    return {"type": "object", "properties": properties, "required": list(members)}
