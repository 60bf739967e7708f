"""The interactive shell, which runs commands on one connection."""

from typing import Annotated

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import text_option
from mcpprobe.model.problem import ExitStatus, UsageError


async def shell(
    context: CommandContext,
    answers: AnswerOptions,
    reload: Annotated[
        list[str] | None,
        text_option("--reload", metavar="PATH", help="Restart the server after an edit there."),
    ] = None,
) -> ExitStatus:
    """Take commands on one connection, with Tab completion.

    They are typed as outside, and a tool's name alone calls it. Lines may also come from stdin.

    Examples:
      mcpprobe shell --reload . -- python server.py
      mcpprobe shell -s @db
      echo 'greet name=Ada' | mcpprobe shell
    """
    from mcpprobe.cli.shell.connection import ShellConnection
    from mcpprobe.cli.shell.interpreter import Interpreter

    if reload and context.kept_name:
        raise UsageError(f"--reload cannot change {context.kept_name}; give it to mcpprobe open.")
    connection = ShellConnection(context, context.answers(answers))
    async with connection.open(reload or []):
        interpreter = Interpreter(context, connection)
        is_warned = context.options.strict and context.reporter.warned
        if context.terminal.can_prompt:
            return await interpreter.run_interactively()
        status = await interpreter.run_from_stdin()
    return ExitStatus.FAILED if is_warned else status
