"""The variables of `--var`, which are the only ones that a test file can read."""

import os
from collections.abc import Iterable, Mapping

from mcpprobe.model.problem import UsageError
from mcpprobe.secrets.registry import Secrets
from mcpprobe.suites.scenario import Scenario
from mcpprobe.suites.variables import NAME, names_in
from mcpprobe.text.jsontext import dump, parse


def read_variables(options: Iterable[str], secrets: Secrets) -> dict[str, str]:
    """Read each `NAME[=VALUE]`, and mask those that are credentials by their name or shape."""
    variables = {}
    for option in options:
        name, has_value, value = option.partition("=")
        if not NAME.fullmatch(name):  # The word is not quoted, since it may be a credential.
            raise UsageError("--var takes NAME or NAME=VALUE. A name has letters, digits, _ and -.")
        if not has_value and name not in os.environ:
            hint = "Export it, or write --var NAME=VALUE."
            raise UsageError(f"--var {name} names a variable that is not set.", hint)
        variables[name] = value if has_value else os.environ[name]
        secrets.add_traffic({name: variables[name].strip()}, with_suspected=True)
    return variables


def mask_passed_credentials(
    variables: Mapping[str, str], tests: Iterable[Scenario], secrets: Secrets
) -> None:
    """Mask each variable that any step passes as a credential, before the first test shows it."""
    sent = [[step.args, step.answer, step.meta] for test in tests for step in test.all_steps]
    text = dump(sent)
    for name in variables.keys() & names_in(text):
        filled_in = parse(text.replace(f"${{{name}}}", dump(variables[name].strip())[1:-1]))
        secrets.add_saved(variables[name], filled_in)
