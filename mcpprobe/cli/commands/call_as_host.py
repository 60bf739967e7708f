"""`call --as HOST`: prints what the host's model gets, and tells what it loses."""

from contextlib import suppress

from mcpprobe.cli.context import CommandContext
from mcpprobe.client.client import Call, CallPlan, Client
from mcpprobe.diagnose.result_losses import losses_in_host
from mcpprobe.diagnose.results import check_result
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.results.model_result import ModelResult, model_result, model_rpc_error
from mcpprobe.hosts.results.rules import ResultRules
from mcpprobe.hosts.tools.model_tools import model_tools
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.render.content import ContentPrinter
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, as_text, dig


async def call_as_host(
    context: CommandContext,
    client: Client,
    plan: CallPlan,
    contents: ContentPrinter,
    host: Host,
    rules: ResultRules,
) -> Call:
    """Make the call. A call that fails still fails, once the model's view of it is printed."""

    def show(result: JsonObject, sent: ModelResult) -> None:
        contents.model_result(result, _as_json(sent))
        if problem := losses_in_host(host.title, sent):
            (context.reporter.warn if sent.loses_everything else context.reporter.advise)(problem)

    await _warn_if_tool_is_lost(context, client, plan, host)
    try:
        made = await client.send(plan, checks_result=False)
    except Failure as failure:
        if failure.problem.cause is Cause.RPC_ERROR:
            error = failure.problem.error
            show({}, model_rpc_error(rules, error.as_json() if error else {}))
        raise
    sent = model_result(rules, made.tool, made.result, is_modern=client.handshake.modern)
    try:
        warning = check_result("tools/call", made.result, client.handshake.revision)
    except Failure:
        show({}, sent)
        raise
    show(made.result, sent)
    if warning:
        context.reporter.warn(warning)
    return made


async def _warn_if_tool_is_lost(
    context: CommandContext, client: Client, plan: CallPlan, host: Host
) -> None:
    if not (host.tools and plan.tool):
        return
    with suppress(Failure):
        tools = [as_object(tool) for tool in as_list((await client.tools()).get("tools"))]
        own_name = as_text(dig(client.handshake.document, "serverInfo", "name"))
        sent = model_tools(host.tools, tools, context.server_name(own_name))
        if all(tool.source != plan.name for tool in sent.tools):
            message = f"{host.title}'s model never gets the tool {words.clip(plan.name)}."
            hint = f"mcpprobe tools --as {host.name} says why."
            context.reporter.warn(Problem(Cause.TOOL_DROPPED, message, hint, "tools/call"))


def _as_json(sent: ModelResult) -> JsonObject:
    content = [
        {"type": "text", "text": part.text}
        if part.picture_type is None
        else {"type": "image", "mimeType": part.picture_type}
        for part in sent.parts
    ]
    return {"content": content, "isError": sent.is_error}
