"""Gives hints the names of a config entry's keys, and of its host's settings."""

from collections.abc import Container
from dataclasses import dataclass

from mcpprobe.diagnose.hints import with_hint
from mcpprobe.hosts.host import Host, StartedFrom
from mcpprobe.model.problem import Problem
from mcpprobe.model.target import Target
from mcpprobe.text import quoting
from mcpprobe.text.jsontext import JsonObject


@dataclass(frozen=True)
class EntryTerms:
    name: str
    host: Host
    target: Target
    inherited: Container[str]
    """The variables of this shell that the host passes on without being told to."""
    has_hosts_limits: bool = True
    """Whether the host's timeouts apply, as under `doctor` and `--as`, or only `--timeout`."""

    def reword(self, problem: Problem) -> Problem:
        """Return the problem with a hint that names the entry's keys and its host's settings."""
        reworded = with_hint(problem, in_config=True, entry_facts=self._facts_for(problem))
        # Keep a hint that came from outside the tables, unless they have one just for entries.
        return problem if problem.hint and reworded == with_hint(problem) else reworded

    def _facts_for(self, problem: Problem) -> JsonObject:
        """Return the placeholders and conditions that rows of hints can use."""
        host, dialect = self.host, self.host.dialect
        keys = {*dialect.local, *dialect.remote} if dialect else set()
        env_key = "environment" if "environment" in keys else "env"
        in_env = f'in the entry\'s "{env_key}"'
        timeout = self._timeout_setting(problem.phase) or "the host's timeout"
        facts = {
            "entry_name": quoting.quote(self.name),
            "host_title": host.title,
            "host_name": host.name,
            "in_env": in_env,
            "headers_key": "http_headers" if "http_headers" in keys else "headers",
            "token_key": "bearer_token_env_var" if "bearer_token_env_var" in keys else None,
            "passing_key": "env_vars" if "env_vars" in keys else None,
            "cwd": 'the entry\'s "cwd"' if "cwd" in keys else "a folder that the host chooses",
            "utf8": f"set PYTHONUTF8=1 {in_env}",
        }
        if self.has_hosts_limits:
            facts |= {"timeout": timeout, "longer": f"a higher value for {timeout}", "or_none": ""}
        if variable := problem.evidence.get("variable"):
            facts["variable_form"] = self._placeholder_for(variable)
            facts["host_passes"] = "yes" if variable in self.inherited else "no"
        return {name: value for name, value in facts.items() if value is not None}

    def _timeout_setting(self, phase: str | None) -> str | None:
        if not (behaviour := self.host.behaviour):
            return None
        return (behaviour.call_limit if phase == "tools/call" else behaviour.start_limit).setting

    def _placeholder_for(self, variable: str) -> str | None:
        if self.host.started_from is StartedFrom.DESKTOP:
            return None  # A desktop app does not have the shell's variables.
        return self.host.placeholder_for(variable)
