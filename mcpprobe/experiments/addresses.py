"""Experiments for a server that may be at another address than the one that was given."""

import asyncio
import re
from dataclasses import replace
from itertools import chain, pairwise
from posixpath import dirname
from urllib.parse import urlsplit

from mcpprobe.experiments.runner import ExperimentRunner
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.spec import HANDSHAKES
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text import quoting, words
from mcpprobe.wire.flaws import Refused, Unreachable

_OTHER_LOOPBACK = {"127.0.0.1": "::1", "::1": "127.0.0.1"}
_BRIDGE = r"(?:.*[/\\])?(mcp-remote|supergateway|mcp-proxy)(?:@.*)?"


async def other_loopback_address(problem: Problem, runner: ExperimentRunner) -> Problem | None:
    """Try the other loopback address. That is another origin, so connect and send nothing."""
    flaw, target = problem.flaw, runner.target
    if problem.reason is not Reason.NOT_LISTENING or not isinstance(flaw, Unreachable):
        return None
    assert isinstance(target, HttpTarget)
    url, tried = urlsplit(target.url), flaw.facts["addresses"]
    is_the_server = urlsplit(flaw.url).netloc == url.netloc and "proxy" not in flaw.facts
    if not (is_the_server and len(tried) == 1 and (host := _OTHER_LOOPBACK.get(tried[0]))):
        return None
    port = url.port or (443 if url.scheme == "https" else 80)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    async with runner.trying(f"on {address}") as outcome:
        (await asyncio.open_connection(host, port))[1].close()
    if outcome.seconds is None:
        return None
    listening = quoting.quote(mask_url(url._replace(netloc=address).geturl()))
    return problem.adding(f"But something listens on {address}.", listening=listening)


async def other_paths(problem: Problem, runner: ExperimentRunner) -> Problem | None:
    """Try the SDKs' default paths, also below a prefix at which the app may be mounted."""
    flaw, target = problem.flaw, runner.target
    if not (isinstance(flaw, Refused) and problem.cause is Cause.HTTP_STATUS):
        return None
    is_first_request = problem.phase in (*HANDSHAKES, "connect")
    was_stream_found = flaw.is_sse and flaw.response.call.method == "POST"
    if problem.http_status not in (404, 405) or was_stream_found or not is_first_request:
        return None
    assert isinstance(target, HttpTarget)
    url = urlsplit(target.url)
    given = url.path.rstrip("/")
    folders = (dirname(given).rstrip("/"), "", given)
    usual = (each + end for each in folders for end in ("/mcp", "/sse", "/"))
    paths = dict.fromkeys([given or "/", f"{given}/", *usual])
    # With a transport named, the path that failed may still serve the other one.
    failed = () if target.transport else (url.path or "/", urlsplit(flaw.response.call.url).path)
    # The user gave the credentials for one URL, so no other gets them, nor a key in its path.
    bare = HttpTarget("", cacert=target.cacert, insecure=target.insecure, uses_sign_in=False)
    settings = Settings(runner.settings.protocol, secrets=runner.settings.secrets)
    tried = []
    for path in (each for each in paths if each not in failed and mask_url(each) == each):
        other = url._replace(path=path, query="").geturl()
        outcome = await runner.attempt(f"at {other}", replace(bare, url=other), settings)
        if outcome.seconds is not None:
            is_other = target.transport not in (None, outcome.transport)
            over = {"transport": outcome.transport} if is_other else {}
            said = f"It answers in {words.duration(outcome.seconds)} at {other}"
            return problem.adding(said, answersAt=quoting.quote(other), **over)
        tried.append(path + " (which wants a sign-in)" * (outcome.cause is Cause.AUTH_REQUIRED))
        if outcome.cause is Cause.TIMEOUT or not runner.may_go_on:
            break
    return problem.adding(f"No server answered at {', '.join(tried)} either.")


def bridge_in(target: StdioTarget) -> tuple[str, str] | None:
    """Return the name of the program that passes stdio on to a URL, and that URL."""
    names = [found[1] for word in target.command if (found := re.fullmatch(_BRIDGE, word))]
    urls = [word for word in target.command if re.match("https?://", word)]
    return (names[0], urls[0]) if names and urls and "--stdio" not in target.command else None


async def without_bridge(problem: Problem, runner: ExperimentRunner) -> Problem | None:
    """Suggest the line that would reach the URL directly. Do not try it: the user named no URL."""
    if not (isinstance(target := runner.target, StdioTarget) and (bridge := bridge_in(target))):
        return None
    given = [word for last, word in pairwise(target.command) if last in ("--header", "--headers")]
    headers = [("-H", f"{each.partition(':')[0]}: {MASK}") for each in given]
    line = ["mcpprobe", "tools", "-s", mask_url(bridge[1]), *chain(*headers)]
    said = f"{bridge[0]} is only a bridge. To leave it out, fill in any {MASK} and run:"
    return problem.adding(f"{said}\n{words.quote([quoting.join(line)])}")
