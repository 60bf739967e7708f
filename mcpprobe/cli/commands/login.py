"""Commands that sign in to an HTTP server, and out again."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import text_option
from mcpprobe.model.problem import Cause, Failure, Reason, UsageError
from mcpprobe.model.target import HttpTarget
from mcpprobe.render import escape
from mcpprobe.secrets.registry import mask_url

if TYPE_CHECKING:
    from mcpprobe.connect.http.clients import RemoteServer
    from mcpprobe.connect.http.sign_in_store import SignIn


@dataclass
class ClientOptions:
    scope: Annotated[
        list[str] | None, text_option("--scope", metavar="SCOPES", help="Ask for these scopes.")
    ] = None
    client_id: Annotated[
        str | None, text_option(metavar="ID", help="A client that is already registered.")
    ] = None
    client_secret_env: Annotated[
        str | None, text_option(metavar="NAME", help="The variable that holds its secret.")
    ] = None
    client_credentials: Annotated[
        bool, typer.Option("--client-credentials", help="Sign in as that client, with no browser.")
    ] = False
    issuer: Annotated[
        str | None,
        text_option("--issuer", metavar="URL", help="Accept only this authorization server."),
    ] = None
    client_metadata_url: Annotated[
        str | None, text_option(metavar="URL", help="Your client ID metadata document.")
    ] = None
    redirect_uri: Annotated[
        str | None, text_option(metavar="URL", help="The loopback address that it registered.")
    ] = None

    def sign_in(self, target: HttpTarget) -> "SignIn":
        from mcpprobe.connect.http.sign_in_store import SignIn

        chosen = {name: value for name, value in vars(self).items() if value and name != "scope"}
        configured = target.oauth_client
        names_another = self.client_metadata_url or self.client_id not in (
            None,
            configured.client_id,
        )
        if not names_another:
            if configured.unset and not (self.client_id and self.client_secret_env):
                raise UsageError(f"The entry needs a value for {', '.join(configured.unset)}.")
            from_entry = {
                "client_id": configured.client_id,
                "redirect_uri": configured.redirect_uri,
                "secret_is_in_entry": bool(configured.secret and not self.client_secret_env),
            }
            chosen = {name: value for name, value in from_entry.items() if value} | chosen
        # With no client named, reuse the stored one, as when the user adds a scope.
        sign_in = SignIn(**chosen) if chosen else SignIn.load(target.url) or SignIn()
        asked = " ".join(self.scope or configured.scopes).split()
        sign_in.scopes = list(dict.fromkeys(sign_in.scopes + asked))
        variable = sign_in.client_secret_env
        if sign_in.client_id and sign_in.client_metadata_url:
            raise UsageError("Give --client-id or --client-metadata-url, not both.")
        has_secret = variable or sign_in.secret_is_in_entry
        if sign_in.client_credentials and not (sign_in.client_id and has_secret):
            raise UsageError("With --client-credentials, give --client-id and --client-secret-env.")
        callback = None if sign_in.client_credentials else sign_in.redirect_uri
        if callback and not re.match(r"http://(localhost|127\.0\.0\.1|\[::1\]):\d", callback):
            raise UsageError(
                f"The browser would go back to {callback}, where mcpprobe cannot listen.",
                "Register one such as http://127.0.0.1:8765/callback, and give --redirect-uri.",
            )
        if variable and not sign_in.client_id:
            raise UsageError("--client-secret-env needs --client-id.")
        if variable and not os.environ.get(variable):
            raise UsageError("The variable that --client-secret-env names is empty or not set.")
        return sign_in


async def login(
    context: CommandContext,
    client: ClientOptions,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address to open.")
    ] = False,
    assume_pkce: Annotated[
        bool, typer.Option("--assume-pkce", help="Use S256 though the metadata lists no method.")
    ] = False,
) -> None:
    """Sign in to an HTTP server with OAuth.

    Later commands use the stored token, and refresh it.

    Examples:
      mcpprobe login -s https://example.com/mcp --scope files:read
      mcpprobe login -s https://example.com/mcp --client-credentials \\
        --client-id ci --client-secret-env CI_SECRET
    """
    remote = _remote(context)
    sign_in = client.sign_in(remote.target)
    from mcpprobe.cli.pasted_redirect import can_paste, take_pasted_redirect
    from mcpprobe.connect.http.oauth import log_in

    async def present(address: str, loopback: str) -> None:
        # The address repeats the server's URL, which may hold a secret.
        shown = address if context.terminal.secrets.mask(address) == address else loopback
        context.terminal.note(f"To sign in, open: {shown}", style="")
        if not no_browser and context.terminal.has_browser:
            context.terminal.open_in_browser(loopback)
        if can_paste(context.terminal):
            await take_pasted_redirect(context.terminal, loopback)

    state = await log_in(
        remote, sign_in, context.settings.timeout, present, assumes_pkce=assume_pkce
    )
    await _shake_hands(context, remote.target)
    scopes = f", for {' '.join(state['scopes'])}" if state["scopes"] else ""
    _report(context, remote, state, f"Signed in through {state['issuer']}{scopes}.")


async def _shake_hands(context: CommandContext, target: HttpTarget) -> None:
    """Raise Failure unless the server takes the token that was just stored."""
    from mcpprobe.connect.observer import WarningCollector
    from mcpprobe.connect.open import connect
    from mcpprobe.diagnose.hints import restate

    observer = WarningCollector(context.reporter)
    try:
        async with connect(target.without_authorization(), context.settings, observer):
            return
    except Failure as failure:
        problem = failure.problem
    if problem.cause is Cause.AUTH_REQUIRED:
        message = f"The sign-in gave a token, but the server refused it. {problem.message}"
        raise Failure(restate(problem, Reason.NEW_TOKEN_REFUSED, message))
    raise Failure(problem.adding("The sign-in itself worked, and its token is stored."))


async def logout(context: CommandContext) -> None:
    """Revoke and delete the sign-in for an HTTP server.

    Examples:
      mcpprobe logout -s https://example.com/mcp
    """
    remote = _remote(context)
    from mcpprobe.connect.http.oauth import log_out

    state = await log_out(remote, context.settings.timeout)
    fate = "revoked and deleted" if state["revoked"] else "deleted, but could not be revoked"
    said = f"Signed out. The tokens were {fate}." if state["deleted"] else "Not signed in."
    _report(context, remote, state, said)


def _remote(context: CommandContext) -> "RemoteServer":
    from mcpprobe.connect.http.clients import RemoteServer

    target = context.target(bundled=False)
    if not isinstance(target, HttpTarget):
        raise UsageError("Only an HTTP server has a sign-in.", "Name it with -s URL.")
    return RemoteServer(target, context.settings, context.reporter)


def _report(
    context: CommandContext, remote: "RemoteServer", state: dict[str, object], said: str
) -> None:
    if context.reporter.json:
        context.terminal.show_json({"server": mask_url(remote.target.url), **state})
    else:
        context.terminal.output(escape.line(said) + "\n")
