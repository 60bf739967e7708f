"""From a URL and the HTTP options to a target."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote, urlsplit

from mcpprobe.cli.options import ServerOptions
from mcpprobe.model.problem import UsageError
from mcpprobe.model.secrets import SECRETS
from mcpprobe.model.target import HttpTarget

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def given_headers(options: ServerOptions) -> dict[str, str]:
    headers = {}
    for line in options.header or ():
        name, colon, value = line.partition(":")
        if not colon or not _HEADER_NAME.fullmatch(name):
            raise UsageError("-H takes 'Name: value'.")
        headers[name.lower()] = value.strip()
    if options.token_env is not None:
        if not (token := os.environ.get(options.token_env, "").strip()):
            # What was typed may be the token itself.
            is_name = re.fullmatch(r"[A-Z][A-Z_]*\d{0,2}", options.token_env)
            named = options.token_env if is_name else "it"
            raise UsageError(
                f"--token-env takes a variable's name, and {named} is empty or not set."
            )
        if "authorization" in headers:
            raise UsageError("Give --token-env or an Authorization header, not both.")
        headers["authorization"] = f"Bearer {token}"
    return headers


def http_target(
    url: str,
    options: ServerOptions,
    named_by: Sequence[str],
    headers: Mapping[str, str] = {},
    transport: str | None = None,
) -> HttpTarget:
    """The options override the headers and the transport, which a config file may give."""
    SECRETS.add_url(url)
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in parts.netloc:
        raise UsageError("That is not an http or https URL with a valid host and port.")
    if options.cacert is not None and options.insecure:
        raise UsageError("Give --cacert or --insecure, not both.")
    headers = {name.lower(): value for name, value in headers.items()} | given_headers(options)
    user, at, host = parts.netloc.rpartition("@")
    if at and "authorization" not in headers:
        credentials = unquote(user if ":" in user else f"{user}:").encode()
        headers["authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
    for name, value in headers.items():
        SECRETS.add_header(name, value)
        if not _HEADER_NAME.fullmatch(name) or not value.replace("\t", " ").isprintable():
            raise UsageError(f"The header {name} holds a character that HTTP does not allow.")
    return HttpTarget(
        parts._replace(netloc=host, fragment="").geturl(),
        headers,
        options.transport or transport,
        options.cacert,
        options.insecure,
        tuple(named_by),
    )
