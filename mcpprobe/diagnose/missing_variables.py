"""Finds the variable that a server says it lacks, and why it did not get it."""

import os
import re
from collections.abc import Container, Iterator, Mapping

from mcpprobe.diagnose.containers import container_run
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.stderr import is_warning
from mcpprobe.model.problem import Problem, Reason
from mcpprobe.model.target import StdioTarget, Target
from mcpprobe.text.jsontext import JsonObject

_COMPLAINT = (
    r"(?i)\b(?:not (?:set|defined|provided|configured|specified)|unset|missing|required(?! by)"
    r"|requires|needs|must (?:be )?(?:set|provide|specif)\w*|please (?:set|provide)"
    r"|is (?:empty|undefined)"
    r"|(?:variable|environment)\b.{0,60}\bnot found|not found in.{0,20}env\w*"
    r"|set\b.{0,60}\bvariable)\b|(?:^|[.:] )(?:set|export) "
)
_NO_COMPLAINT = (
    r"(?i)\b(?:optional|default\w*|falling back|skipping|disabled|ReferenceError"
    r"|arguments are required)\b|^\s*--?\w"
)
_ERROR_CODE = r"ERR_|.*_(?:NOT_FOUND|ERROR|FAILED)$|(?:ERROR|FATAL|CRITICAL|INFO|MCP|API|URL)$"


def missing_variable(
    output_lines: list[str],
    target: StdioTarget,
    server_env: Mapping[str, str],
    shell: Container[str],
) -> JsonObject:
    """Return evidence on the variable that the server says it lacks, if there is one.

    `shell` has the names that the user has set, whether or not the server got them.
    """
    run = container_run(target.command)
    # Of several names that would do, the one that the user has set is the one that was meant.
    for name in sorted(_reported_missing(output_lines, shell), key=lambda name: name not in shell):
        if run and not run.may_pass(name):
            return {"engine": run.engine, "unforwarded": name}
        if run and any(value.startswith(f"{name}=") for _, value in run.options):
            continue
        if name not in server_env:
            return {"variable" if name in shell else "unset": name}
        if not server_env[name]:
            return {"empty": name}
    return {}


def withheld_variable(said: str, target: Target) -> Problem | None:
    """Return a problem if a call's error asks for a variable that only the shell has."""
    if not isinstance(target, StdioTarget):
        return None
    # Every server gets a few variables that the target does not list.
    server_env = {**dict.fromkeys(("HOME", "PATH", "USER", "SHELL"), "set"), **target.env}
    name = missing_variable(said.splitlines(), target, server_env, os.environ).get("variable")
    message = f"The server's error asks for {name}, which it was not started with."
    return explain(Reason.VARIABLE_WITHHELD, message, variable=name) if name else None


def _reported_missing(output_lines: list[str], shell: Container[str]) -> Iterator[str]:
    """Yield the variables that the output calls missing, the latest first.

    A line that only mentions a variable does not count.
    """
    for above, line in reversed(list(zip(["", *output_lines], output_lines, strict=False))):
        if key := re.search(r"\bKeyError: '(\w+)'", line):
            is_environ = any(
                re.search(r"environ|<frozen os>|\bos\.py", each) for each in output_lines
            )
            yield from [key[1]] if is_environ or key[1] in shell else []
        if not re.search(_COMPLAINT, line) or re.search(_NO_COMPLAINT, line) or is_warning(line):
            continue
        if "Field required" in line:
            # pydantic names the field on the line above, and reports API_KEY as api_key.
            is_setting = above.upper() in shell or any("Settings" in each for each in output_lines)
            yield from [above.upper()] if above.isidentifier() and is_setting else []
        else:
            yield from _names(line, shell)


def _names(line: str, shell: Container[str]) -> Iterator[str]:
    for word in re.findall(r"\b[A-Za-z]\w{2,}\b", line):
        if "_" in word and word.upper() in shell:
            yield word if word in shell else word.upper()
        elif word.isupper() and not re.match(_ERROR_CODE, word):
            is_named_so = re.search(rf"variable\W+{word}\b|\b{word}\W+env", line)
            yield from [word] if "_" in word or word in shell or is_named_so else []
