"""Text in and out: JSON, quoting and wording. It knows nothing of MCP."""
