"""The commands. Each is a thin function over the package of the same name, or the Client."""
