"""Refuses the HTTP requests that any server of 2026-07-28 must refuse."""

from base64 import b64encode

from mcpprobe.connect.http.mcp_headers import McpHeaders
from mcpprobe.model.spec import META_CAPABILITIES, META_VERSION, ErrorCode
from mcpprobe.replay.index import ReplayError
from mcpprobe.replay.revisions import request_revision
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig


def validate_request(request: JsonObject, headers: dict[str, str], supported: list[str]) -> None:
    """Raise ReplayError for bad `_meta`, headers that differ from the body, or another revision."""
    params = as_object(request.get("params"))
    revision = request_revision(params)
    if not revision or dig(params, "_meta", META_CAPABILITIES) is None:
        message = f"The _meta of a request must have {META_VERSION} and {META_CAPABILITIES}."
        raise ReplayError(ErrorCode.INVALID_PARAMS, message)
    for name, expected in (
        McpHeaders().headers(revision, as_text(request["method"]), params).items()
    ):
        # A client may encode a name that does not need it.
        encoded = f"=?base64?{b64encode(expected.encode(errors='replace')).decode()}?="
        if headers.get(name) not in (expected, encoded):
            message = f"The {name} header is missing, or differs from the body."
            raise ReplayError(ErrorCode.HEADER_MISMATCH, message)
    if revision not in supported:
        message = "This revision of the protocol is not supported."
        raise ReplayError(
            ErrorCode.UNSUPPORTED_VERSION, message, supported=supported, requested=revision
        )
