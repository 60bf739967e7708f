"""Hints that only a configured server gets, since they depend on its entry or its host."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.problem import Cause, Reason

_WITHHELD = "Your shell has {variable}, but {host_title} does not pass it on."


def _passing_a_variable(kind: Cause | Reason, as_host: str) -> tuple[Hint, ...]:
    return (
        Hint(
            kind,
            "{host_title} passes your shell's {variable} on, but this run did not. " + as_host,
            host_passes=["yes"],
        ),
        Hint(kind, _WITHHELD + ' Add "{variable}" to the entry\'s "{passing_key}" list.'),
        Hint(kind, _WITHHELD + ' Set {variable} {in_env}, to "{variable_form}".'),
        Hint(kind, _WITHHELD + " Set {variable} {in_env}."),
    )


# fmt: off
HINTS = (
    *_passing_a_variable(Cause.SERVER_EXITED,
                         "To start it as its host does, run: mcpprobe doctor {entry_name}"),
    *_passing_a_variable(Reason.VARIABLE_WITHHELD,
                         "To start it as its host does, add --as {host_name}"),
    Hint(Cause.TOOL_DROPPED, "Give the entry a shorter name, or have the server shorten these.",
         depends_on_name=[True]),
    Hint(Cause.TOOL_DROPPED, "Switch some tools off, in the host or in the server.",
         too_many=[True]),
    Hint(Cause.TOOL_DROPPED,
         "The server must change that definition, so update it or tell its author. Until then, "
         'name the tool in the entry\'s "{without_key}".'),
    Hint(Cause.TOOL_DROPPED,
         "The server must change that definition, so update it or tell its author. Until then, "
         "switch the tool off in the host."),
    Hint(Cause.TOOL_CHANGED, "If the model misuses the server, tell its author."),
    Hint(Cause.CREDENTIAL_MASKED, "If the server is yours, keep credentials out of what it lists."),
    Hint(Reason.NO_TOOLS, 'Write those names in the entry\'s "{only_key}", or take that key out.'),
    Hint(Reason.NO_TOOLS,
         "It may need an argument or a credential before it offers any. Otherwise it registers "
         "them only after it has begun to serve."),
    Hint(Reason.EXITS_WHEN_IDLE,
         "A server must run until its stdin closes. Look for a main function that returns, an idle "
         "timer, or a background task that fails."),
    Hint(Reason.PING_FAILED, "Have the server answer ping with {{}}, or update the host."),
    Hint(Reason.CREDENTIALS_REFUSED,
         'Check the token in the variable that "{token_key}" names, or in "{headers_key}". Or '
         "leave it out, and sign in from the host."),
)
# fmt: on
