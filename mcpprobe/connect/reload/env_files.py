"""The files of `--env-file`, which each restart reads again."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from mcpprobe import files
from mcpprobe.secrets.registry import Secrets


@dataclass(frozen=True)
class EnvFiles:
    paths: tuple[str, ...] = ()
    defaults: Mapping[str, str] = field(default_factory=dict)
    """The variables that the server gets unless a file sets them."""
    overrides: Mapping[str, str] = field(default_factory=dict)
    """The variables that the server gets whatever the files say."""

    @classmethod
    def of(
        cls,
        paths: Sequence[str],
        env: Mapping[str, str],
        explicit: Collection[str],
        inherited: Mapping[str, str],
    ) -> "EnvFiles":
        """`env` is the first start's environment, and `explicit` has the names that `-e` sets."""
        # A pipe can be read only once, so its variables stay as they are.
        regular = tuple(os.path.abspath(path) for path in paths if os.path.isfile(path))
        given = _read(regular)
        overrides = {n: v for n, v in env.items() if n in explicit or given.get(n, v) != v}
        others = {name: value for name, value in env.items() if name not in given}
        return cls(regular, {**inherited, **others}, overrides)

    def environment(self, secrets: Secrets) -> dict[str, str]:
        """Return the server's environment as the files are now, or raise UsageError."""
        given = _read(self.paths)
        secrets.add_environment(given)
        return {**self.defaults, **given, **self.overrides}


def _read(paths: Sequence[str]) -> dict[str, str]:
    return {name: value for path in paths for name, value in files.read_env_file(path).items()}
