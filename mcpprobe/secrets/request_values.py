"""Finds the credentials among the values that the user has mcpprobe send in a request."""

from collections.abc import Iterator

from mcpprobe.secrets.registry import Secrets
from mcpprobe.secrets.secret_names import is_secret_name
from mcpprobe.secrets.secret_shapes import is_issued, is_token
from mcpprobe.text.jsontext import Json


def register_credentials(values: Json, secrets: Secrets) -> None:
    """Register the credentials at any depth of the values for masking.

    A value that only looks random is usually an id. It is left visible, because the command that
    repeats the request needs it.
    """
    for name, text in named_texts(values):
        if names_a_credential(name, text):
            secrets.add_setting(name, text)
        elif not is_token(text) or is_issued(text):
            secrets.add_setting("", text)


def names_a_credential(name: str, text: str) -> bool:
    """An argument named `key` is usually an entry's name, unless its value looks random."""
    return is_secret_name(name) and (name != "key" or is_token(text))


def named_texts(value: Json, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string and integer as text, with the name of the member that holds it."""
    if isinstance(value, dict):
        for key, each in value.items():
            # A key of `_meta` may have a prefix, as in `com.example/token`.
            yield from named_texts(each, key.rpartition("/")[2])
    elif isinstance(value, list):
        for each in value:
            yield from named_texts(each, name)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield name, str(value).strip()
