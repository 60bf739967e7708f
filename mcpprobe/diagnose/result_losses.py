"""Says what a host's model does not get of a tool's result, and what to change."""

from collections import defaultdict

from mcpprobe.hosts.known_hosts import ALL_HOSTS
from mcpprobe.hosts.results.model_result import ModelResult, model_result
from mcpprobe.hosts.results.parts import Cut, ResultLoss, ResultLossKind
from mcpprobe.hosts.results.rules import Defect, KeepLines, PartKind
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject

_PART_NAMES = {
    PartKind.TEXT: "text",
    PartKind.RESOURCE_TEXT: "embedded text",
    PartKind.LINK: "link",
    PartKind.IMAGE: "picture",
    PartKind.IMAGE_BLOB: "picture",
    PartKind.AUDIO: "audio",
    PartKind.BLOB: "embedded file",
    PartKind.STRUCTURE: "structuredContent",
}
_FIT_SCHEMA = "Make structuredContent and outputSchema agree."
# Each pair is what the host refuses, and what to change.
_DEFECTS = {
    Defect.MALFORMED_BLOCK: (
        "a block is of an unknown type or lacks a member",
        "Send only the protocol's blocks, with all their required members.",
    ),
    Defect.INVALID_BASE64: ("some data is not base64", "Send plain base64, with no data: prefix."),
    Defect.NULL_MEMBER: ("a member is null", "Leave out a member that has no value."),
    Defect.NO_MEMBERS: ("the result has no content", "Send content, even if it is empty."),
    Defect.NON_OBJECT_STRUCTURE: (
        "structuredContent is not an object",
        "Make structuredContent an object, or leave it out.",
    ),
    Defect.NON_OBJECT_JSON_TEXT: (
        "the first text is JSON but not an object",
        'Wrap the value in an object, such as {"result": ...}, or add structuredContent.',
    ),
    Defect.OUTPUT_MISMATCH: ("the result does not fit outputSchema", _FIT_SCHEMA),
    Defect.OUTPUT_MISMATCH_IN_ERROR: (
        "the error's structuredContent does not fit outputSchema",
        "Leave structuredContent out of an error.",
    ),
    Defect.TASK_REQUIRED: ("the tool requires a task", 'Make taskSupport "optional".'),
}
_SAY_IN_TEXT = "Say in a text block what the model needs to know."
# Each pair is what the model gets, and what to change.
_LOSSES = {
    ResultLossKind.DROPPED: ("no {part}", _SAY_IN_TEXT),
    ResultLossKind.MAYBE_DROPPED: ("no {part}, at least with a custom provider", _SAY_IN_TEXT),
    ResultLossKind.DEPENDS_ON_MODEL: ("the {part} only if it reads that type", _SAY_IN_TEXT),
    ResultLossKind.REPLACED_BY_STRUCTURE: (
        "structuredContent in place of the {part}",
        "Put the whole answer in structuredContent too, or leave structuredContent out.",
    ),
    ResultLossKind.UNREADABLE_PICTURE: (
        "no picture, as the host cannot read the image",
        "Send a PNG, JPEG, GIF or WebP, with its own mimeType.",
    ),
    ResultLossKind.SENT_AS_BASE64: (
        "{cut}base64 and no {part}",
        "Send a picture as an image block with no structuredContent, and describe other data.",
    ),
    ResultLossKind.SAVED_TO_FILE: ("a file's path in place of the {part}", _SAY_IN_TEXT),
    ResultLossKind.ERROR_FLAG: ("no sign of isError", "Say in the text that the call failed."),
    ResultLossKind.ERROR_DATA: (
        "none of the error's data",
        "Put what the model needs in the error's message.",
    ),
}
_RETURN_LESS = "Return less at a time. Page or filter text, and scale images down."


def losses_in_host(title: str, sent: ModelResult) -> Problem | None:
    """Describe all that one host loses."""
    if not sent.losses:
        return None
    message = f"{title}'s model gets {_what_arrives(sent)}."
    if sent.loses_everything:
        message = f"{title}'s model gets none of the answer:\n  It gets {_what_arrives(sent)}."
    return _problem(message, {title: sent})


def total_loss_in_any_host(tool: JsonObject, result: JsonObject) -> Problem | None:
    """Warn of the hosts whose model gets none of the answer. Only `--as` tells of lesser losses."""
    lost: dict[str, ModelResult] = {}
    # Leave out the tool's schema, since a result that breaks it has its own warning.
    tool = {"_meta": tool.get("_meta")}
    for host in ALL_HOSTS:
        if host.results:
            sent = model_result(host.results, tool, result)
            losses = [loss for loss in sent.losses if _is_worth_volunteering(loss)]
            if losses and sent.loses_everything:
                lost[host.title] = sent._replace(losses=losses)
    if not lost:
        return None
    message = f"In some hosts the model gets none of the answer:\n{words.quote(_by_outcome(lost))}"
    return _problem(message, lost)


def _is_worth_volunteering(loss: ResultLoss) -> bool:
    if loss.defect:
        return loss.defect is Defect.NON_OBJECT_JSON_TEXT
    return loss.kind is not ResultLossKind.ERROR_FLAG


def _by_outcome(results: dict[str, ModelResult]) -> list[str]:
    titles = defaultdict(list)
    for title, sent in results.items():
        titles[_what_arrives(sent)].append(f"{title}'s")
    return [
        f"{', '.join(others)} and {last} models get {outcome}"
        if others
        else f"{last} model gets {outcome}"
        for outcome, (*others, last) in titles.items()
    ]


def _what_arrives(sent: ModelResult) -> str:
    is_cut = any(loss.cut for loss in sent.losses)
    return "; ".join(dict.fromkeys(_describe(loss, is_cut=is_cut) for loss in sent.losses))


def _describe(loss: ResultLoss, *, is_cut: bool) -> str:
    if loss.defect:
        return f"only an error, because {_DEFECTS[loss.defect][0]}"
    if loss.cut:
        return _describe_cut(loss.cut)
    part = _PART_NAMES[loss.part] if loss.part else ""
    return _LOSSES[loss.kind][0].format(part=part, cut="cut " if is_cut else "")


def _describe_cut(cut: Cut) -> str:
    limit, unit = cut.limit, cut.limit.unit.name.lower()
    kept = "only the ends" if cut.keeps_tail else "only the start" if cut.keeps_head else "none"
    most = f"{limit.most:,}"
    if isinstance(limit.keeps, KeepLines):
        most += f", or {limit.keeps.most:,} lines"
    file = ", and a file to read" if limit.saves_file else ""
    return f"{kept} of {cut.size:,} {unit} (the limit is {most}){file}"


def _remedy(loss: ResultLoss) -> str:
    if loss.defect:
        return _DEFECTS[loss.defect][1]
    if loss.kind is ResultLossKind.REPLACED_BY_STRUCTURE and loss.part is PartKind.IMAGE:
        return "Leave structuredContent out of a result that has a picture."
    return _RETURN_LESS if loss.cut else _LOSSES[loss.kind][1]


def _problem(message: str, by_host: dict[str, ModelResult]) -> Problem:
    remedies = (_remedy(loss) for sent in by_host.values() for loss in sent.losses)
    hint = " ".join(dict.fromkeys(remedies))
    return Problem(Cause.RESULT_HAZARD, message, hint, "tools/call", {"hosts": [*by_host]})
