"""The `doctor` command: tries each configured server as its host would."""
