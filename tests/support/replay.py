"""Judging a trace file, with no process and no clock."""

from mcpprobe.show.server_checks import Judgement, Review
from mcpprobe.text import jsontext
from mcpprobe.wire.recordings.format import from_json


def judgements(frames):
    reviews, items = {}, []
    for frame in frames:
        if frame.connection not in reviews:
            reviews[frame.connection] = Review(frame)
        items += reviews[frame.connection].feed(frame)
    for review in reviews.values():
        items += review.finish()
    return [item for item in items if isinstance(item, Judgement)]


def causes_in(trace):
    frames = [from_json(jsontext.parse(x.decode()), 0) for x in trace.read_bytes().splitlines()]
    return [judgement.problem.cause.id for judgement in judgements(frames)]
