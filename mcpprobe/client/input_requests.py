"""Sends a request, and answers the questions that the server asks before its result."""

from mcpprobe.connect.connection import Connection
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.questions import asked_by_error, unanswered
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.model.spec import META_CAPABILITIES, META_LOG_LEVEL, TASKS_EXTENSION
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, dig
from mcpprobe.wire.conversation import Exchange

MOST_ROUNDS = 10
_SECONDS_BEFORE_RETRY = 0.2


def with_meta(
    connection: Connection, method: str, params: JsonObject | None, *, takes_tasks: bool = False
) -> JsonObject | None:
    """Add the capabilities and the log level, which 2026-07-28 wants in every request."""
    settings, given = connection.settings, (params or {}).get("_meta", {})
    if not connection.handshake.modern or not isinstance(given, dict):
        return params
    offered = settings.answerer.capabilities
    if takes_tasks or method.startswith("tasks/"):
        offered = offered | {"extensions": {TASKS_EXTENSION: {}}}
    meta: JsonObject = {META_CAPABILITIES: offered}
    if settings.log_level:
        meta[META_LOG_LEVEL] = settings.log_level
    return {**(params or {}), "_meta": meta | given}


async def ask(connection: Connection, method: str, params: JsonObject | None) -> Exchange:
    """Send a request, and send it again with answers for as long as its result asks questions.

    Before 2026-07-28 that never happens: questions come to the connection as requests.
    """
    sent = params
    earlier: Exchange | None = None
    for _ in range(MOST_ROUNDS + 1):
        try:
            exchange = await connection.request(method, with_meta(connection, method, sent))
        except Failure as failure:
            asked = asked_by_error(failure.problem)
            raise Failure(asked.during(method)) if asked else failure from None
        if earlier:
            exchange.began, exchange.stderr = earlier.began, earlier.stderr + exchange.stderr
        earlier, result = exchange, exchange.result
        if result.get("resultType") != "input_required" or not connection.handshake.modern:
            return exchange
        sent = {
            k: v for k, v in (params or {}).items() if k not in ("inputResponses", "requestState")
        }
        if questions := as_object(result.get("inputRequests")):
            sent["inputResponses"] = await answer_all(connection, questions, method)
        else:
            import asyncio

            await asyncio.sleep(_SECONDS_BEFORE_RETRY)
        if "requestState" in result:
            sent["requestState"] = result["requestState"]
    message = f"The server still asks after {MOST_ROUNDS} rounds, which is the limit."
    raise Failure(explain(Cause.INPUT_REQUIRED, message, method, rounds=MOST_ROUNDS))


async def answer_all(connection: Connection, questions: dict[str, Json], phase: str) -> JsonObject:
    answers = {}
    for key, question in questions.items():
        method, params = as_text(dig(question, "method")), as_object(dig(question, "params"))
        try:
            answers[key] = await connection.settings.answerer.answer(method, params)
        except Failure as failure:
            raise Failure(failure.problem.during(phase)) from None
        if answers[key] is None:
            raise Failure(unanswered(method, params).during(phase))
    return answers
