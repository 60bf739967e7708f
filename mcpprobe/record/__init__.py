"""The `record` command: relays between a host and its server, and writes down what passes."""
