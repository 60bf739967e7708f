"""The `bench` command: measures a tool under load."""
