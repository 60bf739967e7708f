"""Finds the server's problems in a trace file, with no process and no clock."""

from mcpprobe.show.server_checks import ServerChecks
from mcpprobe.show.timeline import ProblemEvent
from mcpprobe.text import jsontext
from mcpprobe.wire.recordings.format import from_json


def server_problems(frames):
    checks_by_connection, events = {}, []
    for frame in frames:
        if frame.connection not in checks_by_connection:
            checks_by_connection[frame.connection] = ServerChecks(frame)
        events += checks_by_connection[frame.connection].feed(frame)
    for checks in checks_by_connection.values():
        events += checks.finish()
    return [event for event in events if isinstance(event, ProblemEvent)]


def causes_in(trace):
    frames = [from_json(jsontext.parse(x.decode()), 0) for x in trace.read_bytes().splitlines()]
    return [event.problem.cause.id for event in server_problems(frames)]
