"""The tables of hints. `hint` explains how a row is matched."""

from mcpprobe.diagnose.hint_tables import (
    argument_hints,
    config_hints,
    entry_hints,
    experiment_hints,
    http_hints,
    launcher_hints,
    message_hints,
    process_hints,
    runtime_hints,
    timeout_hints,
)

HINTS = (
    *experiment_hints.HINTS,
    *argument_hints.HINTS,
    *entry_hints.HINTS,
    *launcher_hints.HINTS,
    *runtime_hints.HINTS,
    *process_hints.HINTS,
    *timeout_hints.HINTS,
    *message_hints.HINTS,
    *http_hints.HINTS,
    *config_hints.HINTS,
)
"""Every hint, in the order in which they are tried."""
