"""What the proxy does about a server that wants an OAuth sign-in.

A client can seldom sign in through the proxy, since the server's metadata names the server's own
URL. So the proxy either adds the token that `login` stored, or says that it could.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

import httpx2

from mcpprobe.connect.http.clients import RemoteServer
from mcpprobe.connect.http.sign_in_store import SignIn
from mcpprobe.diagnose.http_responses import login_line, sign_in_through_proxy
from mcpprobe.model.problem import Failure, Problem, UsageError
from mcpprobe.model.target import HttpTarget
from mcpprobe.secrets.masks import MASK
from mcpprobe.wire.frames import Frame
from mcpprobe.wire.http_parts import HttpCall, HttpResponse

_SECONDS_FOR_OWN_TOKEN = 2


def stored_sign_in(target: HttpTarget) -> SignIn:
    """Return the sign-in for `--signed-in`, or raise the usage error that says why none serves."""
    if "authorization" in target.headers:
        message = "--signed-in would replace the Authorization header that this server is given."
        raise UsageError(message, "Use one of the two.")
    if not (sign_in := SignIn.load(target.url)):
        message = "--signed-in needs a stored sign-in, and there is none for this URL."
        raise UsageError(message, f"Sign in first: {login_line(target)}")
    return sign_in


class ProxyTokens:
    """The tokens that the proxy adds. They are not the client's, so no recording holds them."""

    def __init__(
        self, remote: RemoteServer, sign_in: SignIn, warn: Callable[[Problem], None]
    ) -> None:
        from mcpprobe.connect.http.oauth import StoredToken

        self._stored, self._warn = StoredToken(remote, sign_in), warn
        self._used: set[str] = set()
        self._has_lapsed = False

    async def get(self, refusal: httpx2.Response | None = None) -> str | None:
        """Return the token to send, or None after one warning that the sign-in has lapsed."""
        try:
            token = await self._stored.get(refusal)
        except Failure as failure:
            if not self._has_lapsed:
                self._warn(failure.problem)
            self._has_lapsed = True
            return None
        self._used.add(token)
        self._has_lapsed &= refusal is None
        return token

    def removed_from(self, frame: Frame) -> Frame:
        """Mask our tokens even under `--no-mask`, since a server may repeat them in a reply."""
        data, headers = frame.data, frame.detail.get("headers", {})
        for token in self._used:
            data = data.replace(token.encode(), MASK.encode())
            headers = {name: value.replace(token, MASK) for name, value in headers.items()}
        detail = {**frame.detail, "headers": headers} if headers else frame.detail
        return replace(frame, data=data, detail=detail)


class SignInNotice:
    """Warns once of a 401 that offers OAuth, unless the client soon gets in with its own token."""

    def __init__(self, target: HttpTarget, warn: Callable[[Problem], None]) -> None:
        self._target, self._warn = target, warn
        self._pending: Problem | None = None
        self._is_settled = False

    def note(self, request: httpx2.Request, response: httpx2.Response) -> None:
        call = HttpCall(request.method, str(request.url), request.headers)
        seen = HttpResponse(call, response.status_code, response.headers)
        if "authorization" in request.headers:
            self._is_settled |= response.is_success
        elif seen.offers_oauth and not self._pending:
            self._pending = sign_in_through_proxy(seen, self._target)
            asyncio.get_running_loop().call_later(_SECONDS_FOR_OWN_TOKEN, self.flush)

    def flush(self) -> None:
        if self._pending and not self._is_settled:
            self._is_settled = True
            self._warn(self._pending)
