"""Tests a server against the spec and against host limits: gather once, then judge."""
