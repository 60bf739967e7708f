"""From evidence to a cause and a hint. Nothing here talks to a server."""
