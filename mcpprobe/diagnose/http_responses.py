"""Explains an HTTP response that brought no reply, and what a reverse proxy had to do with it.

The SDK reports all of these as one error.
"""

import html
import re
from contextlib import suppress
from dataclasses import replace
from posixpath import dirname
from urllib.parse import urljoin, urlsplit

from mcpprobe.diagnose.broken_messages import rpc_error
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, ErrorReply, Problem, Reason
from mcpprobe.model.spec import HANDSHAKES, SESSION_HEADER, ErrorCode
from mcpprobe.model.target import HttpTarget
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import JsonObject, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.frames import decode_for_display
from mcpprobe.wire.http_parts import HttpResponse, status_line
from mcpprobe.wire.messages import error_in, read_message

_QUOTED_HEADERS = ("www-authenticate", "retry-after", "allow")
_LOST_SESSION = re.compile(
    rb"\bsession[ _-]?(id|not|expired|has|is)"
    rb"|\b(no|\w*valid|unknown|expired|missing|find) session\b",
    re.I,
)
_SHORTEST_IDLE_LIMIT = 0.9
"""A stream that is cut after this many silent seconds may have met a proxy's idle timeout.

Such a timeout is rarely under one second, and the last bytes reach us a little late.
"""
_PROXY_NAMES = (
    "nginx|openresty|apache|caddy|envoy|haproxy|traefik|kong|varnish|cloudflare|cloudfront|awselb"
)
_PROXY_IN_HEADER = re.compile(rf"\b({_PROXY_NAMES})\b(?!-coyote)", re.I)  # Apache-Coyote is Tomcat
_PROXY_SIGNATURE = re.compile(rf"<(?:center|address|body)>\s*({_PROXY_NAMES})\b".encode(), re.I)
_OAUTH = {"bearer", "dpop"}
_MODERN_ERRORS = (
    ErrorCode.HEADER_MISMATCH,
    ErrorCode.MISSING_CAPABILITY,
    ErrorCode.UNSUPPORTED_VERSION,
)


def _describe(response: HttpResponse) -> tuple[str, JsonObject]:
    """Return the status, the main headers and the start of the body, as text and as evidence."""
    headers = {name: response.headers[name] for name in _QUOTED_HEADERS if name in response.headers}
    text = decode_for_display(response.body[:20_000])
    title = re.search(r"<title[^>]*>([^<]*)", text, re.IGNORECASE)
    body = words.clip(" ".join(text[:2000].split()), 300)
    lines = [f"{name}: {words.clip(value, 400)}" for name, value in headers.items()]
    if title:
        lines.append(f"title: {words.clip(' '.join(html.unescape(title[1]).split()), 200)}")
    lines += [words.clip(body, 150) if title else body] if body else []
    call = response.call
    message = f"{call.method} {mask_url(call.url)} got {status_line(response.status)}"
    message += f" ({response.media_type})" if response.media_type and body else ""
    message += f":\n{words.quote(lines)}" if lines else ", with no body."
    if author := _page_author(response):
        message += f"\nThat page is {author}'s own, not the MCP server's."
    evidence = {"status": response.status, "headers": headers, "body": body}
    return message, evidence | {"gateway": _proxy_name(response), "pageBy": author}


def refusal(flaw: flaws.Refused, target: HttpTarget) -> Problem:
    response, is_sse = flaw
    call, status = response.call, response.status
    if call.relays_sign_in and response.offers_oauth and "authorization" not in call.headers:
        return sign_in_through_proxy(response, target)
    if status in (401, 403):
        return _not_allowed(response, target)
    message, evidence = _describe(response)
    reply = read_message(response.body).message if status in (400, 404) else None
    error = error_in(reply)
    is_reply = bool(error) and call.rpc_id is not None and dig(reply, "id") == call.rpc_id
    has_session = SESSION_HEADER in call.headers or (is_sse and call.method == "POST")
    is_about_arguments = is_reply and error and error["code"] == ErrorCode.INVALID_PARAMS
    # An error page may repeat the address, with the session's id in it.
    unquoted = re.sub(rb"[?&][\w-]+=", b"", response.body)
    is_about_session = status in (400, 404) and _LOST_SESSION.search(unquoted)
    # A bare 404 means a lost session only at an address that has worked before.
    is_first_post = call.rpc_method in HANDSHAKES
    is_gone = status == 404 and not (is_reply or is_first_post or _page_author(response))
    if has_session and not is_about_arguments and (is_about_session or is_gone):
        message = f"The server refused the session id that it had issued. {message}"
        return explain(Cause.SESSION_LOST, message, **evidence)
    if error and (is_reply or error["code"] in _MODERN_ERRORS):
        problem = rpc_error(error, call.rpc_method or call.method)
        return replace(problem, evidence=problem.evidence | {"status": status})
    said = ErrorReply.read(error) if error else None
    if status in (404, 405):
        evidence |= _misrouting(flaw, target)
    elif status == 400 and (address := urlsplit(target.url)).scheme == "http":
        evidence["secure"] = quoting.quote(mask_url(address._replace(scheme="https").geturl()))
    elif status == 400:
        evidence["clientCertificate"] = "given" if target.cert else "none"
    elif status == 413 and (size := call.headers.get("content-length")):
        message += f"\nThe request had {words.size(int(size))}."
    retry_after = response.headers.get("retry-after")
    evidence |= {"retry_after": retry_after, "request": call.rpc_method or "connect"}
    evidence |= said.as_json() if said else {}
    return replace(explain(Cause.HTTP_STATUS, message, **evidence), error=said)


