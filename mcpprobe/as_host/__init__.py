"""Connecting and listing as a host does, for `--as` and `doctor`.

The plain connection knows nothing of this package. Its `new_connection` and `list_all` dispatch on
the type of the settings, and this file registers the versions for `HostSettings`.
"""

from mcpprobe.as_host.connection import new_host_connection
from mcpprobe.as_host.lists import list_as_host
from mcpprobe.as_host.settings import HostSettings
from mcpprobe.client.lists import list_all
from mcpprobe.connect.open import new_connection

__all__ = ["HostSettings"]

new_connection.register(HostSettings, new_host_connection)
list_all.register(HostSettings, list_as_host)
