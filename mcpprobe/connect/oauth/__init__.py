"""Signing in to an HTTP server."""
