"""Hints for the faults and the risks that are found in a host's config file."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.problem import Cause, Reason

# fmt: off
HINTS = (
    Hint(Cause.CONFIG_INVALID, "{change}"),
    Hint(Cause.CONFIG_INVALID, 'Move it under "{key}".'),
    Hint(Cause.CONFIG_INVALID, "Write each backslash twice, or use forward slashes.",
         parser="escape"),
    Hint(Reason.FILE_ENCODING, "Save the file as UTF-8 with no mark."),
    Hint(Reason.LOOSE_SYNTAX, "Take them out."),
    Hint(Reason.REPEATED_KEY, "Merge the two, or rename one."),
    Hint(Cause.CONFIG_INVALID, "Move the entry to {file_read}."),
    Hint(Reason.NOTHING_LOADED, "Correct that, and the other servers load again."),
    Hint(Reason.KEY_IGNORED, 'Its own key for that is "{meant}".'),
    Hint(Reason.KEY_IGNORED, "Switch the server off in the host, or remove the entry.",
         field=["disabled", "enabled"]),
    Hint(Reason.KEY_IGNORED, 'Put them in "command", after the program.', field=["args"],
         command_is_array=[True]),
    Hint(Reason.KEY_IGNORED, "Write the variables in the entry.", field=["envFile"]),
    Hint(Cause.CONFIG_INVALID, "Add a remote server as a connector, in the app.", field=["url"]),
    Hint(Cause.CONFIG_INVALID, "Use absolute paths instead.", field=["cwd"]),
    Hint(Reason.KEY_IGNORED, "Take it out."),
    Hint(Cause.CONFIG_INVALID, "Edit the file at that place."),
    Hint(Cause.VARIABLE_UNSET,
         "Only the editor can look that up. To try the server here, write the value in its place.",
         needsEditor=[True]),
    Hint(Cause.VARIABLE_UNSET, "Give it with: {options}"),
    Hint(Cause.VARIABLE_UNSET, "Set it in this shell, and where the host is started."),
    Hint(Cause.AMBIGUOUS_SERVER, "Name the host too, as in {example}, or give --config FILE."),
    Hint(Cause.AMBIGUOUS_SERVER, "Pick one with --config FILE."),
    Hint(Reason.BATCH_FILE, 'If it does not start there, update the host, or make "cmd" the '
         'command and put "/c", {program} first in the args.'),
    Hint(Cause.HOST_ENVIRONMENT, "Use the absolute path: {absolute}"),
    Hint(Cause.HOST_ENVIRONMENT, "Use an absolute path."),
    Hint(Cause.PLACEHOLDER_LEFT, "{change}"),
    Hint(Cause.PLACEHOLDER_LEFT, "Write the real value."),
    Hint(Cause.LAUNCHER_OPTION, 'Add "{option}" to the args, right after {after}.'),

    Hint(Cause.LITERAL_CREDENTIAL,
         "If the file was ever shared, replace the credential. Write this in its place: {form}"),
    Hint(Cause.LITERAL_CREDENTIAL,
         "If the file was ever shared, replace the credential. Keep it in a user-level file."),
    Hint(Cause.UNPINNED_PACKAGE, "Name the release that you reviewed: {pinned}"),
    Hint(Cause.SHARED_TOOL_NAME, "If the model picks the wrong one, turn the other off."),
)
# fmt: on
