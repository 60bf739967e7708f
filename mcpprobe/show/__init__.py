"""The `show` command: explains a recording, and judges both sides of it."""
