"""The limits that `check` judges by are those of each host's profile."""

from mcpprobe.hosts.known_hosts import HOSTS, LIMITS, refusing
from mcpprobe.hosts.limits import Construct


def test_each_profile_reaches_its_limits():
    assert all(host.limits is LIMITS[host.name] for host in HOSTS)


def test_each_shape_is_refused_by_some_host():
    assert [shape for shape in Construct if not refusing(shape)] == []


def test_a_prefix_counts_only_as_far_as_the_host_keeps_it():
    rooms = [LIMITS[host].name.room("s" * 30) for host in ("claude-code", "vscode", "cursor")]
    assert rooms == [27, 46, 30]
