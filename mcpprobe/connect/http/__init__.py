"""Connections over Streamable HTTP and SSE."""
