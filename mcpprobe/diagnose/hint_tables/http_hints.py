"""Hints for a URL that does not work."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.problem import Cause, Reason
from mcpprobe.model.spec import HANDSHAKES

_OPENING = (*HANDSHAKES, "connect")
_NGINX = ("nginx", "openresty")
_GIVE_CERTIFICATE = "It wants a client certificate. Give --cert FILE and --key FILE."
_GIVE_CERTIFICATE_IN_HOST = (
    "It wants a client certificate. Set one up in the host, or put a proxy that has one in between."
)
_CERTIFICATE_REFUSED = (
    "It refused the client certificate. Check that it has not expired, that it is from an "
    "authority that the server trusts, and that --cert holds any intermediate ones."
)
_CERTIFICATE_REFUSED_IN_HOST = (
    "It refused the client certificate. Check its dates, its authority and its chain."
)
_CERTIFICATE_ALERT = r"ALERT_(\w*CERTIFICATE|UNKNOWN_CA|ACCESS_DENIED)"

# fmt: off
HINTS = (
    Hint(Cause.CONNECTION_FAILED, "Start afresh with: mcpprobe open {name} ..."),
    Hint(Cause.CONNECTION_FAILED, "Check {variable}, or add the host to NO_PROXY."),
    Hint(Reason.NO_SUCH_HOST, "Check the spelling of the host."),
    Hint(Reason.NOT_LISTENING, "Check that the server is running, on that address and port."),
    Hint(Cause.CONNECTION_FAILED,
         "Most likely {gateway} gave up on a silent stream: raise proxy_read_timeout, or send "
         "progress or pings more often. Otherwise the server crashed; see its log.",
         gateway=_NGINX, wasIdle=[True]),
    Hint(Cause.CONNECTION_FAILED,
         "See the server's log for a crash. Otherwise a proxy's idle timeout cut the stream.",
         wasIdle=[True]),
    Hint(Cause.CONNECTION_FAILED, "See the server's log for a crash.", status=[200]),
    Hint(Cause.CONNECTION_FAILED, "See the server's log for a crash.", failed=["body"]),
    Hint(Cause.CONNECTION_FAILED,
         "See the server's log for a crash. Some servers also hang up for want of a client "
         "certificate: give --cert FILE and --key FILE.",
         clientCertificate=["none"],
         in_config="See the server's log for a crash. Some servers also hang up for want of a "
         'client certificate.'),
    Hint(Cause.CONNECTION_FAILED,
         "See the server's log. It crashed, or it refused the client certificate.",
         clientCertificate=["given"]),
    Hint(Cause.CONNECTION_FAILED,
         "See the server's log for a crash. If the port serves TLS, the URL needs https."),
    Hint(Cause.TLS_FAILED, "Use -s {plain}",
         in_config="Make the entry's URL {plain}"),
    Hint(Cause.TLS_FAILED, _GIVE_CERTIFICATE,
         reason=_CERTIFICATE_ALERT, clientCertificate=["none"],
         in_config=_GIVE_CERTIFICATE_IN_HOST),
    Hint(Cause.TLS_FAILED, _CERTIFICATE_REFUSED,
         reason=_CERTIFICATE_ALERT, clientCertificate=["given"],
         in_config=_CERTIFICATE_REFUSED_IN_HOST),
    Hint(Cause.TLS_FAILED,
         "It wants a client certificate, and --cert goes only to the MCP server's origin.",
         reason=_CERTIFICATE_ALERT,
         in_config=_GIVE_CERTIFICATE_IN_HOST),
    Hint(Cause.TLS_FAILED,
         "It may want a client certificate: give --cert FILE and --key FILE. Otherwise it has no "
         "cipher in common with this machine.",
         reason="HANDSHAKE_FAILURE", clientCertificate=["none"],
         in_config='It may want a client certificate. Otherwise it has no cipher in common '
         'with this machine.'),
    Hint(Cause.TLS_FAILED,
         "See the server's log. Its TLS versions, its ciphers or its rules for client "
         "certificates may be the cause.",
         failed=["TLS handshake"]),
    Hint(Cause.TLS_FAILED, "Use a name that the certificate is for. --insecure skips the check.",
         reason="mismatch",
         in_config="In the entry's URL, use a name that the certificate is for."),
    Hint(Cause.TLS_FAILED,
         "For a private certificate authority, use --cacert FILE. --insecure skips the check.",
         in_config="Have the host trust the certificate's authority. A host that runs on Node "
         'takes its PEM file from NODE_EXTRA_CA_CERTS, set where the host is '
         'started.'),
    Hint(Reason.SIGN_IN_THROUGH_PROXY,
         "Sign in, then start record again with --signed-in, and give the client the new URL. To "
         "sign in: {login}"),
    Hint(Cause.AUTH_REQUIRED, "The stored sign-in is damaged. Run logout, then login.",
         sdk="OAuth store"),
    Hint(Cause.AUTH_REQUIRED,
         "The spec has clients refuse such a server. If it supports PKCE with S256 all the same, "
         "as Entra ID and Cognito do, add --assume-pkce to login.",
         reason=["pkce_unlisted"]),
    Hint(Cause.AUTH_REQUIRED,
         "The authorization server must support S256, and list it in "
         "code_challenge_methods_supported.",
         reason=["pkce_not_advertised"]),
    Hint(Cause.AUTH_REQUIRED, "Check the user name and the password.",
         scheme=["basic"], gaveScheme=[True]),
    Hint(Cause.AUTH_REQUIRED,
         "It wants Basic authentication, as a proxy often does, and no token. Put USER:PASSWORD@ "
         "before the URL's host, or give -H 'Authorization: Basic ...'.",
         scheme=["basic"],
         in_config='It wants Basic authentication, and no token. Put Authorization: Basic ... '
         'in the entry\'s "{headers_key}".'),
    Hint(Cause.AUTH_REQUIRED,
         "It wants {scheme} authentication, not OAuth. Give the Authorization header with -H.",
         gaveScheme=[False],
         in_config='It wants {scheme} authentication, not OAuth. Put the Authorization header '
         'in the entry\'s "{headers_key}".'),
    Hint(Cause.AUTH_REQUIRED,
         "The metadata's resource must be the URL that clients use; behind a proxy, that is the "
         "public one. Fix it there, or give -s the URL that it names.",
         reason=["resource_mismatch"],
         in_config="The metadata's resource must be the URL that clients use. Correct it "
         'there, or give the entry the URL that it names.'),
    Hint(Cause.AUTH_REQUIRED,
         "The authorization server must call itself exactly what authorization_servers or --issuer "
         "calls it. Fix the one that is wrong; behind a proxy, use the public URL.",
         reason=["issuer_mismatch", "iss_mismatch"],
         in_config='The authorization server must call itself exactly what '
         'authorization_servers calls it. Behind a proxy, use the public URL.'),
    Hint(Cause.AUTH_REQUIRED,
         "If the server has moved to that issuer, run logout, then login with a client of it.",
         reason=["issuer_not_listed", "client_issuer_mismatch"]),
    Hint(Reason.NEW_TOKEN_REFUSED,
         "Signing in again will not help. Check the issuer, audience and scopes that the "
         "server expects, and whether a gateway before it wants a credential of its own."),
    Hint(Reason.CREDENTIALS_REFUSED,
         "Check the token behind --token-env or -H. Or leave it out, and run: {login}",
         in_config='Check the token in the entry\'s "{headers_key}". Or leave it out, and sign '
         'in from the host.'),
    Hint(Cause.AUTH_REQUIRED, "Pass a token with --token-env NAME, or sign in: {login}",
         in_config='Put a token in the entry\'s "{headers_key}", or sign in from the host. A '
         'host keeps its sign-in to itself, so for mcpprobe run: {login}'),
    Hint(Reason.CANNOT_REGISTER,
         "It does not register clients. Register one yourself, and pass --client-id.",
         in_config='It does not register clients. Register one yourself, and name it in the '
         "entry's OAuth settings."),
    Hint(Cause.AUTH_REQUIRED, "If it takes an API key instead, use --token-env or -H.",
         sdk="metadata",
         in_config='If it takes an API key instead, put that in the entry\'s "{headers_key}".'),
    Hint(Cause.AUTH_REQUIRED, "{trace} shows each request."),
    Hint(Cause.FORBIDDEN, "It wants the scope {scope}. Sign in for that: {login}"),
    Hint(Cause.FORBIDDEN,
         "See {pageBy}'s access rules and its log. It may want another address, or a client "
         "certificate (--cert).",
         in_config="See {pageBy}'s access rules and its log. It may want another address, or a"
         ' client certificate.'),
    Hint(Cause.FORBIDDEN,
         "It checks the Origin or Host header. Allow yours there, or send another with -H.",
         body=r"\b(origin|host)\b",
         in_config='It checks the Origin or Host header. Allow yours there, or set another in '
         'the entry\'s "{headers_key}".'),
    Hint(Cause.FORBIDDEN,
         "The token may lack a scope, or the server's Origin check or a firewall is in the way."),
    Hint(Cause.HTTP_STATUS,
         "The server's endpoint, {endpoint}, lacks the prefix {lostPrefix}. Most likely a proxy "
         "strips it: tell the server its public path (root_path in Python), or route the endpoint "
         "too. Otherwise the POST reached a worker that does not have the session."),
    Hint(Cause.HTTP_STATUS,
         "Most likely nothing routes the server's endpoint, {endpoint}: check the proxy and the "
         "server's routes. Otherwise the POST reached a worker that does not have the session."),
    Hint(Cause.HTTP_STATUS,
         "Either {pageBy} no longer routes this path, or it put its page over the server's 404 for "
         "a lost session. See its log.",
         inSession=[True]),
    Hint(Cause.HTTP_STATUS,
         "Most likely {gateway} passes the prefix {prefix} on to a server that does not expect it; "
         "a final slash on proxy_pass strips it. Otherwise the path is wrong.",
         gateway=_NGINX, status=[404]),
    Hint(Cause.HTTP_STATUS, "Check the path and the port. The server's log may name its URL.",
         status=[404, 405]),
    Hint(Cause.HTTP_STATUS, "That port serves TLS. Use -s {secure}",
         body=r"HTTP request (was sent )?to (an )?HTTPS|plain HTTP to an SSL|requires TLS",
         in_config="That port serves TLS. Make the entry's URL {secure}"),
    Hint(Cause.HTTP_STATUS,
         "The proxy speaks plain HTTP to a server that serves TLS. Give it an https upstream.",
         body=r"HTTP request (was sent )?to (an )?HTTPS|plain HTTP to an SSL"),
    Hint(Cause.HTTP_STATUS, _GIVE_CERTIFICATE,
         body="No required SSL certificate", clientCertificate=["none"],
         in_config=_GIVE_CERTIFICATE_IN_HOST),
    Hint(Cause.HTTP_STATUS, _CERTIFICATE_REFUSED, body="SSL certificate error",
         in_config=_CERTIFICATE_REFUSED_IN_HOST),
    Hint(Cause.HTTP_STATUS,
         "A proxy wants credentials. Put USER:PASSWORD@ before the host in HTTP_PROXY.",
         status=[407]),
    Hint(Cause.HTTP_STATUS, "Raise client_max_body_size in {pageBy} (1m by default), or send less.",
         status=[413], pageBy=_NGINX),
    Hint(Cause.HTTP_STATUS,
         "It must allow Accept: application/json, text/event-stream. Check for a proxy or an -H "
         "that changes that header.",
         status=[406],
         in_config='It must allow Accept: application/json, text/event-stream. Check whether a'
         ' proxy or the entry\'s "{headers_key}" changes that header.'),
    Hint(Cause.HTTP_STATUS,
         "The Host header is not on the server's allow-list against DNS rebinding. Add it there; "
         "in the Python SDK that is allowed_hosts.",
         status=[421]),
    Hint(Cause.HTTP_STATUS, "Wait and try again. Its Retry-After is {retry_after}."),
    Hint(Cause.HTTP_STATUS, "It limits the rate of requests. Wait and try again.", status=[429]),
    Hint(Cause.HTTP_STATUS,
         "A gateway got no answer from the server behind it. Check that the server runs, at the "
         "address and port that the gateway has for it. The gateway's log says more.",
         status=[502], request=_OPENING),
    Hint(Cause.HTTP_STATUS,
         "A gateway stopped waiting. Check that it can reach the server behind it. If that is only "
         "slow, raise the gateway's timeout; in nginx that is proxy_read_timeout.",
         status=[504], request=_OPENING),
    Hint(Cause.HTTP_STATUS,
         "The server behind the gateway crashed on this request, or has stopped. See its log.",
         status=[502]),
    Hint(Cause.HTTP_STATUS,
         "{gateway} stopped waiting, and the server may still be at work. Raise "
         "proxy_read_timeout (60 s by default); {timeout} does not help.",
         status=[504], gateway=_NGINX),
    Hint(Cause.HTTP_STATUS,
         "A gateway stopped waiting, and the server may still be at work. Raise the gateway's "
         "timeout; {timeout} does not help.",
         status=[504, 524]),
    Hint(Cause.HTTP_STATUS, "See the server's log. {trace} shows the request."),
    Hint(Reason.SPEAKS_SSE, "Use --transport sse.",
         in_config='It speaks the older SSE transport. Give the entry "type": "sse" if the '
         "host has that, or use the server's /mcp URL."),
    Hint(Reason.MISLABELLED, "Send Content-Type: application/json."),
    Hint(Cause.NOT_MCP, "A session id must be visible ASCII. Use a UUID as {header}."),
    Hint(Cause.NOT_MCP,
         "The server or a proxy mislabels or damages the body. A proxy that decompresses it must "
         "drop that header. To go without {encoding}: -H 'Accept-Encoding: identity'",
         in_config='The server or a proxy mislabels or damages the body. To go without '
         '{encoding}, put Accept-Encoding: identity in the entry\'s "{headers_key}".'),
    Hint(Cause.NOT_MCP, "Check the URL. MCP is usually served at /mcp, or at /sse."),
    Hint(Reason.ENDLESS_REDIRECTS, "Fix the server's redirects."),
    Hint(Cause.REDIRECT_REFUSED,
         "The server seems not to know that a proxy serves it over TLS. Have it trust "
         "X-Forwarded-Proto, or use the https URL that needs no redirect; often a final slash is "
         "the difference.",
         dropsTls=[True]),
    Hint(Cause.REDIRECT_REFUSED, "If you trust that address, use it: -s {location}",
         in_config="If you trust that address, make it the entry's URL: {location}"),
    Hint(Cause.REDIRECT_REFUSED, "The server should send a relative path as its endpoint."),
    Hint(Cause.REDIRECTED, "Use the final URL: -s {location}",
         in_config='Give the entry the final URL: {location}'),
    Hint(Cause.NO_STREAM, "To announce changes, a server answers GET with an event stream."),
    Hint(Cause.SESSION_LOST,
         "It may have restarted, or run as several workers that do not share sessions. Make it "
         "stateless, or route each session to one worker."),
)
# fmt: on
