"""Connections to servers, all through the SDK."""
