"""Connections to a server that mcpprobe starts."""
