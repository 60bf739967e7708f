"""Describes each fault that a host can show in a recording."""

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject
from mcpprobe.wire import flaws
from mcpprobe.wire.flaws import Flaw
from mcpprobe.wire.frames import decode_for_display

_REQUIRED_ANSWER_MEMBERS: dict[str, dict[str, type | tuple[type, ...]]] = {
    "roots/list": {"roots": list},
    "elicitation/create": {"action": str},
    "sampling/createMessage": {"role": str, "content": (dict, list), "model": str},
}
_ELICITATION_ACTIONS = ("accept", "decline", "cancel")


def unreadable_lines(lines: list[bytes], *, has_newline: bool = True) -> Problem:
    """Describe consecutive lines from the host, none of which is a message."""
    first = lines[0]
    if first.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        fault = "starts with a byte-order mark"
    elif first.lower().startswith(b"content-length:"):
        fault = "has a Content-Length header, as in the Language Server Protocol"
    elif not _is_json(b"\n".join(lines)):
        fault = "is not JSON"
    elif len(lines) > 1:
        fault = f"spans {len(lines):,} lines"
    else:
        fault = 'lacks "jsonrpc": "2.0"' if has_newline else "has no newline after it"
    quoted = words.quote([words.clip(decode_for_display(first[:1000]).rstrip())])
    return explain(Cause.HOST_INVALID_MESSAGE, f"What the host sent {fault}:\n{quoted}")


def _is_json(data: bytes) -> bool:
    try:
        jsontext.parse(decode_for_display(data))
    except ValueError:
        return False
    return True


def flawed_message(flaw: Flaw) -> Problem:
    match flaw:
        case flaws.InvalidRequest(request, how):
            message = f"In a request of the host's, {how}:\n{words.quote_message(request)}"
        case flaws.NotUtf8():
            message = f"In a message of the host's, {decode_for_display(flaw.bad)} is not UTF-8."
        case flaws.RepeatedKeys(keys):
            message = f"A message of the host's has {words.brief(keys[0])} twice in one object."
        case flaws.IdRetyped(sent, received):
            message = f"The server asked with the id {words.brief(sent)}, "
            message += f"and the host replied with {words.brief(received)}."
            return explain(Cause.HOST_INVALID_ANSWER, message)
        case _:
            message = "The server cannot read a message of the host's."
    return explain(Cause.HOST_INVALID_MESSAGE, message)


def incomplete_initialize(params: JsonObject) -> Problem | None:
    needed = {"protocolVersion": str, "capabilities": dict, "clientInfo": dict}
    lacking = [
        name
        for name, expected_type in needed.items()
        if not isinstance(params.get(name), expected_type)
    ]
    message = f"The host's initialize has no valid {' or '.join(lacking)}."
    return explain(Cause.HOST_INVALID_MESSAGE, message, "initialize") if lacking else None


def early_request(method: str) -> Problem:
    return explain(Cause.HOST_EARLY_REQUEST, f"The host sent {method} before initialize.", method)


def second_handshake() -> Problem:
    message = "The host sent initialize, though its server/discover had succeeded."
    return explain(Cause.HOST_SECOND_GREETING, message, "initialize")


def ended_session(method: str, *, by_host: bool) -> Problem:
    how = "it had ended with DELETE" if by_host else "the server had already refused with 404"
    message = f"The host sent {method} in a session that {how}."
    return explain(Cause.HOST_ENDED_SESSION, message, method)


def undeclared_request(method: str, capability: str) -> Problem:
    message = f"The host sent {method}, but the server does not declare {capability}."
    return explain(Cause.HOST_UNDECLARED_REQUEST, message, method, capability=capability)


def undeclared_question(method: str, capability: str) -> Problem:
    message = f"The server sent {method}, but the host does not declare {capability}."
    return explain(Reason.UNDECLARED_QUESTION, message, method, capability=capability)


def reused_id(method: str, request_id: Json) -> Problem:
    message = f"The host sent {method} with the id {words.brief(request_id)}, as it had before."
    return explain(Cause.HOST_REUSED_ID, message, method, id=request_id)


def no_answer(method: str, seconds: float) -> Problem:
    message = f"The server sent {method}, and had no reply after {words.duration(seconds)}."
    return explain(Cause.HOST_NO_ANSWER, message, method, seconds=seconds)


def stray_answer(reply: JsonObject) -> Problem:
    message = (
        f"The host sent a reply whose id is that of no open request:\n{words.quote_message(reply)}"
    )
    return explain(Cause.HOST_INVALID_ANSWER, message)


def refused_answer(method: str, capability: str) -> Problem:
    message = f"The host declares {capability}, but says that it has no method {method}."
    return explain(Cause.HOST_INVALID_ANSWER, message, method)


def invalid_answer(method: str, outcome: JsonObject | flaws.InvalidReply) -> Problem | None:
    if isinstance(outcome, flaws.InvalidReply):
        shown, how = outcome.reply, outcome.how
    elif "task" not in outcome and (member := _wrong_member(method, outcome)):
        shown, how = outcome, f"{member} is missing or wrong"
    else:
        return None
    message = f"In the host's reply to {method}, {how}:\n{words.quote_message(shown)}"
    return explain(Cause.HOST_INVALID_ANSWER, message, method)


def _wrong_member(method: str, result: JsonObject) -> str | None:
    for name, expected_type in _REQUIRED_ANSWER_MEMBERS.get(method, {}).items():
        value = result.get(name)
        if not isinstance(value, expected_type) or (
            name == "action" and value not in _ELICITATION_ACTIONS
        ):
            return name
    return None
