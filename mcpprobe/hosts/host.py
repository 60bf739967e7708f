"""The facts that can be known of a host. Each file in `known` fills them in for one.

Where a host's docs, source and runs are silent, its file claims nothing: None, or the default,
draws no finding.
"""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from mcpprobe.hosts.behaviour import HostBehaviour
from mcpprobe.hosts.dialect import Dialect
from mcpprobe.hosts.limits import Limits
from mcpprobe.hosts.provenance import Provenance, read
from mcpprobe.hosts.results.rules import ResultRules
from mcpprobe.hosts.tools.rules import ToolRules


class InheritedEnvironment(Enum):
    """What a host passes to a server besides the entry's own variables."""

    SHORT_LIST = auto()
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


class ConsentFormat(Enum):
    """How a host stores its user's trust in folders, and the servers that were switched off."""

    PROJECT_APPROVALS = auto()
    """Each project has a trust flag, and lists of approved and disabled servers."""
    FOLDER_RULES = auto()
    """A file of rules trusts or distrusts folders, and the nearest rule holds."""
    TRUST_LEVELS = auto()
    """Each project has a `trust_level` in the user's config file."""
    FOLDER_LIST = auto()
    """One list names the trusted folders, and another the disabled servers."""


@dataclass(frozen=True)
class SystemFile:
    """An administrator's file, which overrides all others if only root can change it."""

    variable: str
    linux: str
    macos: str
    windows: str


@dataclass(frozen=True)
class OAuthFields:
    """Where an entry has its OAuth client's settings. A dot leads into a nested object."""

    client_id: str
    secret: str | None = None
    scopes: str | None = None
    redirect_uri: str | None = None
    port: str | None = None
    redirect_for_port: str = ""
    """The redirect URI that the host makes of `{port}`."""


@dataclass(frozen=True)
class HeadersHelper:
    """How a host runs the shell command that prints an entry's HTTP headers."""

    field: str
    is_required: bool
    """Whether the host gives up if the command fails. Otherwise it connects without them."""
    variables: tuple[tuple[str, str], ...] = ()
    """What it sets for the command, from the entry's `{name}` and `{url}`."""


@dataclass(frozen=True)
class ToolFilter:
    """The keys with which an entry chooses among its server's tools."""

    only: str
    without: str | None
    source: Provenance
    wildcard: str | None = None


_DOCS = read("December 2026", "its docs, its source or users' reports")
_VARIABLE_FORMS = {"${}": "${%s}", "${env:}": "${env:%s}", "{env:}": "{env:%s}"}


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    """What messages call it."""
    user_files: tuple[str, ...] = ()
    """Templates of the paths of the user-level files, in which `*` is a wildcard.

    Each starts with `{home}`, `{apps}` (the system's folder for app settings), `{xdg}`, `{local}`
    (Windows only), or `{VARIABLE|default}`.
    """
    project_files: tuple[str, ...] = ()
    former_files: tuple[str, ...] = ()
    """Templates of the files that it leaves behind, unread, once one of `user_files` exists."""
    keys: tuple[str, ...] = ("mcpServers",)
    """The keys under which a file holds its servers. A dot leads into a nested object."""
    placeholders: tuple[str, ...] = ()
    """Names of the forms in `placeholders.FORMS`."""
    started_from: StartedFrom = StartedFrom.TERMINAL
    environment: InheritedEnvironment = InheritedEnvironment.SHORT_LIST
    also_inherits: tuple[str, ...] = ()
    """The variables that it passes on besides the short list."""
    appends_to_path: bool = False
    """An entry's PATH is added to the host's own, and does not replace it."""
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
    has_vscode_env_syntax: bool = False
    """Whether it reads an entry's `envFile` by VS Code's rules, and not by dotenv's."""
    added_variables: tuple[tuple[str, str], ...] = ()
    """Variables that it sets for a server. `{folder}` is where the host was started."""
    starts_in: str | None = None
    consent: ConsentFormat | None = None
    file_is_for_servers: bool = False
    """Its file holds little else, so an entry at the top is a misplaced server."""
    once_needed_cmd: bool = False
    """Its older versions ask for `cmd /c` before a batch file, such as Windows' `npx`."""
    extension_files: tuple[str, ...] = ()
    """Templates like `user_files`, of the manifests of extensions that bring servers."""
    macos_path: tuple[str, ...] = ()
    """The folders of the PATH that it gives servers on macOS, in which `*` is a wildcard."""
    sse_after: tuple[int, ...] = ()
    """If there are any, it POSTs whatever `type` says, and tries SSE after these statuses."""
    socket_schemes: tuple[str, ...] = ()
    """The starts of the URLs that it reaches through a local socket or pipe."""
    headers_helper: HeadersHelper | None = None
    oauth: OAuthFields | None = None
    tool_filter: ToolFilter | None = None
    search_order: int = 100
    """Its place among the hosts whose config files are searched and listed."""
    behaviour: HostBehaviour | None = field(default=None, compare=False)
    limits: Limits = field(default=Limits(), compare=False)
    tools: ToolRules | None = field(default=None, compare=False)
    """What it does to tools before its model gets them. Only a host that was run has these."""
    results: ResultRules | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.behaviour:
            object.__setattr__(self, "behaviour", replace(self.behaviour, title=self.title))

    def placeholder_for(self, variable: str) -> str | None:
        """Return the placeholder that this host expands to the variable, if it expands any."""
        forms = filter(None, map(_VARIABLE_FORMS.get, self.placeholders))
        return next((form % variable for form in forms), None)

    def in_extension(self) -> "Host":
        """Return the host as it reads an extension's manifest, whose faults cost only itself."""
        placeholders = ("${extension}", *self.placeholders)
        return replace(self, placeholders=placeholders, needs_every_file=False)

    def in_project_file(self, name: str, top_keys: Container[str]) -> "Host":
        """Return the host as it reads this file, whose format may differ from its others'."""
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


STRICT_JSON = ("comments", "trailing commas")
BYTE_ORDER_MARK = "a byte-order mark"
EDITOR_PLACEHOLDERS = ("${env:}", "${folders}")
