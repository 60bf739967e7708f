"""Finds every host in `known`, so that adding one takes only its file."""

from collections.abc import Collection, Sequence
from importlib import import_module
from pkgutil import iter_modules

from mcpprobe.hosts import known
from mcpprobe.hosts.host import EDITOR_PLACEHOLDERS, Host
from mcpprobe.model.problem import UsageError
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json

ALL_HOSTS: tuple[Host, ...] = tuple(
    sorted(
        (
            import_module(f"{known.__name__}.{file.name}").HOST
            for file in iter_modules(known.__path__)
        ),
        key=lambda host: host.name,
    )
)
"""These include the model APIs and the hosts that have no config file."""

HOSTS = tuple(
    sorted((host for host in ALL_HOSTS if host.user_files), key=lambda host: host.search_order)
)
"""The hosts that have config files."""

LIMITS = {host.name: host.limits for host in ALL_HOSTS}

ALL_KEYS = tuple(dict.fromkeys(key for host in HOSTS for key in host.keys))

ANY_HOST = Host(
    "config", "The host", keys=ALL_KEYS, placeholders=(*EDITOR_PLACEHOLDERS, "${input:}", "${}")
)
"""For a file given with `--config` that nothing ties to one host."""


def check_host_name(name: str, known: Collection[str]) -> None:
    if name not in known:
        message = f"mcpprobe knows no host called {name}. {words.did_you_mean(name, known)}"
        raise UsageError(message.strip(), f"The hosts are {', '.join(known)}.")


def host_named(name: str) -> Host:
    hosts = {host.name: host for host in HOSTS}
    check_host_name(name, hosts)
    return hosts[name]


def hosts_deferring(tools: Sequence[Json]) -> list[Host]:
    """Return the hosts whose model gets a definition only once it has searched for the tool."""
    return [host for host in ALL_HOSTS if host.tools and any(map(host.tools.is_deferred, tools))]
