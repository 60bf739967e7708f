"""Reads the OAuth client that an entry names, in its host's spelling."""

from mcpprobe.config.entries import Entry
from mcpprobe.config.placeholders import PlaceholderExpander
from mcpprobe.hosts.host import OAuthFields
from mcpprobe.hosts.known_hosts import ANY_HOST, HOSTS
from mcpprobe.model.target import OAuthClient
from mcpprobe.text.jsontext import as_list, dig


def oauth_client_of(entry: Entry, expand: PlaceholderExpander) -> OAuthClient:
    """Return the entry's OAuth client.

    Unset placeholders are noted, and only `login` fails on them.
    """
    hosts = HOSTS if entry.location.host is ANY_HOST else (entry.location.host,)
    clients = (_read(entry, host.oauth, expand) for host in hosts if host.oauth)
    # A file that no host claims is read in the spelling that explains most of it.
    return max(clients, key=_count_settings, default=OAuthClient())


def _count_settings(client: OAuthClient) -> int:
    return sum(map(bool, vars(client).values()))


def _read(entry: Entry, fields: OAuthFields, expand: PlaceholderExpander) -> OAuthClient:
    unset: list[str] = []

    def setting(path: str | None) -> str | None:
        value = dig(entry.fields, *path.split(".")) if path else None
        parts = (str(each) for each in as_list(value) or [value] if type(each) in (str, int))
        before = len(expand.unset)
        text = expand(" ".join(parts), path or "")
        missing = [f"{placeholder} in {place}" for placeholder, place in expand.unset[before:]]
        unset.extend(missing)
        return None if missing else text or None

    client_id, secret = setting(fields.client_id), setting(fields.secret)
    expand.secrets.add(secret or "")
    scopes = tuple((setting(fields.scopes) or "").split())
    redirect_uri = setting(fields.redirect_uri)
    if not redirect_uri and (port := setting(fields.port)):
        redirect_uri = fields.redirect_for_port.format(port=port)
    return OAuthClient(client_id, secret, scopes, redirect_uri, tuple(unset))
