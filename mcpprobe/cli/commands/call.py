"""Commands that ask a server to do something."""

from pathlib import Path
from typing import Annotated

import typer

from mcpprobe import files
from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import ArgumentOptions, MetaOptions, text_option
from mcpprobe.client.client import is_tool_error
from mcpprobe.diagnose.calls import ToolCall, explained_error, result_problems
from mcpprobe.diagnose.hazards import host_hazards, result_hazards
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.problem import ExitStatus, Failure, UsageError
from mcpprobe.render.content import ContentPrinter
from mcpprobe.text.jsontext import as_list, as_text, dig

Save = Annotated[
    str | None, text_option("--save", metavar="DIR", help="Write images, audio and blobs there.")
]
Output = Annotated[
    str | None,
    text_option("--output", "-o", metavar="FILE", help="Write the one image or blob, or the text."),
]


async def call(
    context: CommandContext,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The tool's name.")],
    arguments: ArgumentOptions,
    meta: MetaOptions,
    answers: AnswerOptions,
    save: Save = None,
    output: Output = None,
) -> ExitStatus:
    """Call a tool.

    Arguments are typed by the tool's schema, and checked before anything is called.

    Examples:
      mcpprobe call greet name=Ada
      mcpprobe call greet name=Ada --as codex
      mcpprobe call chart -o chart.png -- python server.py
      mcpprobe call search query=otters limit=5 tags=a tags=b -- python server.py
      mcpprobe call report issue.title=Crash issue.labels=bug -- python server.py
      mcpprobe call save text@=notes.md 'tags:=["a"]' -- node server.js
    """
    given, contents = arguments.read(context.terminal.secrets), _contents(context, save, output)
    members = meta.read(context.terminal.secrets)
    async with context.connect(answers, may_prompt=True) as client:
        plan = await client.plan(tool, given, validate=not arguments.no_validate, meta=members)
        offered, revision = client.settings.answerer.capabilities, client.handshake.revision
        asked = ToolCall(plan.tool, plan.arguments, offered, revision=revision)
        try:
            if (host := context.host) and host.results:
                from mcpprobe.cli.commands.call_as_host import call_as_host

                made = await call_as_host(context, client, plan, contents, host, host.results)
                hazards = result_hazards(result := made.result)
            else:
                made = await client.send(plan)
                contents.tool_result(result := made.result)
                hazards = result_hazards(result) + host_hazards(made.tool, result)
        except Failure as failure:
            failure.problem = explained_error(asked, failure.problem)
            raise
        if result.get("isError"):
            context.reporter.quote_stderr(failure_lines(made.stderr))
            said = (as_text(dig(part, "text")) for part in as_list(result.get("content")))
            context.reporter.warn_of_withheld_variable("\n".join(said))
        for hazard in (*hazards, *result_problems(asked, result, made.stderr)):
            context.reporter.warn(hazard)
        is_misfit = client.check_output(made.tool, result) is not None
    is_bad = result.get("isError") or is_misfit or contents.failed_to_save
    return ExitStatus.FAILED if is_bad else ExitStatus.OK


async def read(
    context: CommandContext,
    uri: Annotated[str, typer.Argument(metavar="URI", help="The resource's URI or template.")],
    meta: MetaOptions,
    answers: AnswerOptions,
    pairs: Annotated[
        list[str] | None, typer.Argument(metavar="ARG", help="name=value, to fill a template.")
    ] = None,
    save: Save = None,
    output: Output = None,
) -> ExitStatus:
    """Read a resource.

    Redirected to a file, the output is the resource's exact bytes.

    Examples:
      mcpprobe read file:///logo.png -- python server.py > logo.png
      mcpprobe read 'notes://{title}' title=Shopping -- python server.py
    """
    if pairs:
        from mcpprobe.schema.uri_templates import expand

        uri = expand(uri, ArgumentOptions(pairs).read(context.terminal.secrets))
    context.terminal.secrets.add_traffic(uri)
    contents = _contents(context, save, output)
    members = meta.read(context.terminal.secrets)
    async with context.connect(answers, may_prompt=True) as client:
        contents.resource(await client.read(uri, meta=members))
    return ExitStatus.FAILED if contents.failed_to_save else ExitStatus.OK


async def prompt(
    context: CommandContext,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The prompt's name.")],
    arguments: ArgumentOptions,
    meta: MetaOptions,
    answers: AnswerOptions,
    save: Save = None,
) -> ExitStatus:
    """Get a prompt.

    Examples:
      mcpprobe prompt review language=python code@=main.py -- python server.py
    """
    given, contents = arguments.read(context.terminal.secrets), _contents(context, save)
    members = meta.read(context.terminal.secrets)
    async with context.connect(answers, may_prompt=True) as client:
        validate = not arguments.no_validate
        contents.prompt(await client.prompt(name, given, validate=validate, meta=members))
    return ExitStatus.FAILED if contents.failed_to_save else ExitStatus.OK


async def request(
    context: CommandContext,
    method: Annotated[str, typer.Argument(metavar="METHOD", help="Such as tools/list.")],
    answers: AnswerOptions,
    params: Annotated[
        str | None, typer.Argument(metavar="JSON", help="Its params; - is stdin.")
    ] = None,
) -> ExitStatus:
    """Send any request, and print its result as JSON.

    Examples:
      mcpprobe request ping
      mcpprobe request logging/setLevel '{"level": "debug"}' -- python server.py
    """
    if params == files.STDIN:
        params = files.read_text(params)
    sent = None if params is None else files.parse_object(params, "The params")
    context.terminal.secrets.add_traffic(sent)
    async with context.connect(answers) as client:
        result = (await client.request(method, sent)).result
        context.terminal.output_json(result)
    return ExitStatus.FAILED if is_tool_error(method, result) else ExitStatus.OK


def _contents(
    context: CommandContext, save: str | None, output: str | None = None
) -> ContentPrinter:
    if output is not None and save is not None:
        raise UsageError("Give -o or --save, not both.")
    if output not in (None, files.STDOUT):
        files.require_writable(output or "")
    if save is not None:
        try:
            Path(save).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"--save {save}: {error.strerror}.") from None
        files.planned_outputs.append(str(Path(save).resolve()))
    return ContentPrinter(context.reporter, None if save is None else Path(save), output)
