"""The `replay` command: serves a recording as a mock server."""
