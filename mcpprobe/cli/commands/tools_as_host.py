"""Shows a server's tools as a host gives them to its model."""

from collections import defaultdict

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.commands.listing import ListingOptions, show_briefly, show_in_full
from mcpprobe.cli.context import CommandContext
from mcpprobe.diagnose.tool_problems import tool_problems
from mcpprobe.hosts.tools.model_tools import model_tools
from mcpprobe.hosts.tools.rules import ToolRules
from mcpprobe.model.problem import Cause, ExitStatus
from mcpprobe.model.spec import TOOLS
from mcpprobe.render import views
from mcpprobe.text.jsontext import JsonObject, as_text, dig


def show_model_tools(
    context: CommandContext,
    answers: AnswerOptions,
    options: ListingOptions,
    host_title: str,
    rules: ToolRules,
    handshake: JsonObject,
    listing: JsonObject,
    names: list[str],
) -> ExitStatus:
    """Print what the host's model gets.

    `handshake` and `listing` must be masked already, since a host's rewriting could hide a secret
    from the masker.
    """
    server_name = context.server_name(as_text(dig(handshake, "serverInfo", "name")))
    instructions = as_text(handshake.get("instructions"))
    tools, sent_instructions, is_deferred, losses = model_tools(
        rules, listing["tools"], server_name, instructions
    )
    if names or options.search is not None:
        sources = {tool.name: tool.source for tool in tools} | {t.source: t.source for t in tools}
        listing = options.choose(listing, TOOLS, [sources.get(name, name) for name in names])
        by_source = defaultdict(list)
        for tool in tools:
            by_source[tool.source].append(tool)
        chosen = [each["name"] for each in listing["tools"] if isinstance(dig(each, "name"), str)]
        tools = [tool for name in chosen for tool in by_source[name]]
        chosen_names = set(chosen)
        losses = [loss for loss in losses if loss.tool in chosen_names]
    model: JsonObject = {
        "tools": [
            {
                "name": tool.name,
                "source": tool.source,
                "description": tool.description,
                "inputSchema": tool.input_schema,
            }
            for tool in tools
        ],
        "instructions": sent_instructions,
        "deferred": is_deferred,
    }
    if options.brief:
        show_briefly(context, TOOLS, model["tools"])
    elif names and not context.reporter.json:
        sent = {tool["source"]: tool for tool in model["tools"]}
        shown = [each for each in listing["tools"] if each["name"] in sent]
        show_in_full(context, answers, TOOLS, shown, [sent[each["name"]] for each in shown])
    else:
        context.present(
            listing | {"mcpprobe/model": model},
            lambda: views.listings.model_listing(model, host_title, full=options.full),
        )
    for problem in tool_problems(host_title, losses):
        if problem.cause is Cause.TOOL_DROPPED:
            context.reporter.warn(problem)
        else:
            context.reporter.advise(problem)
    return options.status(listing["tools"])
