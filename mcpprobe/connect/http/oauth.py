"""Signing in and out, and staying signed in. The protocol is all `mcp.client.oauth`'s."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import httpx2
from mcp.client import oauth
from mcp.client.oauth import _discovery, _urls

from mcpprobe import files
from mcpprobe.connect.http import sign_in_store
from mcpprobe.connect.http.clients import (
    USER_AGENT,
    HttpClient,
    NoResponse,
    RemoteServer,
    TracingTransport,
    rpc_call_of,
)
from mcpprobe.connect.http.sign_in_store import SignIn
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.http_responses import sign_in_lapsed
from mcpprobe.diagnose.network import unreachable
from mcpprobe.model.problem import Cause, Failure, Reason, UsageError
from mcpprobe.model.target import HttpTarget
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.flaws import SignInLapsed, Unreachable
from mcpprobe.wire.http_parts import HttpCall, resource_covers

_FIXED_REDIRECT = "http://127.0.0.1:0/callback"
_PHASE = "login"
_PKCE_MEMBER = "code_challenge_methods_supported"
# OAuth's own requests set these headers, so the user's values must not replace them.
_OAUTH_HEADERS = (
    "accept",
    "accept-encoding",
    "authorization",
    "content-type",
    "mcp-method",
    "mcp-protocol-version",
)

LapseHandler = Callable[[HttpCall, str, Unreachable | None], None]
"""Called when the stored sign-in fails a call, with the reason and any fault of the network."""


class _SignInSteps(oauth.OAuthSteps):
    def __init__(self, *, assumes_pkce: bool = False) -> None:
        self._assumes_pkce = assumes_pkce
        self.address = ""
        """The authorization address, which the SDK hides behind a loopback redirect."""

    async def discover(self, ctx: oauth.StepContext, /) -> oauth.Discovery:
        """Take a `resource` that is a parent of the URL, and name the values that do not match."""
        try:
            return await super().discover(ctx)
        except oauth.OAuthError as error:
            if error.reason == "issuer_not_listed" and ctx.settings.client:
                message = f"{_reason(error)}; the client is for {ctx.settings.client.issuer!r:.200}"
                raise oauth.OAuthError(message, reason=error.reason) from None
            if error.reason != "resource_mismatch" or not (named := await _named_resource(ctx)):
                raise
        if not resource_covers(named, ctx.server_url):
            named, used = mask_url(named), mask_url(ctx.server_url)
            message = f"Its metadata is for the resource {named!r:.200}, but the URL is {used!r}"
            raise oauth.OAuthError(message, reason="resource_mismatch")
        return await self.discover(replace(ctx, settings=replace(ctx.settings, resource=named)))

    async def get_client(self, ctx: oauth.StepContext, /, *rest: Any) -> oauth.RegisteredClient:
        """Always register again.

        If the server forgot our client, only the browser would be told.
        """
        return await super().get_client(replace(ctx, reusable_client=None), *rest)

    async def start_authorization(
        self,
        ctx: oauth.StepContext,
        discovery: oauth.Discovery,
        client: oauth.RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> oauth.PendingAuthorization:
        server = discovery.authorization_server
        if not (server.code_challenge_methods_supported or self._assumes_pkce):
            message = f"The metadata of {server.issuer!r:.200} has no {_PKCE_MEMBER}"
            raise oauth.OAuthError(message, reason="pkce_unlisted")
        ctx = replace(ctx, settings=replace(ctx.settings, assume_pkce_support=True))
        pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        self.address = pending.url
        return pending

    async def finish_authorization(
        self,
        ctx: oauth.StepContext,
        pending: oauth.PendingAuthorization,
        callback_url: str,
        /,
        **params: str | None,
    ) -> oauth.Tokens:
        try:
            return await super().finish_authorization(ctx, pending, callback_url, **params)
        except oauth.AuthorizationFailedError as error:
            if error.reason != "iss_mismatch":
                raise
            message = f"{error}, but {httpx2.URL(callback_url).params.get('iss')!r:.200}"
            raise oauth.AuthorizationFailedError(message, reason=error.reason) from None


async def _named_resource(ctx: oauth.StepContext) -> str | None:
    """Fetch the `resource` of the server's metadata, which the SDK's error leaves out."""
    challenge = await _discovery._request_challenge(ctx) or ctx.challenge
    metadata = await _discovery._find_resource_metadata(ctx, challenge)
    return metadata.resource if metadata else None


def metadata_urls(issuer: str, server_url: str) -> list[str]:
    """Return where an issuer's metadata may be, or nothing if a sign-in would not go there."""
    try:
        _urls.check_discovered_url(issuer, [server_url])
    except oauth.OAuthError:
        return []
    root, path = _urls.origin(issuer), httpx2.URL(issuer).path.rstrip("/")
    return [
        f"{root}/.well-known/oauth-authorization-server{path}",
        f"{root}/.well-known/openid-configuration{path}",
        *([f"{root}{path}/.well-known/openid-configuration"] if path else []),
    ]


