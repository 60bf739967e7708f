"""Finds what is wrong with an entry without starting its server.

A fault is an error if the entry cannot work in its host, and a warning if that is only likely.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from mcpprobe.config.discovery import PHASE, ConfigFile
from mcpprobe.config.entries import Entry, fault_of
from mcpprobe.config.locations import Machine
from mcpprobe.config.placeholders import PlaceholderExpander
from mcpprobe.diagnose.containers import container_run
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.miswritten_arguments import ArgumentFault, program_fault, split_path
from mcpprobe.doctor.entry_keys import KeyFault, key_faults, keys_outside_entries, spelling_fault
from mcpprobe.doctor.placeholder_advice import what_to_write
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.target import StdioTarget
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, dump

_SHELLS = ("sh", "bash", "zsh", "cmd", "powershell", "pwsh", "mcp-remote")
_EXAMPLE_VALUE = re.compile(
    r"(?<![a-z])(your|insert|replace|enter)[_ -]?([a-z]+[_ -]){0,4}(api)?"
    r"(key|token|secret|password|id|here|me)\b"
    r"|(?:^|[= ])<[a-z][\w -]+>$|^/(absolute/)?path/to/|^(changeme|x{5,}|todo)$",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"[\w./\\-]+\.(py|[cm]?js|ts|sh|rb|jar|dll)")


def _error(kind: Cause | Reason, message: str, **evidence: Json) -> Problem:
    return explain(kind, message, PHASE, **evidence).as_error()


def _warning(kind: Cause | Reason, message: str, **evidence: Json) -> Problem:
    return explain(kind, message, PHASE, **evidence).as_warning()


def check_file(config: ConfigFile) -> list[Problem]:
    host, file = config.location.host.name, config.location.file
    is_certain = config.location.host.source.is_measured
    outcome = "loads no server from it" if is_certain else "is likely to refuse it"
    make_problem = _error if is_certain else _warning
    found = [
        make_problem(reason, f"{file} has {syntax}, so {host} {outcome}.")
        for reason, syntax in config.refused_syntax()
    ]
    return found + [
        _warning(Reason.REPEATED_KEY, f'{file} has "{key}" twice, and only the last is read.')
        for key in config.repeated_keys
    ]


def check_top_level(config: ConfigFile) -> list[Problem]:
    if not (keys := ", ".join(map(dump, keys_outside_entries(config)))):
        return []
    message = f"The top of the file has {keys}, which only a server's entry can have."
    change = f"Move that into the server's entry, {config.location.host.keys[0]}.NAME."
    make_problem = _warning if config.entries else _error
    return [make_problem(Cause.CONFIG_INVALID, message, change=change)]


def check_entry(entry: Entry) -> Iterator[Problem]:
    host, defined = entry.location.host, entry.definition
    if entry.location.is_stray:
        files = host.project_files if entry.location.project else Machine().user_files(host)
        message = f"{host.name} never looks for servers in this file."
        if entry.location.is_system:
            message = f"{host.name} skips this file, since not only root can change it."
        yield _error(Cause.CONFIG_INVALID, message, file_read=str(files[0]))
    elif entry.key not in host.keys:
        where = f'under "{entry.key}"' if entry.key else "at the top of the file"
        message = f'It stands {where}, but {host.name} reads "{host.keys[0]}".'
        change = None
        if misspelt := spelling_fault(entry.key, host.keys[0]):
            message = f"The key {misspelt}, so {host.name} does not read it."
            change = f'Write it as "{host.keys[0]}".'
        yield _error(Cause.CONFIG_INVALID, message, key=host.keys[0], change=change)
    if entry.is_repeated:
        message = f"The file has {entry.name} twice, and only the last is read."
        yield _warning(Reason.REPEATED_KEY, message)
    yield from _check_fields(entry)
    written = {"url": defined.url, "cwd": defined.cwd}
    for what in host.refuses:
        if written.get(what):
            message = f"{host.name} is likely to refuse or ignore this entry's {what}."
            yield _warning(Cause.CONFIG_INVALID, message, field=what)
    texts = {
        **{f"args[{index}]": word for index, word in enumerate(defined.command[1:])},
        **{f"env.{name}": value for name, value in defined.env.items()},
        **{f"headers.{name}": value for name, value in defined.headers.items()},
        "command": "".join(defined.command[:1]),
        "url": defined.url or "",
    }
    for place, text in texts.items():
        if found := _EXAMPLE_VALUE.search(re.sub(r"\$?\{[^}]*\}", "", text)):
            message = f"{place} looks like an example that was left in: {found[0].strip('= ')}"
            yield _warning(Cause.PLACEHOLDER_LEFT, message)
    yield from _check_launcher_options(defined.command)


def _check_fields(entry: Entry) -> Iterator[Problem]:
    host = entry.location.host
    faults = list(key_faults(entry))
    # A key explains a refusal only if fixing that key changes the verdict.
    verdict = _verdict(entry, entry.fields)
    causes = [each for each in faults if verdict and _verdict(entry, each.fixed) != verdict]
    yield from _check_refusal(entry, causes)
    for each in faults:
        if each not in causes:
            message = f"In this entry, {each.fault}."
            yield _warning(Reason.KEY_IGNORED, message, field=each.key, change=each.change)
    for key, meant in host.dialect.ignored_keys(entry.fields) if host.dialect else ():
        if any(each.key == key for each in faults):
            continue
        message = f"{host.name} ignores {dump(key)} in this entry."
        facts = {
            "host": host.name,
            "command_is_array": isinstance(entry.fields.get("command"), list),
        }
        yield _warning(Reason.KEY_IGNORED, message, field=key, meant=meant, **facts)


def _verdict(entry: Entry, fields: JsonObject) -> str | None:
    dialect = entry.location.host.dialect
    return dialect.refusal_of(fields) if dialect and entry.is_seen_by_host else fault_of(fields)


def _check_refusal(entry: Entry, causes: list[KeyFault]) -> Iterator[Problem]:
    host = entry.location.host
    refusal = host.dialect.explain_refusal(entry.fields) if host.dialect and entry.refusal else None
    faults = [(each.fault, each.change) for each in causes] or ([refusal] if refusal else [])
    blocks_all = entry.blocking_fault and host.dialect and host.dialect.bad_entry_blocks_all
    for fault, change in faults:
        if blocks_all:
            message = f"{host.name} loads no server at all: in {entry.name}, {fault}."
            yield _error(Reason.NOTHING_LOADED, message, change=change)
        else:
            message = f"{host.name} cannot use this entry: {fault}."
            yield _error(Reason.ENTRY_REFUSED, message, change=change)
    if entry.blocking_fault and not (faults and blocks_all):
        message = f"{host.name} loads no server at all: {entry.blocking_fault}."
        yield _error(Reason.NOTHING_LOADED, message)


def _check_launcher_options(command: tuple[str, ...]) -> Iterator[Problem]:
    if command[:2] in (("cmd", "/c"), ("cmd.exe", "/c")):
        command = command[2:]
    program, arguments = Path("".join(command[:1])).stem.lower(), command[1:]
    run = container_run(command) if command else None
    if run and not run.has("-i", "--interactive"):
        message = f"{program} run has no -i, so the server gets no stdin."
        if {"-i", "-it", "--interactive"} & set(arguments):
            message += " What follows the image's name goes to the server, not to the engine."
        yield _error(Cause.LAUNCHER_OPTION, message, option="-i", after="run")
    elif program == "npx" and not {"-y", "--yes", "--no-install", "--no"} & set(arguments):
        message = "npx has no -y, so it may stop to ask before it installs the package."
        yield _warning(Cause.LAUNCHER_OPTION, message, option="-y", after="npx")


def check_placeholders(entry: Entry, expand: PlaceholderExpander) -> Iterator[Problem]:
    """Report the placeholders that `expand` met and could not fill in."""
    if expand.tolerated and (unset := entry.location.host.when_unset):
        places = words.quote([f"{placeholder} in {at}" for placeholder, at in expand.tolerated])
        message = f"This has no value, so {entry.location.host.name} {unset.value}:\n{places}"
        yield _warning(Cause.VARIABLE_UNSET, message)
    # Shells and mcp-remote expand variables in their own arguments.
    expands_itself = any(
        Path(word).stem.partition("@")[0] in _SHELLS for word in entry.definition.command
    )
    host = entry.location.host
    places_by_advice: dict[str, list[str]] = {}
    for placeholder, place in expand.unexpanded:
        if (placeholder, place) == ("~", "command"):
            continue  # `check_command` reports this as an error.
        if not (expands_itself and place.startswith("args")):
            advice = what_to_write(host, placeholder, place)
            places_by_advice.setdefault(advice, []).append(f"{placeholder} in {place}")
    passes = "passes" if host.launch_source.is_measured else "is likely to pass"
    for advice, lines in places_by_advice.items():
        message = f"{host.name} {passes} this on as text, unexpanded:\n{words.quote(lines)}"
        yield _warning(Cause.PLACEHOLDER_LEFT, message, change=advice)


def check_command(entry: Entry, target: StdioTarget) -> list[Problem]:
    """Report a command whose words are split, packed or quoted as only a shell would take them."""
    command, cwd = target.command, target.cwd
    fault = program_fault(command, cwd, target.env.get("PATH")) or split_path(command, cwd)
    if not fault and command[0].startswith(("~/", "~\\")):
        message = "The command starts with ~, which only a shell would expand."
        fault = ArgumentFault(message, 0, 1, [os.path.expanduser(command[0])])
    if not fault:
        return []
    is_array = isinstance(entry.fields.get("command"), list)
    written = fault.evidence(command, command_is_array=is_array)["mended_in_entry"]
    cause = Cause.CONFIG_INVALID if fault.start else Cause.COMMAND_NOT_FOUND
    return [_error(cause, fault.message, change=f"Write it as: {written}")]


def check_shell_dependence(entry: Entry, target: StdioTarget) -> Iterator[Problem]:
    """Report what works from this shell, but may not work when the host starts it."""
    program, host = target.command[0], entry.location.host
    if host.once_needed_cmd and _is_batch_file(program):
        message = f"{program} is a batch file, which older versions of {host.name} "
        message += "may not start without cmd /c."
        yield _warning(Reason.BATCH_FILE, message, program=dump(program))
    if entry.project or os.path.isabs(target.cwd or ""):
        return
    relative = (
        [(target.cwd, True)] if target.cwd else [(word, word is program) for word in target.command]
    )
    for word, is_start in relative:
        if _is_relative_path(word, is_start):
            bases = (Path.cwd(), entry.location.file.parent)
            there = next((base / word for base in bases if os.path.exists(base / word)), None)
            message = f"{word} is a relative path, so it depends on the working directory, "
            message += f"which {host.name} may set to anything."
            yield _warning(
                Cause.HOST_ENVIRONMENT, message, absolute=there and os.path.abspath(there)
            )
            return


def _is_batch_file(program: str) -> bool:
    found = shutil.which(program) if sys.platform == "win32" else None
    return found is not None and found.lower().endswith((".cmd", ".bat"))


def _is_relative_path(word: str, is_start: bool) -> bool:
    if os.path.isabs(word) or word.startswith(("-", "~", "$", "@")) or " " in word:
        return False
    has_folder = os.path.dirname(word) != ""
    is_explicit = word in (".", "..") or word.startswith(("./", "../", ".\\"))
    if is_start or is_explicit:
        return has_folder or is_explicit
    return bool(_SCRIPT.fullmatch(word)) or (has_folder and os.path.exists(word))
