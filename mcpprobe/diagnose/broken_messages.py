"""Describes a broken message, on any transport."""

import re
from dataclasses import replace

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.stderr import last_lines
from mcpprobe.diagnose.validation_errors import shortened
from mcpprobe.model.problem import Cause, ErrorReply, Problem, Reason
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, dump
from mcpprobe.wire import flaws
from mcpprobe.wire.frames import decode_for_display

_MOST_QUOTED_LINES = 4


def _tail(text: str, length: int) -> str:
    return text if len(text) <= length else "..." + text[-length:]


def noise(flaw: flaws.Noise) -> Problem:
    what = "is not a JSON-RPC message:" if flaw.lines == 1 else "are not JSON-RPC. The first:"
    first = words.clip(flaw.first, 200)
    quoted = words.quote([first or "(an empty line)"])
    message = f"{words.count(flaw.lines, 'line')} on stdout {what}\n{quoted}"
    return explain(Cause.STDOUT_NOISE, message, line=first, count=flaw.lines)


def not_utf8(flaw: flaws.NotUtf8) -> Problem:
    around = _tail(decode_for_display(flaw.before), 30) + words.clip(
        decode_for_display(flaw.bad + flaw.after), 40
    )
    message = f"{decode_for_display(flaw.bad)} at byte {flaw.offset} is not UTF-8:\n"
    message += f"{words.quote([around])}\n"
    message += "Clients show \ufffd in its place, or drop the message."
    return explain(Cause.INVALID_UTF8, message, bytes=flaw.bad.hex(), offset=flaw.offset)


def repeated_keys(flaw: flaws.RepeatedKeys) -> Problem:
    keys = ", ".join(map(words.brief, flaw.keys[:5]))
    message = f"A message has {keys} twice in one object. The last value is shown here, "
    message += "but some clients take the first, or refuse the message."
    return explain(Cause.DUPLICATE_KEY, message, keys=flaw.keys[:5])


def too_deep(flaw: flaws.DeepMessage) -> Problem:
    message = f"The server sent a message nested more than {flaw.limit} levels deep."
    return explain(Cause.MESSAGE_TOO_DEEP, message, limit=flaw.limit)


def too_large(flaw: flaws.LargeMessage) -> Problem:
    message = f"A message passed the limit of {words.size(flaw.limit)}."
    if flaw.start:
        message += f" It begins:\n{words.quote([words.clip(decode_for_display(flaw.start))])}"
    return explain(Cause.MESSAGE_TOO_LARGE, message, limit=flaw.limit)


def misframed(flaw: flaws.Misframed, method: str) -> Problem:
    cause, before, body, after = flaw
    begins, dropped = words.clip(body), "Clients drop such a line and then time out."

    def found(what: str, quoted: list[str], so: str, **evidence: Json) -> Problem:
        message = f"The reply to {method} came, but {what}:\n{words.quote(quoted)}\n{so}"
        return explain(cause, message, method, **evidence)

    match cause:
        case Cause.CONTENT_LENGTH_FRAMING:
            so = "That is the framing of the Language Server Protocol (LSP), not of MCP."
            return found("behind a header", [before, begins], so, line=before)
        case Cause.BYTE_ORDER_MARK:
            what = "the bytes EF BB BF stand before it"
            return found(what, [before + begins], dropped, bytes="efbbbf")
        case Cause.TEXT_BEFORE_MESSAGE:
            what = f"{words.count(len(before.encode()), 'byte')} stand before it on the same line"
            shown = words.clip(words.clip(before, 50) + begins)
            return found(what, [shown], dropped, before=words.clip(before, 200))
        case Cause.MULTILINE_JSON:
            lines = [words.clip(line.rstrip()) for line in body[:4000].split("\n")]
            number = body.count("\n") + 1
            so = "Clients read each line as a message, so they read none of these."
            return found(f"on {number:,} lines", lines[:_MOST_QUOTED_LINES], so, lines=number)
    if before:
        seam = _tail(before, 30) + words.clip(body, 40)
        return found("on the same line as the message before it", [seam], dropped, line=seam)
    ends = _tail(body, 48) + words.clip(after, 24)
    so = "Clients wait for the newline until they time out."
    return found("no newline follows it", [ends], so, line=ends)