def user_auth(
    remote: RemoteServer, sign_in: SignIn, steps: _SignInSteps | None = None
) -> oauth.UserAuth:
    """Return the SDK's auth for a sign-in. It never opens a browser or waits for a person."""
    url = remote.target.url
    try:
        app = oauth.OAuthApp(
            "mcpprobe",
            store=oauth.FileOAuthStore(sign_in_store.folder_for(url), encryption_key=None),
            client_metadata_url=sign_in.client_metadata_url,
            server_settings={url: _settings(sign_in, remote)},
            steps=steps or _SignInSteps(),
            http_client_factory=lambda: _oauth_client(remote.target, TracingTransport(remote)),
        )
    except ValueError as error:
        raise UsageError(f"These sign-in options cannot be used: {error}.") from None
    return app.auth(url, user_id="local")


def _oauth_client(target: HttpTarget, network: httpx2.AsyncBaseTransport) -> httpx2.AsyncClient:
    """Sends the user's headers to the MCP server's origin, and to no other."""
    server = httpx2.URL(target.url)
    given = {name: value for name, value in target.headers.items() if name not in _OAUTH_HEADERS}

    async def add_headers(request: httpx2.Request) -> None:
        if (request.url.scheme, request.url.netloc) == (server.scheme, server.netloc):
            request.headers.encoding = "utf-8"
            request.headers.update(httpx2.Headers(given, encoding="utf-8"))

    hooks = {"request": [add_headers]}
    return httpx2.AsyncClient(headers=USER_AGENT, transport=network, event_hooks=hooks)


def _client_secret(sign_in: SignIn, target: HttpTarget) -> str | None:
    if sign_in.secret_is_in_entry and sign_in.client_id == target.oauth_client.client_id:
        return target.oauth_client.secret
    return os.environ.get(sign_in.client_secret_env or "")


def _settings(sign_in: SignIn, remote: RemoteServer) -> oauth.ServerSettings:
    client = None
    if sign_in.client_id and sign_in.issuer:
        secret = _client_secret(sign_in, remote.target)
        remote.settings.secrets.add(secret or "")
        client = oauth.RegisteredClient(
            issuer=sign_in.issuer, client_id=sign_in.client_id, client_secret=secret
        )
    is_grant = sign_in.client_credentials
    # A client that was set up beforehand cannot know the path that the SDK makes for each issuer.
    is_set_up = bool(sign_in.client_id or sign_in.client_metadata_url)
    redirect_uri = sign_in.redirect_uri or (_FIXED_REDIRECT if is_set_up else None)
    return oauth.ServerSettings(
        client=client,
        issuer=sign_in.issuer if is_grant or not client else None,
        grant=oauth.client_credentials if is_grant else None,
        scopes=sign_in.scopes if is_grant else sign_in.scopes or None,
        redirect_uri=redirect_uri,
        allow_fixed_redirect_uri=redirect_uri is not None,
    )


def _reason(error: oauth.OAuthError) -> str:
    """Return the server's words and the SDK's first sentence.

    The rest is advice for programmers.
    """
    said = f": {words.clip(error.description, 300)}" if error.description else ""
    return str(error).split(". ")[0] + said


def _network_flaw(error: BaseException | None) -> Unreachable | None:
    while error and not isinstance(error, NoResponse):
        error = error.__cause__
    return error.flaw if isinstance(error, NoResponse) else None


def _how_to_supply_secret(sign_in: SignIn, target: HttpTarget) -> str | None:
    """Return None unless the client has a secret that this command was not given."""
    variable = sign_in.client_secret_env
    if not (variable or sign_in.secret_is_in_entry) or _client_secret(sign_in, target):
        return None
    return f"set {variable}" if variable else "use -s with the entry that has the secret"


class StoredToken:
    """The access token of a sign-in, for requests that the caller sends itself."""

    def __init__(self, remote: RemoteServer, sign_in: SignIn) -> None:
        self._target, self._user_auth = remote.target, user_auth(remote, sign_in)
        self._secrets = remote.settings.secrets
        if advice := _how_to_supply_secret(sign_in, remote.target):
            message = "The sign-in cannot be renewed without its client's secret."
            raise UsageError(message, f"To give it, {advice}.")

    async def get(self, refusal: httpx2.Response | None = None) -> str:
        """Return the token, renewed if it expires soon or the server refused it. Raises Failure."""
        rejected = challenge = None
        if refusal:
            rejected = refusal.request.headers["authorization"].removeprefix("Bearer ")
            challenge = oauth.Challenge.from_response(refusal, self._target.url)
        try:
            return await self._user_auth.get_access_token(
                rejected_token=rejected, challenge=challenge
            )
        except oauth.OAuthError as error:
            if flaw := _network_flaw(error):
                raise Failure(unreachable(flaw).during(_PHASE)) from None
            lapse = SignInLapsed(None, self._secrets.mask(_reason(error)))
            raise Failure(sign_in_lapsed(lapse, self._target)) from None


