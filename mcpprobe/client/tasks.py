"""Follows a task to its result, under 2025-11-25 and under the extension of 2026-07-28."""

import asyncio
import time
from contextlib import suppress

from mcpprobe.client.input_requests import answer_all, ask, with_meta
from mcpprobe.connect.connection import Connection
from mcpprobe.diagnose.broken_messages import rpc_error
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text
from mcpprobe.wire.messages import error_in

_PHASE = "tools/call"
_ENDED = ("completed", "failed", "cancelled")
_SECONDS_TO_CANCEL = 2
_DEFAULT_POLL_MS, _LEAST_POLL_MS = 1000, 50


async def follow(connection: Connection, task: JsonObject) -> JsonObject:
    """Wait for a task's result. The timeout bounds the whole task, and giving up cancels it."""
    named = {"taskId": task.get("taskId")}
    try:
        task = await _poll(connection, task)
        if connection.handshake.modern:
            return _outcome(task)
        # This request stays open until the task ends. The server's questions come meanwhile.
        result = (await connection.request("tasks/result", named)).result
        task = {"status": "completed"}
        return result
    finally:
        connection.observer.on_task_status(None)
        if task.get("status") not in _ENDED:
            with suppress(Failure):
                await connection.request(
                    "tasks/cancel",
                    with_meta(connection, "tasks/cancel", named),
                    timeout=_SECONDS_TO_CANCEL,
                )


async def _poll(connection: Connection, task: JsonObject) -> JsonObject:
    named, answerer = {"taskId": task.get("taskId")}, connection.settings.answerer
    deadline = time.monotonic() + connection.settings.timeout - answerer.seconds_spent
    answered: set[str] = set()
    while True:
        task = (await ask(connection, "tasks/get", named)).result
        status = task.get("status")
        if status in _ENDED or (status == "input_required" and not connection.handshake.modern):
            return task
        connection.observer.on_task_status(as_text(task.get("statusMessage")) or as_text(status))
        questions = as_object(task.get("inputRequests"))
        if new := {key: each for key, each in questions.items() if key not in answered}:
            answers = await answer_all(connection, new, _PHASE)
            await ask(connection, "tasks/update", {**named, "inputResponses": answers})
            answered |= new.keys()
        if (left := deadline + answerer.seconds_spent - time.monotonic()) <= 0:
            waited = words.duration(connection.settings.timeout)
            message = f"The task was still {words.brief(status)} after {waited}, and was cancelled."
            raise Failure(explain(Cause.TIMEOUT, message, "tasks/get", task=task))
        interval = task.get("pollIntervalMs", task.get("pollInterval"))
        interval = interval if isinstance(interval, int | float) else _DEFAULT_POLL_MS
        await asyncio.sleep(min(max(interval, _LEAST_POLL_MS), left * 1000, 60_000) / 1000)


def _outcome(task: JsonObject) -> JsonObject:
    if task["status"] == "completed":
        return as_object(task.get("result"))
    if error := error_in({"jsonrpc": "2.0", "error": task.get("error")}):
        raise Failure(rpc_error(error, _PHASE))
    said = words.clip(as_text(task.get("statusMessage")), 500)
    message = f"The task ended as {task['status']}, with no result. {said}".strip()
    raise Failure(explain(Cause.RPC_ERROR, message, _PHASE, task=task))