def utf16(flaw: flaws.Utf16, method: str) -> Problem:
    begins = flaw.start.hex(" ").upper()
    message = f"The reply to {method} is UTF-16, not UTF-8. It begins:\n{words.quote([begins])}"
    is_marked = flaw.start.startswith((b"\xff\xfe", b"\xfe\xff"))
    cause = Cause.BYTE_ORDER_MARK if is_marked else Cause.INVALID_JSON
    return explain(cause, message, method, bytes=flaw.start.hex())


def unreadable(text: str, method: str) -> Problem:
    try:
        jsontext.parse(text)
    except ValueError as error:
        place = getattr(error, "pos", 0)
        reason = getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")
        around = _tail(text[:place], 40) + words.clip(text[place : place + 1000], 30)
        message = f"In the reply to {method}, at character {place + 1}: {reason}."
        message += "\n" + words.quote([around])
        is_constant = re.compile("NaN|-?Infinity").match(text, place)
        kind = Reason.NOT_A_NUMBER if is_constant else Cause.INVALID_JSON
        return explain(kind, message, method, offset=place, line=around)
    message = f'The reply to {method} lacks "jsonrpc": "2.0":\n{words.quote([words.clip(text)])}'
    return explain(Cause.INVALID_MESSAGE, message, method, member="jsonrpc")


def wrong_id(flaw: flaws.WrongId, method: str) -> Problem:
    sent, reply = flaw
    received = words.brief(reply["id"]) if "id" in reply else "none"
    message = f"{method} was sent with the id {dump(sent)}, but a reply "
    message += f"came with the id {received}:\n{words.quote_message(reply)}"
    return explain(Cause.WRONG_ID, message, method, sent=sent, received=reply.get("id"))


def id_retyped(flaw: flaws.IdRetyped) -> Problem:
    message = f"The request had the id {dump(flaw.sent)}, its reply {dump(flaw.received)}."
    return explain(Cause.ID_TYPE_CHANGED, f"{message} Strict clients do not match them.")


def notification_answered(flaw: flaws.NotificationAnswered) -> Problem:
    after = flaw.method or "a line that is no request"
    message = f"After {after}, it sent a reply to no request:\n{words.quote_message(flaw.reply)}"
    return explain(Cause.NOTIFICATION_ANSWERED, message)


def invalid_reply(flaw: flaws.InvalidReply, method: str) -> Problem:
    message = f"In the reply to {method}, {flaw.how}:\n{words.quote_message(flaw.reply)}"
    return explain(Cause.INVALID_MESSAGE, message, method, member=flaw.member)


def invalid_request(flaw: flaws.InvalidRequest) -> Problem:
    message = (
        f"Clients refuse this request, because {flaw.how}:\n{words.quote_message(flaw.request)}"
    )
    return explain(Cause.INVALID_REQUEST, message)


def error_text(error: ErrorReply) -> str:
    lines = words.clip(shortened(error.message), 2000).splitlines()
    if error.data not in (None, ""):
        lines.append(f"data: {words.brief(error.data, 1000)}")
    return words.quote(lines)


def echoed(method: str) -> Problem:
    message = f"It repeats what it is sent: {method} came back unchanged, in place of a reply."
    return explain(Reason.ECHO, message, method)


def rpc_error(sent: JsonObject, method: str, meanwhile: bytes = b"") -> Problem:
    error = ErrorReply.read(sent)
    message = f"{method} failed with error {error.code}:\n{error_text(error)}"
    if stderr := last_lines(meanwhile):
        message += f"\nMeanwhile it wrote to stderr:\n{words.quote(stderr)}"
    said = error.as_json() | {"stderr": "\n".join(stderr) or None}
    return replace(explain(Cause.RPC_ERROR, message, method, **said), error=error)
