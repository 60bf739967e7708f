"""Describes a server's question that went unanswered, with the option that answers it."""

import re
from collections.abc import Container

from mcpprobe.diagnose.hints import explain, restate
from mcpprobe.model.answerer import ELICITATION, ROOTS, SAMPLING
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.spec import ErrorCode
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig

_OPTIONS = {"elicitation": "--elicit accept", "sampling": "--sample TEXT", "roots": "--root DIR"}
_CAPABILITY = "(elicitation|sampling|roots)"
# The SDKs, and servers that check for themselves, refuse in these words.
_LACKS_CAPABILITY = (
    rf"(?i)\bclient (?:does not|doesn't|did not|must) (?:support|declare|advertise) "
    rf"(?:the )?(?:MCP |form |url |listing )?\W?{_CAPABILITY}"
    rf"|\b{_CAPABILITY}(?: capability)? (?:is |are )?not supported"
    r"(?: by (?:the |this )?client|\W*$)"
    rf"|\({_CAPABILITY}/\w+\): the client.{{0,40}} did not declare"
    rf"|\brequires (?:a client (?:with|that supports) |the client's ){_CAPABILITY}"
)


def unanswered(method: str, params: JsonObject, why: str = "") -> Problem:
    options = _OPTIONS.get(method.partition("/")[0])
    lines = words.clip(as_text(params.get("message")), 2000).splitlines()
    if method == ELICITATION and "url" in params:
        what = "It asks you to visit a page"
        lines.append(as_text(params["url"]))
    elif method == ELICITATION:
        from mcpprobe.schema.outline import outline

        what = "It asks"
        fields = outline(params.get("requestedSchema"))
        for each in fields:
            facts = ", ".join([each.type, *["required"] * each.required, *each.facts])
            lines.append(f"{each.name} ({facts}) {words.clip(each.description, 100)}".strip())
        asked = [each for each in fields if each.required] or fields[:1]
        options = (
            " ".join(f"--answer {quoting.quote(f'{each.name}=VALUE')}" for each in asked) or options
        )
    elif method == SAMPLING:
        what = "It asks for a model's reply to"
        last = dig(next(reversed(as_list(params.get("messages"))), None), "content")
        lines = words.clip(as_text(dig(last, "text")) or words.brief(last), 500).splitlines()
    else:
        what = "It asks for your roots" if method == ROOTS else f"It asks for {method}"
    message = (f"{what}:\n{words.quote(lines)}" if lines else f"{what}.") + (why and f"\n{why}")
    return explain(Cause.INPUT_REQUIRED, message, method=method, params=params, options=options)


def missing_capability(
    said: str, data: Json, offered: Container[str], *, is_recorded: bool
) -> Problem | None:
    """Describe a tool's refusal that asks for a capability which the client did not declare."""
    named = ["".join(groups).lower() for groups in re.findall(_LACKS_CAPABILITY, said[:2000])]
    named += as_object(dig(data, "requiredCapabilities"))
    if not (wanted := [name for name in _OPTIONS if name in named and name not in offered]):
        return None
    capability = " and ".join(wanted)
    options = " ".join(_OPTIONS[name] for name in wanted)
    if "elicitation" in wanted:
        options += ", or fill in its form with --answer KEY=VALUE"
    return explain(
        Reason.CAPABILITY_WANTED,
        f"The tool needs a client that offers {capability}.",
        "tools/call",
        capability=capability,
        options=None if is_recorded else options,
    )


def asked_by_error(problem: Problem) -> Problem | None:
    """Restate an error as a question, if it asks for a capability or for a visit to a page."""
    code, data = problem.code, problem.error and problem.error.data
    visits = as_list(dig(data, "elicitations"))
    if code == ErrorCode.URL_ELICITATION_REQUIRED and visits:
        asked = unanswered(ELICITATION, as_object(visits[0]))
        return restate(problem, Cause.INPUT_REQUIRED, f"{asked.message}\nThen run this again.")
    wanted = [name for name in as_object(dig(data, "requiredCapabilities")) if name in _OPTIONS]
    if code == ErrorCode.MISSING_CAPABILITY and wanted:
        message = f"It needs a client that offers {' and '.join(wanted)}."
        options = " ".join(_OPTIONS[name] for name in wanted)
        return restate(problem, Cause.INPUT_REQUIRED, message, options=options)
    return None
