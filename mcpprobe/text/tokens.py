"""How much of a model's context the definitions of tools take."""

from collections.abc import Iterable

from mcpprobe.text.jsontext import Json, as_object, dump

_SENT_TO_THE_MODEL = ("name", "description", "inputSchema")
_BYTES_PER_TOKEN = 4
"""Real definitions take 3.9 to 5.2 bytes a token, so the estimate errs high."""


def estimate_tokens(tools: Iterable[Json]) -> int:
    """Estimate the tokens that a model gets. Hosts do not send it `outputSchema` or icons."""
    sent = [
        {key: tool[key] for key in _SENT_TO_THE_MODEL if key in tool}
        for tool in map(as_object, tools)
    ]
    return round(len(dump(sent, compact=True).encode(errors="replace")) / _BYTES_PER_TOKEN)
