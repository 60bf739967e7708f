"""The command line: options and thin commands."""
