"""Explains why no HTTP response came."""

import os
import socket
import ssl
import sys
from collections.abc import Iterator
from urllib.parse import urlsplit

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.flaws import Unreachable

_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL", "PACKET_LENGTH")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        for member in getattr(error, "exceptions", ()):
            yield from _causes(member)
        error = error.__cause__ or error.__context__


def _os_error_text(error: OSError) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "Connection refused"
    if sys.platform == "win32":  # where errno is EINVAL for most faults of a network
        return error.strerror or ""
    return os.strerror(error.errno or 0)


def network_error_facts(error: BaseException) -> JsonObject:
    """Turn an exception into JSON for a frame: the step that `failed`, and what was `said`."""
    causes = list(_causes(error))
    waiting = (ssl.SSLWantReadError, ssl.SSLWantWriteError)
    for tls in (e for e in causes if isinstance(e, ssl.SSLError) and not isinstance(e, waiting)):
        said = getattr(tls, "verify_message", None) or getattr(tls, "reason", None) or str(tls)
        step = "certificate" if isinstance(tls, ssl.SSLCertVerificationError) else "TLS handshake"
        is_plain = any(sign in str(tls) for sign in _NOT_TLS)
        return {"failed": "TLS" if is_plain else step, "said": said}
    for lookup in (each for each in causes if isinstance(each, socket.gaierror)):
        return {"failed": "lookup", "said": f"there is no such name ({lookup.strerror})"}
    # anyio words the error of each address that it tries as "Connect call failed (address)".
    attempts = [each for each in causes if isinstance(each, OSError) and each.errno]
    first = attempts[0] if attempts else None
    said = _os_error_text(first) if first else str(error)
    return {
        "failed": "listener" if isinstance(first, ConnectionRefusedError) else "connection",
        "said": said.rstrip(".") or "the connection was cut",
        "addresses": sorted({str(each).split("'")[1] for each in attempts if "('" in str(each)}),
    }


def unreachable(flaw: Unreachable) -> Problem:
    url, facts = flaw
    where, failed, said = urlsplit(url).netloc.rpartition("@")[2], facts["failed"], facts["said"]
    if failed == "TLS":
        message = f"{where} does not answer with TLS ({said}). It seems to serve plain HTTP."
        plain = quoting.quote(mask_url(url.replace("https://", "http://", 1)))
        return explain(Cause.TLS_FAILED, message, reason=said, plain=plain)
    if failed == "decoding":
        encoding = words.clip(facts["encoding"])
        message = (
            f"The response has Content-Encoding: {encoding}, but its body is not that: {said}."
        )
        return explain(Cause.NOT_MCP, message, encoding=encoding)
    identity = facts.get("clientCertificate")
    if failed in ("certificate", "TLS handshake"):
        message = f"The {failed} of {where} failed: {said}."
        return explain(
            Cause.TLS_FAILED, message, reason=said, failed=failed, clientCertificate=identity
        )
    if failed == "body":
        message = f"The response from {where} broke off: {words.clip(said, 200)}."
        return explain(Cause.CONNECTION_FAILED, message, failed=failed)
    message = f"No response from {where}: {words.clip(said, 200)}."
    if addresses := facts.get("addresses", []):
        message += f"\nTried: {', '.join(addresses)}."
    proxy, variable = facts.get("proxy"), facts.get("variable")
    if proxy:
        message += f"\nThe request went to the proxy {proxy}, from {variable}."
    reason = {"lookup": Reason.NO_SUCH_HOST, "listener": Reason.NOT_LISTENING}.get(failed)
    kind = reason or Cause.CONNECTION_FAILED
    return explain(
        kind,
        message,
        addresses=addresses,
        proxy=proxy,
        variable=variable,
        clientCertificate=identity,
    )
