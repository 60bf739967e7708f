"""How many pages, and how many tools, a host takes from one server."""

from mcpprobe.hosts.behaviour import HostBehaviour, Paging


def pages_read(behaviour: HostBehaviour, offered: int) -> int:
    most = 1 if behaviour.paging is Paging.FIRST_PAGE else behaviour.most_pages
    return offered if most is None else min(offered, most)


def needs_every_page(behaviour: HostBehaviour) -> bool:
    """Return whether a page that the host does not read costs it the whole list."""
    return behaviour.paging is Paging.EVERY_CURSOR


def exceeded_tool_cap(behaviour: HostBehaviour, count: int) -> int | None:
    """Return the host's cap if this many tools are past it, which costs it the whole list."""
    most = behaviour.most_tools
    return most if most is not None and count > most else None
