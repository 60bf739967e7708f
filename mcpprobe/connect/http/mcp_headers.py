"""The headers in which HTTP mirrors a request, so that gateways need not read its body."""

from mcp.shared import inbound

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem, UsageError
from mcpprobe.model.spec import MODERN
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig

_NAME_PARAMETER = {
    **inbound.NAME_BEARING_METHODS,
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}


def header_annotation_error(input_schema: Json) -> str | None:
    """What is wrong with the schema's `x-mcp-header` annotations, if anything."""
    return inbound.find_invalid_x_mcp_header(input_schema)


class McpHeaders:
    def __init__(self) -> None:
        self.schemas: dict[str, Json] | None = None
        """The input schema of each tool, once a list has been seen."""

    def learn(self, page: JsonObject) -> Problem | None:
        """Note a page of tools, and warn of those that HTTP clients must drop."""
        tools = as_list(page.get("tools"))
        schemas = {as_text(dig(tool, "name")): dig(tool, "inputSchema") for tool in tools}
        self.schemas = (self.schemas or {}) | schemas
        faults = [
            f"{name}: {fault}"
            for name in schemas
            if (fault := header_annotation_error(schemas[name]))
        ]
        message = f"HTTP clients must drop these tools:\n{words.quote(faults[:8])}"
        return explain(Cause.INVALID_DEFINITION, message, "tools/list") if faults else None

    def headers(self, revision: str, method: str, params: JsonObject) -> dict[str, str]:
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: revision}
        if revision != MODERN:
            return headers
        headers[inbound.MCP_METHOD_HEADER] = inbound.encode_header_value(method)
        name = params.get(_NAME_PARAMETER.get(method, ""))
        if not isinstance(name, str):
            return headers
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
        if method == "tools/call" and (schema := dig(self.schemas, name)):
            if fault := header_annotation_error(schema):
                raise UsageError(f"{name} cannot be called over HTTP: {fault}.")
            arguments = as_object(params.get("arguments"))
            headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return headers
