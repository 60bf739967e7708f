"""What each host does with its config files, as its own docs or source have it.

Where those are silent, a row claims nothing: None, or the default, draws no finding.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from enum import Enum, auto

from mcpprobe.hosts import dialects
from mcpprobe.hosts.behaviours import BEHAVIOURS
from mcpprobe.hosts.dialects import Dialect
from mcpprobe.model.host_behaviour import HostBehaviour
from mcpprobe.model.limits import LIMITS, Limits
from mcpprobe.model.problem import UsageError
from mcpprobe.model.provenance import Provenance, measured, read
from mcpprobe.text import words


class InheritedEnvironment(Enum):
    """What a host passes to a server besides the entry's own variables."""

    SHORT_LIST = auto()
    CODEX_LIST = auto()
    ALL = auto()
    ALL_BUT_SECRETS = auto()


class StartedFrom(Enum):
    """How the host itself gets started, which decides its PATH."""

    TERMINAL = auto()
    DESKTOP = auto()
    DESKTOP_WITH_LOGIN_SHELL = auto()


class DuplicateNamePolicy(Enum):
    """What becomes of a name that several of a host's files define."""

    REPLACE = auto()
    MERGE = auto()


class UnsetVariablePolicy(Enum):
    """What a host makes of a placeholder whose variable is not set."""

    KEPT = "passes the text on as it is"
    EMPTY = "puts nothing in its place"
    EMPTY_IN_TABLES = "puts nothing in its place in env and headers, and keeps it elsewhere"


@dataclass(frozen=True)
class StartupTimeout:
    """How long a host waits for a server to start."""

    seconds: float
    source: Provenance
    fields: tuple[tuple[str, float], ...] = ()
    """The fields of an entry that change the timeout, each with its unit in seconds."""
    variable: str | None = None
    """The environment variable that changes the timeout, in milliseconds."""


@dataclass(frozen=True)
class SystemFile:
    """An administrator's file, which overrides all others if only root can change it."""

    variable: str
    linux: str
    macos: str
    windows: str


_DOCS = read("December 2026", "its docs, its source or users' reports")


@dataclass(frozen=True)
class Host:
    name: str
    user_files: tuple[str, ...]
    """Templates of the paths of the user-level files, in which `*` is a wildcard.

    Each starts with `{home}`, `{apps}` (the system's folder for app settings), `{xdg}`, `{local}`
    (Windows only), or `{VARIABLE|default}`.
    """
    project_files: tuple[str, ...] = ()
    keys: tuple[str, ...] = ("mcpServers",)
    """The keys under which a file holds its servers. A dot leads into a nested object."""
    placeholders: tuple[str, ...] = ()
    """Names of the forms in `placeholders.FORMS`."""
    started_from: StartedFrom = StartedFrom.TERMINAL
    environment: InheritedEnvironment = InheritedEnvironment.SHORT_LIST
    refuses: tuple[str, ...] = ()
    """What the host does not accept: `comments`, `trailing commas`, `a byte-order mark`, `url`
    or `cwd`."""
    bare_url: str | None = None
    """The transport of a `url` with no `type`. None is whichever works."""
    source: Provenance = _DOCS
    """How its files, dialect and layering are known."""
    launch_source: Provenance = _DOCS
    """How its placeholders, environment and folder are known."""
    dialect: Dialect | None = None
    layering: DuplicateNamePolicy | None = None
    looks_above_checkout: bool = False
    """It reads project files in every folder above the working directory."""
    needs_every_file: bool = False
    """One file that does not parse keeps it from loading the others."""
    stray_files: tuple[str, ...] = ()
    """Where people put servers that it never reads, under the home or the project folder."""
    borrowed_files: tuple[str, ...] = ()
    """Claude Code's project files, which it reads with that host's key and placeholders."""
    takes_bare_servers: bool = False
    """A project file with no `mcpServers` may have its servers at the top."""
    system_file: SystemFile | None = None
    when_unset: UnsetVariablePolicy | None = None
    defaults_when_empty: bool = True
    """Whether `${NAME:-default}` takes the default for a variable that is set but empty."""
    env_files: tuple[str, ...] = ()
    added_variables: tuple[tuple[str, str], ...] = ()
    """Variables that it sets for a server. `{folder}` is where the host was started."""
    starts_in: str | None = None
    startup_timeout: StartupTimeout | None = None
    once_needed_cmd: bool = False
    """Its older versions ask for `cmd /c` before a batch file, such as Windows' `npx`."""

    @property
    def behaviour(self) -> HostBehaviour | None:
        return BEHAVIOURS.get(self.name)

    @property
    def limits(self) -> Limits:
        return LIMITS.get(self.name, Limits())

    def in_project_file(self, name: str, top_keys: Container[str]) -> "Host":
        """The profile for this file, which may have another format than the host's others."""
        host = self
        if name in self.borrowed_files:
            host = replace(
                self,
                keys=("mcpServers",),
                placeholders=("${}",),
                when_unset=None,
                takes_bare_servers=True,
            )
        is_bare = host.takes_bare_servers and "mcpServers" not in top_keys
        return replace(host, keys=(*host.keys, "")) if is_bare else host