def _misrouting(flaw: flaws.Refused, target: HttpTarget) -> JsonObject:
    """Return the evidence on why an address is not served."""
    call = flaw.response.call
    is_endpoint = flaw.is_sse and call.method == "POST"
    return {
        "lostPrefix": _lost_prefix(target.url, call.url),
        "endpoint": urlsplit(call.url).path if is_endpoint else None,
        "inSession": SESSION_HEADER in call.headers or None,
        "prefix": _path_prefix(target.url),
    }


def _not_allowed(
    response: HttpResponse, target: HttpTarget, preface: str = "", sdk: str | None = None
) -> Problem:
    message, evidence = _describe(response)
    wanted = response.challenge("scope") if response.status == 403 else None
    given = target.headers.get("authorization")
    kind: Cause | Reason = Cause.AUTH_REQUIRED if response.status == 401 else Cause.FORBIDDEN
    if given is not None and response.status == 401:
        kind = Reason.CREDENTIALS_REFUSED
        preface = f"The credentials from {target.authorization_source} were refused. "
    elif response.status == 401 and (sent := list(filter(mentions_credential, target.headers))):
        preface += f"The request had the header {sent[0]}. "
    if response.status == 401 and (schemes := response.schemes) and not _OAUTH & set(schemes):
        scheme = "basic" if "basic" in schemes else schemes[0]
        is_given = (given or "").lower().startswith(f"{scheme} ")
        evidence |= {"scheme": scheme, "gaveScheme": is_given}
    login = login_line(target, wanted)
    return explain(kind, preface + message, **evidence, scope=wanted, login=login, sdk=sdk)


def sign_in_through_proxy(response: HttpResponse, target: HttpTarget) -> Problem:
    message = (
        f"{mask_url(response.call.url)} wants an OAuth sign-in (401). Most clients refuse to sign "
        "in through record's proxy, since the server's metadata names another URL than the proxy's."
    )
    login = login_line(replace(target, named_by=target.named_by or ("-s", mask_url(target.url))))
    return explain(Reason.SIGN_IN_THROUGH_PROXY, message, status=response.status, login=login)


def sign_in_lapsed(flaw: flaws.SignInLapsed, target: HttpTarget) -> Problem:
    preface = f"The stored sign-in cannot be used. {flaw.said.rstrip('.')}.\n"
    if flaw.refusal:
        return _not_allowed(flaw.refusal, target, preface, sdk=flaw.said)
    return explain(Cause.AUTH_REQUIRED, preface.strip(), login=login_line(target), sdk=flaw.said)


def login_line(target: HttpTarget, scope: str | None = None) -> str:
    line = ["mcpprobe", "login", *target.named_by]
    for option, file in (
        ("--cacert", target.cacert),
        ("--cert", target.cert),
        ("--key", target.key),
    ):
        line += [option, file] if file else []
    line += ["--insecure"] * target.insecure
    return quoting.join(line + ([f"--scope={scope}"] if scope else []))


def foreign_body(response: HttpResponse) -> Problem:
    if response.has_unusable_session:
        message = "The server's Mcp-Session-Id is not ASCII, so not every client can send it back."
        return explain(Cause.NOT_MCP, message, header=SESSION_HEADER)
    message, evidence = _describe(response)
    kind: Cause | Reason = Cause.NOT_MCP
    wanted = "an event stream" if response.call.method == "GET" else "a JSON-RPC reply"
    if read_message(response.body).objects and response.media_type != "application/json":
        kind, wanted = Reason.MISLABELLED, "labelled application/json"
    message += f"\nThat is not {wanted}."
    return explain(kind, message, **evidence, contentType=response.media_type)


