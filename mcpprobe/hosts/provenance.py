"""How a fact about a host is known."""

from dataclasses import dataclass

UNSTATED = "not stated"


@dataclass(frozen=True)
class Provenance:
    is_measured: bool
    """The host was run. Otherwise the fact was read in its source, its docs or a report."""
    version: str
    where: str = ""


def measured(version: str) -> Provenance:
    return Provenance(True, version)


def read(version: str, where: str) -> Provenance:
    return Provenance(False, version, where)


def reported(issue: str, version: str = UNSTATED) -> Provenance:
    """Return the provenance of a fact from a public report, given as `owner/repository#1`."""
    return read(version, f"https://github.com/{issue.replace('#', '/issues/')}")
