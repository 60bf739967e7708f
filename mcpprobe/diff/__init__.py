"""Snapshots of a server's interface, and what changed between two."""
