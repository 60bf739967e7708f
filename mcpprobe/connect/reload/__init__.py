"""Restarts a server when its files change, for `--reload`."""
