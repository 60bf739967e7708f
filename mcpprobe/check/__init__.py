"""Tests a server against the spec and against the limits of hosts.

`gather` sends every probe and keeps what came back as `Facts`. `judge` then applies each rule of
`rules` to those facts, with no I/O.
"""
