"""The `shell` command: lines from a terminal or from stdin, run on one connection."""
