"""Advises what to write in place of a placeholder that the host does not expand."""

import re
from pathlib import Path

from mcpprobe.hosts.host import Host

_VARIABLE = re.compile(r"(?:\$?\{env:|\$\{|\$|%)([A-Za-z_]\w*)(?::-.*)?[}%]?")


def what_to_write(host: Host, placeholder: str, place: str) -> str:
    if placeholder == "~":
        return f"Write {Path.home()} in place of ~."
    found = _VARIABLE.fullmatch(placeholder)
    if not found or found[1].startswith(("workspace", "userHome")):
        return "Write the value itself."
    variable, (table, _, key) = found[1], place.partition(".")
    if form := host.placeholder_for(variable):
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
