"""Commands that save a server's interface, as JSON or as a manual, and catch changes to it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mcpprobe import files
from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import (
    CONFIG_OPTIONS,
    HTTP_OPTIONS,
    STDIO_OPTIONS,
    choice_option,
    text_option,
)
from mcpprobe.diff.snapshot import is_whole, read_snapshot, take_snapshot
from mcpprobe.diff.snapshot_masks import remasked, with_bare_masks_filled
from mcpprobe.model.problem import ExitStatus, UsageError
from mcpprobe.model.spec import LIST_KINDS, REVISIONS
from mcpprobe.render import escape
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, dig

Output = Annotated[
    str | None, text_option("--output", "-o", metavar="FILE", help="Replace this file.")
]


async def snapshot(context: CommandContext, answers: AnswerOptions, output: Output = None) -> None:
    """Save the server's interface, for diff.

    The same server gives the same bytes, so the file belongs in git.

    Examples:
      mcpprobe snapshot -o mcp-snapshot.json -- python server.py
    """
    file = _writable(output)
    taken = await _take_snapshot(context, answers)
    _save(context, file, escape.as_json(taken, indent=True) + "\n", taken)


async def docs(
    context: CommandContext,
    answers: AnswerOptions,
    output: Output = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit 1 if that file is stale.")
    ] = False,
) -> ExitStatus:
    """Write the server's reference as Markdown.

    The same server gives the same bytes, so the file belongs in git.

    Examples:
      mcpprobe docs -o REFERENCE.md -- python server.py
      mcpprobe docs -o REFERENCE.md --check -- python server.py
    """
    from mcpprobe.render.reference import reference_page, stale_parts

    if not check:
        file = _writable(output)
        taken = await _take_snapshot(context, answers)
        _save(context, file, reference_page(taken), taken)
        return ExitStatus.OK
    if not output or output == files.STDIN:
        raise UsageError("--check needs the file to check.", "Name it with -o FILE.")
    saved = files.read_text(output) if os.path.exists(output) else None
    fresh = reference_page(await _take_snapshot(context, answers))
    stale = ["it does not exist"] if saved is None else stale_parts(saved, fresh)
    if not stale:
        context.reporter.note(f"{output} is up to date.")
        return ExitStatus.OK
    said = f"{output} is stale:\n{words.quote(stale)}\nRun this without --check to write it.\n"
    context.terminal.output(escape.block(context.terminal.secrets.mask_given(said)))
    return ExitStatus.FAILED


def _writable(output: str | None) -> str | None:
    """Return the file to write, having checked that it can be written, or None for stdout."""
    if output is None or output == files.STDIN:
        return None
    files.require_writable(output)
    return output


async def _take_snapshot(context: CommandContext, answers: AnswerOptions) -> JsonObject:
    async with context.connect(answers, bundled=False) as client:
        return await take_snapshot(client, context.terminal.secrets)


def _save(context: CommandContext, file: str | None, text: str, taken: JsonObject) -> None:
    data = text.encode()
    if file is None:
        context.terminal.output(data)
    elif context.options.strict and context.reporter.warned:
        context.reporter.note(f"There were warnings, so {file} was left as it is.")
    else:
        files.replace_file(Path(file), data)
        counts = ", ".join(words.count(len(taken[kind.key]), kind.noun) for kind in LIST_KINDS)
        context.reporter.note(f"Saved {counts} in {file}.")


class DiffContext(CommandContext):
    """Two files are compared without a server."""

    ALWAYS_CONNECTS = False


async def diff(
    context: DiffContext,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A snapshot, or saved tools --json.")],
    answers: AnswerOptions,
    new: Annotated[
        str | None, typer.Argument(metavar="NEW", help="A second snapshot, in place of a server.")
    ] = None,
    fail_on: Annotated[
        str,
        choice_option(
            "--fail-on", "LEVEL", ("breaking", "review", "any"), "Exit 1 from this level up."
        ),
    ] = "review",
) -> ExitStatus:
    """Compare a snapshot with another, or with a live server.

    Examples:
      mcpprobe diff mcp-snapshot.json -- python server.py
      mcpprobe diff old.json new.json --fail-on any
    """
    from mcpprobe.diff.change import Impact
    from mcpprobe.diff.compare import compare_snapshots
    from mcpprobe.render.diff_report import change_json, changes_text

    before, secrets = read_snapshot(old), context.terminal.secrets
    if new is None:
        context.use_server_variable()
        after = await _live_snapshot(context, answers, before)
        before = remasked(before, secrets)
    elif context.options.server is not None or context.server_command is not None:
        raise UsageError("Compare with a second file or with a server, not both.")
    else:
        unused = (*CONFIG_OPTIONS, *STDIO_OPTIONS, *HTTP_OPTIONS, "protocol", "as_")
        context.options.refuse(unused, "is for a live server, not for two files")
        after = read_snapshot(new)

    before = with_bare_masks_filled(before, after, secrets)
    changes = compare_snapshots(before, after, context.settings.protocol if new is None else None)
    both_whole = is_whole(before) and is_whole(after)
    was, now = (
        dig(each, "serverInfo", "version") if both_whole else None for each in (before, after)
    )
    if context.reporter.json:
        version = {"serverVersion": {"old": was, "new": now}} if was != now else {}
        context.terminal.output_json({"changes": list(map(change_json, changes)), **version})
    else:
        context.terminal.output(changes_text(changes, (was, now), context.terminal.stdout))
    least = min(Impact) if fail_on == "any" else Impact[fail_on.upper()]
    return ExitStatus.FAILED if any(change.level >= least for change in changes) else ExitStatus.OK


async def _live_snapshot(
    context: CommandContext, answers: AnswerOptions, old: JsonObject
) -> JsonObject:
    """Take a snapshot to compare with `old`, under its protocol revision unless one was chosen."""
    is_revision_unset = context.settings.protocol is None and context.behaviour is None
    if is_revision_unset and old.get("protocolVersion") in REVISIONS:
        context.settings = replace(context.settings, protocol=old["protocolVersion"])
    async with context.connect(answers, bundled=False) as client:
        return await take_snapshot(client, context.terminal.secrets, tools_only=not is_whole(old))
