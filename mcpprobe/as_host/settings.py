"""The settings of a connection that behaves as a host's does."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcpprobe.client.preset_answers import Answers
from mcpprobe.hosts.behaviour import HostBehaviour, TimeLimit
from mcpprobe.model.target import Settings, StdioTarget, Target


@dataclass(frozen=True, kw_only=True)
class HostSettings(Settings):
    behaviour: HostBehaviour

    @classmethod
    def of(cls, behaviour: HostBehaviour, settings: Settings) -> "HostSettings":
        hosts_ways: dict[str, Any] = {
            "behaviour": behaviour,
            "client_info": behaviour.client_info,
            "always_asks_for_progress": True,
            "drops_byte_order_mark": True,
        }
        return cls(**vars(settings) | hosts_ways)

    @classmethod
    def unattended(cls, behaviour: HostBehaviour, settings: Settings, target: Target) -> Settings:
        """Return the settings for a run with no user.

        The root is the server's working directory.
        """
        folder = Path((isinstance(target, StdioTarget) and target.cwd) or ".").resolve()
        return cls.of(behaviour, replace(settings, answerer=Answers().as_host(behaviour, folder)))

    def host_limit_for(self, method: str) -> TimeLimit | None:
        """Return the host's time limit for this method, or None if `timeout` applies instead."""
        is_bounded = method == "tools/call" and not self.is_timeout_chosen
        return self.behaviour.call_limit if is_bounded else None

    def timeout_for(self, method: str) -> float | None:
        return None if self.host_limit_for(method) else self.timeout
