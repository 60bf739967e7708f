"""Connections that outlive a command. A background process, the holder, keeps each."""
