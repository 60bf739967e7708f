"""Words a host's own way to do what a placeholder that it does not expand was meant to do."""

import re
from pathlib import Path

from mcpprobe.hosts.host import Host

_VARIABLE = re.compile(r"(?:\$?\{env:|\$\{|\$|%)([A-Za-z_]\w*)(?::-.*)?[}%]?")
_FORMS = {"${env:}": "${env:%s}", "${}": "${%s}", "{env:}": "{env:%s}"}


def variable_form(host: Host, name: str) -> str | None:
    """Write a variable as this host expands it, if it expands any."""
    return next((_FORMS[form] % name for form in host.placeholders if form in _FORMS), None)


def own_way(host: Host, placeholder: str, place: str) -> str:
    if placeholder == "~":
        return f"Write {Path.home()} in place of ~."
    found = _VARIABLE.fullmatch(placeholder)
    if not found or found[1].startswith(("workspace", "userHome")):
        return "Write the value itself."
    variable, (table, _, key) = found[1], place.partition(".")
    if form := variable_form(host, variable):
        return f"Write the value itself, or use this host's form: {form}"
    fields = host.dialect.all_fields if host.dialect else {}
    if table == "env" and "env_vars" in fields:
        advice = f'Take {key} out of env, and add env_vars = ["{key}"] to the entry.'
        renaming = f" That cannot rename {variable}, so set {key} where {host.name} is started."
        return advice + (renaming if key != variable else "")
    if table == "headers" and key.lower() == "authorization" and "bearer_token_env_var" in fields:
        return f'Take that header out, and add bearer_token_env_var = "{variable}" to the entry.'
    if table == "headers" and "env_http_headers" in fields:
        setting = f'env_http_headers = {{ "{key}" = "{variable}" }}'
        return f"Take that header out, and add {setting} to the entry."
    return "Write the value itself."
