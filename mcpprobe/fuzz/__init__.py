"""The `fuzz` command: looks for valid arguments that crash a tool."""
