"""Hints for what an experiment has found. They come first, since they rest on no guess."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.problem import Cause, Difference, Reason

# fmt: off
HINTS = (
    Hint(Cause.HTTP_STATUS, "Use -s {answersAt} --transport {transport}",
         in_config="Make the entry's transport {transport}, and its URL {answersAt}"),
    Hint(Cause.HTTP_STATUS, "Use -s {answersAt}", in_config="Make the entry's URL {answersAt}"),
    Hint(Reason.NOT_LISTENING,
         "If that is the server, it listens on the other address family only. Use -s {listening}",
         in_config="It listens on the other address family only. Make the entry's URL {listening}"),
    Hint(Difference.FOLDER,
         "The host starts it in {hostsChoice}. Give it full paths, or start it in its own folder."),
    Hint(Difference.CAPABILITY,
         "Look at what the server does for a client with {hostsChoice}. It may ask a client "
         "something only after notifications/initialized, and must keep reading meanwhile."),
    Hint(Difference.DISCOVER,
         "Have the server answer a method that it lacks with the error -32601, and carry on."),
    Hint(Difference.REVISION,
         "Have the server speak {hostsChoice}, or answer it with a revision that it does speak."),
)
# fmt: on