_STRICT_JSON = ("comments", "trailing commas")
_BOM = "a byte-order mark"
_EDITOR = ("${env:}", "${folders}")

HOSTS = (
    Host(
        "claude-desktop",
        (
            "{apps}/Claude/claude_desktop_config.json",
            "{local}/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
        ),
        started_from=StartedFrom.DESKTOP,
        refuses=(*_STRICT_JSON, _BOM, "url", "cwd"),
        starts_in="/",
    ),
    Host(
        "claude-code",
        ("{CLAUDE_CONFIG_DIR|~}/.claude.json",),
        (".mcp.json",),
        placeholders=("${}",),
        environment=InheritedEnvironment.ALL,
        refuses=_STRICT_JSON,
        source=measured("2.1.358"),
        launch_source=measured("2.1.358"),
        dialect=dialects.CLAUDE_CODE,
        layering=DuplicateNamePolicy.REPLACE,
        stray_files=tuple(
            f".claude/{name}.json" for name in ("settings", "settings.local", "mcp", ".mcp")
        ),
        looks_above_checkout=True,
        when_unset=UnsetVariablePolicy.KEPT,
        defaults_when_empty=False,
        added_variables=(
            ("CLAUDE_PROJECT_DIR", "{folder}"),
            ("CLAUDECODE", "1"),
            ("AI_AGENT", "claude-code_2-1-358_harness"),
        ),
        startup_timeout=StartupTimeout(30, measured("2.1.358"), variable="MCP_TIMEOUT"),
        once_needed_cmd=True,
    ),
    Host(
        "cursor",
        ("{home}/.cursor/mcp.json",),
        (".cursor/mcp.json",),
        placeholders=_EDITOR,
        started_from=StartedFrom.DESKTOP,
    ),
    Host(
        "vscode",
        tuple(
            f"{folder}/User/{profile}mcp.json"
            for folder in (
                "{apps}/Code",
                "{apps}/Code - Insiders",
                "{home}/.vscode-server/data",
                "{home}/.vscode-server-insiders/data",
            )
            for profile in ("", "profiles/*/")
        ),
        (".vscode/mcp.json",),
        keys=("servers",),
        borrowed_files=(".mcp.json",),
        placeholders=(*_EDITOR, "${input:}", "~"),
        when_unset=UnsetVariablePolicy.EMPTY,
        started_from=StartedFrom.DESKTOP_WITH_LOGIN_SHELL,
        environment=InheritedEnvironment.ALL,
    ),
    Host(
        "windsurf",
        ("{home}/.codeium/windsurf/mcp_config.json",),
        placeholders=("${env:}", "${file:}"),
        started_from=StartedFrom.DESKTOP,
    ),
    Host(
        "gemini",
        ("{GEMINI_CLI_HOME|~}/.gemini/settings.json",),
        (".gemini/settings.json",),
        placeholders=("${}", "$"),
        environment=InheritedEnvironment.ALL_BUT_SECRETS,
        refuses=("trailing commas", _BOM),
        source=measured("0.72.0"),
        launch_source=measured("0.72.0"),
        dialect=dialects.GEMINI,
        layering=DuplicateNamePolicy.REPLACE,
        needs_every_file=True,
        stray_files=(".gemini/mcp.json",),
        system_file=SystemFile(
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
            linux="/etc/gemini-cli/settings.json",
            macos="/Library/Application Support/GeminiCli/settings.json",
            windows="C:/ProgramData/gemini-cli/settings.json",
        ),
        when_unset=UnsetVariablePolicy.EMPTY_IN_TABLES,
        env_files=(".gemini/.env", ".env"),
        added_variables=(("GEMINI_CLI", "1"),),
        startup_timeout=StartupTimeout(600, read("0.72.0", "mcp-client.ts"), (("timeout", 0.001),)),
    ),
    Host(
        "codex",
        ("{CODEX_HOME|~/.codex}/config.toml",),
        (".codex/config.toml",),
        keys=("mcp_servers",),
        environment=InheritedEnvironment.CODEX_LIST,
        source=measured("0.177.4"),
        dialect=dialects.CODEX,
        layering=DuplicateNamePolicy.MERGE,
        needs_every_file=True,
        stray_files=(".codex/config.json", ".codex/mcp.json"),
        startup_timeout=StartupTimeout(
            30,
            read("December 2026", "DEFAULT_STARTUP_TIMEOUT in its source"),
            (("startup_timeout_sec", 1), ("startup_timeout_ms", 0.001)),
        ),
        bare_url="http",
        once_needed_cmd=True,
    ),
    Host(
        "zed",
        ("{xdg}/zed/settings.json", "{apps}/Zed/settings.json"),
        (".zed/settings.json",),
        keys=("context_servers",),
        started_from=StartedFrom.DESKTOP_WITH_LOGIN_SHELL,
        environment=InheritedEnvironment.ALL,
    ),
    Host(
        "cline",
        (
            "{apps}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
            "{CLINE_DATA_DIR|~/.cline/data}/settings/cline_mcp_settings.json",
        ),
        placeholders=("${env:}",),
        started_from=StartedFrom.DESKTOP_WITH_LOGIN_SHELL,
        refuses=(*_STRICT_JSON, _BOM),
        dialect=dialects.CLINE,
        bare_url="sse",
        once_needed_cmd=True,
    ),
    Host(
        "opencode",
        (
            "{xdg}/opencode/config.json",
            "{xdg}/opencode/opencode.json",
            "{xdg}/opencode/opencode.jsonc",
        ),
        ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
        keys=("mcp", "mcp.servers"),
        placeholders=("{env:}", "{file:}"),
        environment=InheritedEnvironment.ALL,
        source=measured("1.19.5"),
        launch_source=measured("1.19.5"),
        dialect=dialects.OPENCODE,
        layering=DuplicateNamePolicy.MERGE,
        needs_every_file=True,
        when_unset=UnsetVariablePolicy.EMPTY,
        added_variables=(("OPENCODE", "1"), ("OPENCODE_PID", "{pid}"), ("AGENT", "1")),
        startup_timeout=StartupTimeout(
            30, read("1.19.5", "its bundled source"), (("timeout", 0.001),)
        ),
    ),
    Host(
        "copilot",
        ("{COPILOT_HOME|~/.copilot}/mcp-config.json",),
        (".github/mcp.json", ".mcp.json"),
        placeholders=("${}", "$"),
        source=measured("1.0.102"),
        launch_source=read("December 2026", "GitHub's docs for Copilot CLI"),
        takes_bare_servers=True,
        dialect=dialects.COPILOT,
        layering=DuplicateNamePolicy.REPLACE,
    ),
)

ALL_KEYS = tuple(dict.fromkeys(key for host in HOSTS for key in host.keys))

ANY_HOST = Host("config", (), keys=ALL_KEYS, placeholders=(*_EDITOR, "${input:}", "${}"))
"""For a file given with `--config` that nothing ties to one host."""


def host_named(name: str) -> Host:
    hosts = {host.name: host for host in HOSTS}
    if name not in hosts:
        message = f"mcpprobe knows no host called {name}. {words.did_you_mean(name, hosts)}"
        raise UsageError(message.strip(), f"The hosts are {', '.join(hosts)}.")
    return hosts[name]
