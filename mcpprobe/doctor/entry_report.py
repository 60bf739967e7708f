"""What `doctor` found about each entry, and the totals for each host."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from mcpprobe.config.entries import Entry
from mcpprobe.config.locations import Location
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.target import Target
from mcpprobe.text.jsontext import Json, JsonObject


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class ServerSummary:
    """What a working server gave to the host."""

    revision: str
    server_version: Json
    tools: list[JsonObject]
    estimated_tokens: int
    handshake_ms: int
    is_deferred: bool = False
    """The model gets a definition only once it has searched for the tool."""


@dataclass
class EntryReport:
    location: Location
    entry: Entry | None
    """This is None in the report on a faulty file that has no entries."""
    problems: list[Problem] = field(default_factory=list)
    """An error means that the entry cannot work in its host. A likely fault is a warning."""
    notes: list[Problem] = field(default_factory=list)
    """Risks that are common in working setups. They do not change the entry's health."""
    target: Target | None = None
    """The server to try, unless the entry is skipped or already known to fail."""
    skip_reason: str | None = None
    server: ServerSummary | None = None
    """This is set once the server has been tried, if its host would use it."""

    @property
    def health(self) -> Health:
        if self.skip_reason:
            return Health.SKIPPED
        if any(problem.is_error for problem in self.problems):
            return Health.FAILED
        return Health.WARNING if self.problems else Health.OK

    @property
    def has_warning(self) -> bool:
        """A credential in the file is a warning even if the entry was skipped."""
        causes = {problem.cause for problem in self.problems}
        return self.health is Health.WARNING or Cause.LITERAL_CREDENTIAL in causes


@dataclass(frozen=True)
class HostTotal:
    """The sums over the servers that answered and that one host will use."""

    host: str
    servers: int
    tools: int
    tokens: int
    uncounted: int
    """The number of entries that are not disabled, but were skipped or failed."""
    is_deferred: bool


def host_totals(reports: Sequence[EntryReport]) -> list[HostTotal]:
    """Count each server name once for each host, however many of its files define the name."""
    by_host: dict[str, dict[str, ServerSummary | None]] = defaultdict(dict)
    for report in reports:
        if report.entry and not report.entry.disabled:
            servers = by_host[report.location.host.name]
            servers[report.entry.name] = report.server or servers.get(report.entry.name)
    totals = []
    for host, servers in by_host.items():
        used = [server for server in servers.values() if server]
        tools = sum(len(server.tools) for server in used)
        tokens = sum(server.estimated_tokens for server in used)
        uncounted, is_deferred = len(servers) - len(used), any(each.is_deferred for each in used)
        totals.append(HostTotal(host, len(used), tools, tokens, uncounted, is_deferred))
    return totals
