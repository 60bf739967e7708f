"""Rules for servers that use MCP's OAuth flow. One that takes an API key is left alone."""

from functools import partial

from mcpprobe.check.facts import Facts, NotRun
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, rule, since
from mcpprobe.check.rules.common import Faults, applies_only_if
from mcpprobe.model.spec import MODERN, V2025_03, V2025_06, V2025_11
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig
from mcpprobe.wire.http_parts import is_same_origin, resource_covers

_DISCOVERY = "basic/authorization#authorization-server-discovery"
_WELL_KNOWN = ("metadata at the path", "metadata at the root")

auth_rule = partial(rule, transports=["http"], needs_connection=False)


def _applies_only_with_oauth(facts: Facts) -> None:
    names_metadata = facts.response("no token").challenge("resource_metadata")
    applies_only_if(names_metadata or facts.oauth_metadata(*_WELL_KNOWN, "server metadata"))


def _challenge(facts: Facts, name: str) -> str | None:
    """Return a parameter of `WWW-Authenticate`, for a server that uses OAuth."""
    _applies_only_with_oauth(facts)
    return facts.response("no token").challenge(name)


def _resource_metadata(facts: Facts) -> JsonObject | None:
    if not _challenge(facts, "resource_metadata"):
        return facts.oauth_metadata(*_WELL_KNOWN)
    if "named metadata" not in facts.responses:
        raise NotRun("the metadata is on another origin")
    return facts.oauth_metadata("named metadata")


@auth_rule(
    "auth/unauthorized",
    ERROR,
    "basic/authorization#error-handling",
    revisions=since(V2025_03),
    fix="Answer a missing or invalid token with 401.",
)
def unauthorized(facts: Facts) -> Faults:
    """A missing or invalid token gets 401."""
    _applies_only_with_oauth(facts)
    for probe, token in ("no token", "no token"), ("bad token", "a bad token"):
        if (status := facts.response(probe).status) != 401:
            yield Fault(f"a request with {token}", f"got status {status}")


@auth_rule(
    "auth/discovery",
    ERROR,
    _DISCOVERY,
    revisions=since(V2025_06),
    fix='Serve resource metadata, and name it in WWW-Authenticate as resource_metadata="URL".',
)
def discovery(facts: Facts) -> Faults:
    """The 401 points to resource metadata. From 2025-11-25 on a well-known URL suffices."""
    if not _challenge(facts, "resource_metadata") and facts.revision < V2025_11:
        yield Fault("WWW-Authenticate", "has no resource_metadata")
    elif _resource_metadata(facts) is None:
        yield Fault(
            "resource metadata", "was not found through WWW-Authenticate or a well-known URL"
        )


@auth_rule(
    "auth/metadata",
    ERROR,
    _DISCOVERY,
    revisions=since(V2025_06),
    fix="Put resource and authorization_servers in the resource metadata.",
)
def metadata(facts: Facts) -> Faults:
    """The resource metadata has `resource`, and at least one authorization server."""
    if (document := _resource_metadata(facts)) is None:
        raise NotRun("there is no resource metadata")
    if not as_text(document.get("resource")):
        yield Fault("resource metadata", "has no resource")
    if not as_list(document.get("authorization_servers")):
        yield Fault("resource metadata", "names no authorization server")


@auth_rule(
    "auth/resource",
    ERROR,
    "https://www.rfc-editor.org/rfc/rfc9728#section-3.3",
    revisions=since(V2025_06),
    fix="Set resource to the URL that clients connect to. They refuse to sign in otherwise.",
)
def resource(facts: Facts) -> Faults:
    """`resource` is the server's URL, or one above it. For a server on loopback, a public URL
    is only a warning."""
    if not (named := as_text(dig(_resource_metadata(facts), "resource"))):
        raise NotRun("there is no resource metadata")
    if not resource_covers(named, facts.url):
        # A server that is tried locally may rightly name the address that it is deployed at.
        is_deployed = facts.is_loopback and named.startswith("https://")
        level = WARNING if is_deployed and not is_same_origin(facts.url, named) else ERROR
        url = facts.url.partition("?")[0]
        seen = f"resource is {words.clip(named, 200)}, but the server is at {url}"
        yield Fault("resource metadata", seen, level)


@auth_rule(
    "auth/scope",
    WARNING,
    "basic/authorization#scope-selection-strategy",
    revisions=since(V2025_11),
    fix='Add scope="..." to WWW-Authenticate.',
)
def scope(facts: Facts) -> Faults:
    """`WWW-Authenticate` names a scope. For a server that has no scopes this is a note."""
    if not _challenge(facts, "scope"):
        has_scopes = (facts.oauth_metadata("named metadata", *_WELL_KNOWN) or {}).get(
            "scopes_supported"
        )
        yield Fault("WWW-Authenticate", "has no scope", WARNING if has_scopes else NOTE)


@auth_rule(
    "auth/no-offline-access",
    WARNING,
    "basic/authorization#refresh-tokens",
    revisions=[MODERN],
    fix="Leave offline_access out: refresh tokens are the client's concern, not the server's.",
)
def no_offline_access(facts: Facts) -> Faults:
    """`offline_access` is not an advertised scope."""
    if "offline_access" in (_challenge(facts, "scope") or "").split():
        yield Fault("WWW-Authenticate", "asks for offline_access")
    if "offline_access" in as_list((_resource_metadata(facts) or {}).get("scopes_supported")):
        yield Fault("resource metadata", "lists offline_access")


@auth_rule(
    "auth/server-metadata",
    WARNING,
    "basic/authorization#server-metadata-discovery",
    revisions=[V2025_03],
    fix="Serve /.well-known/oauth-authorization-server.",
)
def server_metadata(facts: Facts) -> Faults:
    """The server's origin serves RFC 8414 metadata."""
    _applies_only_with_oauth(facts)
    if facts.oauth_metadata("server metadata") is None:
        yield Fault("/.well-known/oauth-authorization-server", "has no metadata")


@auth_rule(
    "auth/pkce",
    WARNING,
    "basic/authorization#authorization-code-protection",
    revisions=since(V2025_11),
    fix='Add "code_challenge_methods_supported": ["S256"]. If the provider cannot, as Entra ID and '
    "Cognito cannot, put an authorization server that does in front of it.",
)
def pkce(facts: Facts) -> Faults:
    """The authorization server's metadata lists S256. The spec has clients refuse it otherwise."""
    _applies_only_with_oauth(facts)
    if (document := facts.oauth_metadata("issuer metadata", "server metadata")) is None:
        raise NotRun("the authorization server's metadata was not found")
    methods = document.get("code_challenge_methods_supported")
    signs_users_in = "authorization_endpoint" in document
    if signs_users_in and "S256" not in as_list(methods):
        seen = "has no" if methods is None else "lacks S256 in"
        yield Fault("authorization server metadata", f"{seen} code_challenge_methods_supported")
