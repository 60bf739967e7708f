"""The command that sends the requests on stdin over one connection."""

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.client.client import is_tool_error
from mcpprobe.model.problem import ExitStatus, Failure
from mcpprobe.render.problems import problem_json
from mcpprobe.text.jsontext import JsonObject, dig


async def batch(context: CommandContext, answers: AnswerOptions) -> ExitStatus:
    """Send the requests on stdin, one a line, on one connection.

    Each {"method", "params"} gets one {"result"} or {"error"} line, in order.

    Examples:
      echo '{"method": "tools/list"}' | mcpprobe batch -- python server.py
    """
    from mcpprobe.client import batches

    status, limit = ExitStatus.OK, context.settings.max_message_size
    async with context.connect(answers) as client:
        client.makes_many_calls = True
        async for number, line in batches.stdin_lines(limit):
            reply: JsonObject = {}
            tool = None
            try:
                request = batches.read_request(line, number, limit)
                reply |= {"id": request["id"]} if "id" in request else {}
                method, params = batches.method_and_params(request, number)
                if method == "tools/call":
                    tool = await client.definition(dig(params, "name"))
                reply["result"] = (await client.request(method, params)).result
                is_bad = is_tool_error(method, reply["result"])
            except Failure as failure:
                code = {} if failure.rpc_code is None else {"code": failure.rpc_code}
                reply["error"], is_bad = (
                    problem_json(failure.problem, context.terminal.secrets, with_evidence=True)
                    | code,
                    True,
                )
            context.terminal.output_json(reply, indent=False)
            if tool and not is_bad and "task" not in (params or {}):
                is_bad = await client.check_against_latest(tool, reply["result"]) is not None
            status = ExitStatus.FAILED if is_bad else status
    return status
