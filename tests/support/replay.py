"""Finds the server's problems in a trace file, with no process and no clock."""

from mcpprobe.show.server_checks import Review
from mcpprobe.show.timeline import Judgement
from mcpprobe.text import jsontext
from mcpprobe.wire.recordings.format import from_json


def judgements(frames):
    checks_by_connection, events = {}, []
    for frame in frames:
        if frame.connection not in checks_by_connection:
            checks_by_connection[frame.connection] = Review(frame)
        events += checks_by_connection[frame.connection].feed(frame)
    for checks in checks_by_connection.values():
        events += checks.finish()
    return [event for event in events if isinstance(event, Judgement)]


def causes_in(trace):
    frames = [from_json(jsontext.parse(x.decode()), 0) for x in trace.read_bytes().splitlines()]
    return [event.problem.cause.id for event in judgements(frames)]