def foreign_event(flaw: flaws.NonMcpEvent, method: str) -> Problem:
    quoted = words.quote([words.clip(flaw.data, 200)])
    message = f"In answer to {method} came an event that is not JSON-RPC:\n{quoted}"
    return explain(Cause.NOT_MCP, message)


def endpoint(flaw: flaws.EndpointEvent) -> Problem:
    if flaw.is_sse:
        message = f"Its endpoint event names another origin: {mask_url(flaw.url)}"
        return explain(Cause.REDIRECT_REFUSED, message)
    message = "It answered with an endpoint event, as the SSE transport of 2024-11-05 does."
    return explain(Reason.SPEAKS_SSE, message, speaks_sse=True)


def stream_ended(flaw: flaws.StreamEnded, method: str) -> Problem:
    gateway = flaw.response and _proxy_name(flaw.response)
    silence = flaw.response and flaw.response.cut_after
    awaited = f" before it answered {method}"
    if flaw.is_sse:
        awaited = "" if flaw.has_endpoint else " before it sent an endpoint event"
    if silence is None:
        ending = "closed its stream" if flaw.is_sse else "ended its response"
        message = f"The server{' or its proxy' if gateway else ''} {ending}{awaited}."
    else:
        message = f"The server's stream was cut{awaited}, after {silence:g} s of silence."
    message += f"\nIt came through {gateway}." if gateway else ""
    return explain(
        Cause.CONNECTION_FAILED,
        message,
        status=200,
        gateway=gateway,
        silence=silence,
        wasIdle=(silence or 0) >= _SHORTEST_IDLE_LIMIT,
    )


def silent_endpoint(flaw: flaws.SilentEndpoint, target: HttpTarget, method: str) -> Problem:
    seconds, latest, events = flaw
    kind: Cause | Reason = Cause.TIMEOUT
    if latest is None:
        seen = f"No response headers came from {mask_url(target.url)}."
        if method in HANDSHAKES:
            kind = Reason.NO_HEADERS
        elif method == "connect":
            kind = Reason.NO_EVENT
            seen += "\nA proxy that buffers holds those back too. Or the server is out of reach."
        else:
            seen += "\nThe server is still at work, or a proxy is buffering its stream."
    elif events:
        seen = f"The stream brought {words.count(events, 'other event')}."
    else:
        kind, lacking = (Reason.NO_EVENT, "event") if latest.is_stream else (kind, "whole body")
        seen = f"The headers came ({status_line(latest.status)}), but no {lacking}."
    awaited = "endpoint event" if method == "connect" else f"reply to {method}"
    message = f"No {awaited} came within {words.duration(seconds)}. {seen}"
    return explain(kind, message, method, seconds=seconds, status=latest and latest.status)


def redirect(flaw: flaws.Redirected) -> Problem:
    response = flaw.response
    kind: Cause | Reason = Cause.REDIRECT_REFUSED
    if flaw.is_foreign:
        why = "which is another origin. Nothing was sent there"
    elif flaw.drops_post:
        why = "with a status that turns a POST into a GET"
    elif flaw.is_endless:
        kind, why = Reason.ENDLESS_REDIRECTS, "and the redirects do not end"
    else:
        kind, why = Cause.REDIRECTED, "which not all clients follow"
    location = response.headers["location"]
    with suppress(ValueError):
        location = urljoin(response.call.url, location)
    location = mask_url(location)
    message = f"{mask_url(response.call.url)} redirects ({response.status}) to {location}, {why}."
    here = urlsplit(response.call.url)
    is_downgrade = here.scheme == "https" and bool(
        re.match(rf"http://{re.escape(here.hostname or '')}[:/]", location)
    )
    evidence = {"location": quoting.quote(location), "dropsTls": is_downgrade or None}
    return explain(kind, message, status=response.status, **evidence)


def _page_author(response: HttpResponse) -> str | None:
    """Name the proxy that signed this error page.

    The Server header is no evidence, since a proxy also puts it on the responses that it passes on.
    """
    signed = _PROXY_SIGNATURE.search(response.body)
    return signed[1].decode().lower() if signed else None


def _proxy_name(response: HttpResponse) -> str | None:
    named = _PROXY_IN_HEADER.search(
        " ".join(response.headers.get(h, "") for h in ("server", "via"))
    )
    return _page_author(response) or (named[1].lower() if named else None)


def _path_prefix(url: str) -> str | None:
    """Return the path before the last segment: `/team` of `/team/mcp`."""
    return dirname(urlsplit(url).path.rstrip("/")).rstrip("/") or None


def _lost_prefix(given: str, reached: str) -> str | None:
    """Return the prefix of the user's URL, if the server led to an address without it."""
    prefix = _path_prefix(given)
    return None if urlsplit(reached).path.startswith(f"{prefix}/") else prefix
