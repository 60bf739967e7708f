"""Shows exactly what an MCP server says and, when it does not work, why."""

__version__ = "0.4.0"