class SignedInClient(HttpClient):
    sign_in_errors = (oauth.OAuthError,)

    def __init__(
        self, remote: RemoteServer, sign_in: SignIn, on_lapse: LapseHandler | None, **options: Any
    ) -> None:
        super().__init__(**options)
        self._on_lapse = on_lapse
        self._user_auth = user_auth(remote, sign_in)
        self._how_to_supply_secret = _how_to_supply_secret(sign_in, remote.target)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["auth"] = self._user_auth
        try:
            if self._how_to_supply_secret:
                # A renewal without the secret would be refused, and spoil the sign-in.
                tokens = await self._user_auth.get_tokens()
                if tokens is None:
                    raise oauth.AuthorizationRequiredError
                options["auth"] = oauth.BearerAuth(tokens.access_token)
            return await super().send(request, **options)
        except oauth.OAuthError as error:
            if self._on_lapse:
                how = self._how_to_supply_secret
                reason = _reason(error) + (f"; to renew it, {how}" if how else "")
                self._on_lapse(rpc_call_of(request), reason, _network_flaw(error))
            raise


async def log_in(
    remote: RemoteServer,
    sign_in: SignIn,
    timeout: float,
    present: Callable[[str, str], Awaitable[None]],
    *,
    assumes_pkce: bool = False,
) -> JsonObject:
    """Get and store tokens. `present` is given the address, and a loopback one that leads there.

    It is cancelled if it is still running when the browser's redirect arrives.
    """
    url = remote.target.url
    files.make_private_folder(sign_in_store.folder_for(url))
    steps = _SignInSteps(assumes_pkce=assumes_pkce)
    try:
        async with asyncio.timeout(timeout) as deadline:

            async def open_url(loopback: str) -> None:
                deadline.reschedule(None)  # The SDK bounds the wait for a person.
                await present(steps.address, loopback)

            if sign_in.client_id and not sign_in.issuer:
                discovery = await user_auth(remote, SignIn()).discover()
                sign_in.issuer = discovery.authorization_server.issuer
            if sign_in.scopes and (earlier := await user_auth(remote, sign_in).get_tokens()):
                sign_in.scopes = list(dict.fromkeys([*earlier.requested_scopes, *sign_in.scopes]))
            auth = user_auth(remote, sign_in, steps)
            if sign_in.client_credentials:
                await auth.refresh()
            else:
                await oauth.authorize_in_browser(auth, open_url=open_url)
            tokens = await auth.get_tokens()
    except TimeoutError:
        message = f"The sign-in did not start within {words.duration(timeout)}."
        raise Failure(explain(Cause.TIMEOUT, message, _PHASE)) from None
    except oauth.OAuthError as error:
        if flaw := _network_flaw(error):
            raise Failure(unreachable(flaw).during(_PHASE)) from None
        cannot_register = isinstance(error, oauth.PreRegistrationRequiredError)
        kind = Reason.CANNOT_REGISTER if cannot_register else Cause.AUTH_REQUIRED
        message = f"The sign-in failed. {(said := _reason(error))}."
        raise Failure(explain(kind, message, _PHASE, reason=error.reason, sdk=said)) from None
    assert tokens is not None
    sign_in.save(url)
    expiry = tokens.expires_at and datetime.fromtimestamp(min(tokens.expires_at, 2**35), UTC)
    return {
        "signedIn": True,
        "issuer": tokens.authorization_server.issuer,
        "scopes": list(tokens.scopes),
        "expiresAt": expiry.isoformat(timespec="seconds") if expiry else None,
    }


async def log_out(remote: RemoteServer, timeout: float) -> JsonObject:
    """Delete the sign-in, whether or not the authorization server can be told."""
    existed = (sign_in_store.folder_for(remote.target.url) / sign_in_store.FILE).exists()
    revoked = False
    try:
        if sign_in := SignIn.load(remote.target.url):
            revoked = await asyncio.wait_for(user_auth(remote, sign_in).delete_tokens(), timeout)
    except (TimeoutError, oauth.OAuthError, UsageError):
        revoked = False
    finally:
        sign_in_store.forget(remote.target.url)
    return {"signedIn": False, "deleted": existed, "revoked": revoked}
