"""Which proxy a request goes through, if any."""

import ipaddress
import os
import re
import urllib.request
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

import httpx2

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Proxy(NamedTuple):
    url: str
    variable: str


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return f".{host}".rstrip(".").endswith(".localhost")


def proxy_for(url: httpx2.URL) -> Proxy | None:
    """Return the proxy, if any. Its URL may hold a password, which the caller must mask."""
    if is_loopback(url.host):
        return None
    proxies = urllib.request.getproxies()
    scheme = next((each for each in (url.scheme, "all") if each in proxies), None)
    if scheme is None or _is_exempt(url, proxies.get("no")):
        return None
    names = (f"{scheme}_proxy", f"{scheme}_proxy".upper())
    variable = next((name for name in names if name in os.environ), "the system's settings")
    address = proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"
    return Proxy(address, variable)


def _is_exempt(url: httpx2.URL, no_proxy: str | None) -> bool:
    if no_proxy is None:  # macOS and Windows have a list of their own
        return bool(urllib.request.proxy_bypass(url.netloc.decode()))
    hosts = {name.lower().rstrip(".") for name in (url.host, url.raw_host.decode())}
    port = url.port or _DEFAULT_PORTS.get(url.scheme)
    entries = no_proxy.lower().replace(",", " ").split()
    return any(_covers(entry, host, port) for entry in entries for host in hosts)


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Match a NO_PROXY entry as curl does, and also take ports, brackets and wildcards."""
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry):
        return with_port[2] == str(port) and _covers(with_port[1], host, port)
    entry = re.sub(r"[][]", "", entry).strip(".")
    if "*" in entry:
        return fnmatchcase(host, entry)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(f".{entry}")
    try:
        return address in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False
