"""The environment and the folder that a host starts a server in."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from mcpprobe import files
from mcpprobe.config.locations import project_folders
from mcpprobe.hosts.host import Host, InheritedEnvironment
from mcpprobe.model.problem import UsageError
from mcpprobe.model.target import StdioTarget

_WITHHELD_NAME = re.compile(
    "TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT"
    "|^((AZURE_)?CLIENT_ID|DB_URI|CONNECTION_STRING|AWS_DEFAULT_REGION|AZURE_TENANT_ID"
    "|SLACK_WEBHOOK_URL|TWILIO_ACCOUNT_SID|DATABASE_URL|GOOGLE_CLOUD_(PROJECT|ACCOUNT)"
    "|FIREBASE_PROJECT_ID)$",
    re.IGNORECASE,
)
_WITHHELD_VALUE = re.compile(
    r"-----BEGIN (\w+ PRIVATE KEY|CERTIFICATE)|(https?|ftp|smtp)://[^:\s]{1,1024}:[^@\s]{1,1024}@"
    r"|(gh[pousr]|github_pat)_\w{36}|AIzaSy[\w-]{33}|AKIA[A-Z0-9]{16}|eyJ[\w-]*\.[\w-]*\."
    r"|[sr]k_(live|test)_\w{24}|xox[abpr]-\w",
    re.IGNORECASE,
)
_WHERE_THE_HOST_IS = re.compile(r"\$\{?(PWD|CLAUDE_PROJECT_DIR)\b")


def host_variables(host: Host, folder: Path | None) -> dict[str, str]:
    """Return the variables that the host itself runs with.

    These are the shell's, over those of the nearest .env file in this folder, above it or at home.
    """
    folders = (folder, *folder.parents, Path.home()) if folder else (Path.home(),)
    candidates = (each / name for each in folders for name in host.env_files)
    if file := next(filter(os.path.isfile, candidates), None):
        with suppress(UsageError):
            return files.read_env_file(str(file)) | dict(os.environ)
    return dict(os.environ)


def inherited_variables(host: Host, own: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the variables that a server inherits from the host, beyond the SDK's short list."""
    match host.environment:
        case InheritedEnvironment.ALL:
            names = list(own)
        case InheritedEnvironment.ALL_BUT_SECRETS:
            names = [name for name in own if not _is_withheld(name, own[name])]
        case InheritedEnvironment.SHORT_LIST:
            names = [name for name in host.also_inherits if name in own]
    added = {
        name: value.format(folder=folder, pid=os.getpid()) for name, value in host.added_variables
    }
    return {name: own[name] for name in names} | added


def _is_withheld(name: str, value: str) -> bool:
    has_secret_name = _WITHHELD_NAME.search(name) and not name.startswith("GIT_CONFIG_")
    is_secret = has_secret_name or _WITHHELD_VALUE.search(value)
    return bool(is_secret) and not name.startswith("GEMINI_CLI_")


class ProjectGuard:
    """Keeps a server that the user did not name away from the files of the current project."""

    def __init__(self) -> None:
        root, self._home = project_folders()[-1].resolve(), Path.home().resolve()
        self._holds_home = self._home.is_relative_to(root)
        is_checkout = os.path.exists(root / ".git") and root != self._home
        self._root = root if is_checkout or not self._holds_home else None

    def _is_in_project(self, path: str | Path) -> bool:
        # Test both a link and its target: a venv's python is a link that leads out of the project.
        folder, name = os.path.split(os.path.abspath(path))
        ends = (Path(os.path.realpath(folder), name), Path(os.path.realpath(path)))
        return any(map(self._is_inside, ends))

    def _is_inside(self, real: Path) -> bool:
        is_at_home = self._holds_home and real.is_relative_to(self._home)
        return bool(self._root and real.is_relative_to(self._root) and not is_at_home)

    def _mentions_project(self, text: str, folder: str) -> bool:
        words = {text, *re.split(r"""[\s=:;,"'`()&|<>]+|\$\{?\w+\}?""", text)} - {""}
        paths = (os.path.join(folder, os.path.expanduser(word)) for word in words)
        return any(self._is_in_project(path) for path in paths)

    def without_project_paths(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Drop the variables and PATH folders that lead into the project, as a venv's do."""
        kept = {
            name: value
            for name, value in inherited.items()
            if name == "HOME" or not (os.sep in value and self._mentions_project(value, os.sep))
        }
        path = (each for each in os.get_exec_path() if os.path.isabs(each))
        return kept | {
            "PATH": os.pathsep.join(each for each in path if not self._is_in_project(each))
        }

    def is_project_used_by(self, target: StdioTarget, own: Mapping[str, str]) -> bool:
        """Whether the server would use project files. `own` has the entry's own variables."""
        folder, program = target.cwd or os.curdir, target.command[0]
        if self._is_in_project(folder) or any(
            self._mentions_project(text, folder) for text in (*target.command, *own.values())
        ):
            return True
        found = shutil.which(program, path=target.env.get("PATH")) or shutil.which(program)
        if found and not os.path.dirname(program) and self._is_in_project(found):
            return True
        # The host would expand these variables to the project folder.
        if self._root and any(map(_WHERE_THE_HOST_IS.search, target.command)):
            return True
        return any(
            self._is_in_project(name)
            and os.path.isfile(name)
            and not os.path.exists(Path(folder, name))
            for name in (*target.command, *_module_files(target.command))
        )


def _module_files(command: Sequence[str]) -> Iterator[str]:
    """What `python -m` would look for in its working directory."""
    for option, module in pairwise(command):
        if option == "-m":
            path = module.replace(".", os.sep)
            yield from (f"{path}.py", os.path.join(path, "__main__.py"))
