"""Hints for a server that says nothing in time, or nothing of its own."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.problem import Cause, Reason
from mcpprobe.model.spec import HANDSHAKES
from mcpprobe.wire.flaws import PingOutcome

_OWN_STDIN = "Give children their own stdin: stdin=DEVNULL in Python, stdio: 'ignore' in Node."
_AS_UTF8 = "Read stdin as UTF-8; for Python, {utf8}."
_IF_SLOW = "If it is only slow, raise {timeout}{or_none}."

# fmt: off
HINTS = (
    Hint(Cause.TIMEOUT, "It seems to be an HTTP server. Start it yourself, then use -s {address}",
         in_config='It seems to be an HTTP server. Give it the argument that makes it serve '
         'stdio. Or start it yourself, and give the entry the URL {address} in place'
         ' of a command.'),
    Hint(Reason.NO_EVENT,
         "A proxy in between may be buffering the stream. Send X-Accel-Buffering: no, or turn "
         "its buffering off."),
    Hint(Reason.NO_HEADERS,
         "Check the address and the network. If it is only slow, raise {timeout}."),
    Hint(Cause.TIMEOUT, "It may be waiting for a yes. Give npx the -y option.",
         output=r"Ok to proceed|Need to install"),
    Hint(Reason.HELD_BACK,
         "Most likely the handler, or a program that it runs, reads stdin and waited for its end. "
         "Otherwise this one reply is not flushed."),
    Hint(Cause.TIMEOUT, _IF_SLOW, late=[True]),
    Hint(Cause.TIMEOUT, f"It drops what it cannot decode. {_AS_UTF8}",
         non_ascii=[True], ping=[PingOutcome.ANSWERED]),
    Hint(Cause.TIMEOUT,
         f"The child most likely takes the messages that are meant for the server. {_OWN_STDIN} "
         "Otherwise the child is only slow, so raise {timeout}.",
         child=".", ping=[PingOutcome.READ]),
    Hint(Cause.TIMEOUT,
         f"It most likely waits for the child. {_IF_SLOW} Otherwise the child may wait for input. "
         f"{_OWN_STDIN}",
         child="."),
    Hint(Cause.TIMEOUT,
         "It is busy with earlier work, or its reader has stopped, so {unread:,} bytes wait. "
         f"Keep reading stdin while handlers run. {_IF_SLOW}",
         replied_before=[True]),
    Hint(Cause.TIMEOUT,
         f"Its loop is blocked, so look for a blocking call in the handler. {_IF_SLOW} Otherwise "
         f"its reader may have failed on the request's text. {_AS_UTF8}",
         non_ascii=[True]),
    Hint(Cause.TIMEOUT,
         "If it is only slow to start, raise {timeout}. Otherwise check that it serves stdio, "
         "and reads one JSON message a line.",
         phase=HANDSHAKES),
    Hint(Cause.TIMEOUT, f"{_IF_SLOW} Otherwise the handler waits for something, or never replies.",
         ping=[PingOutcome.ANSWERED]),
    Hint(Cause.TIMEOUT,
         f"{_IF_SLOW} Its loop seems blocked meanwhile, so look for a blocking call in the "
         "handler.",
         ping=list(PingOutcome)),
    Hint(Cause.TIMEOUT, _IF_SLOW),
    Hint(Cause.UNFLUSHED_STDOUT,
         "Flush stdout after each message; in Python, use flush=True or -u. If it does, it is "
         "only slow, so raise {timeout}."),
    Hint(Reason.ECHO,
         "Check the command: this program repeats its input. A terminal does that too, so leave "
         "out docker's -t."),
    Hint(Cause.CHANGE_IGNORED,
         "If you made the change, there is nothing to fix: the next command gets it. If a program "
         "keeps writing there, name the file in .gitignore, or give --reload a narrower PATH."),
    Hint(Cause.LATE_CRASH,
         "The reply stands, but a host would lose the server here. {see_log} all that "
         "it writes to stderr."),
)
# fmt: on
