"""Placeholders in an entry, expanded as its host would. What they expand to is never rescanned."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from mcpprobe import files
from mcpprobe.config import editor_settings
from mcpprobe.config.entries import Entry
from mcpprobe.hosts.host import UnsetVariablePolicy
from mcpprobe.model.problem import UsageError
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject

_NAME = r"[A-Za-z_]\w*"
_FOLDERS = "userHome|workspaceFolderBasename|workspaceFolder|pathSeparator|/"
_WORKSPACE_NAMES = ("workspaceFolder", "workspaceRoot", "workspacePath", "cwd")
_EDITOR_VARIABLES = (
    r"(?:command|extensionInstallFolder):[^}]+|exec(?:Path|InstallFolder)|defaultBuildTask"
    r"|(?:file|relativeFile)(?:[A-Z]\w+)?|lineNumber|columnNumber|selectedText"
)
"""VS Code's variables whose value only the running editor has."""
FORMS = {
    "${env:}": rf"\$\{{env:(?P<variable>{_NAME})\}}",
    "${folders}": rf"\$\{{(?P<folder>{_FOLDERS})\}}",
    "${workspace}": r"\$\{(?P<folder>workspaceRoot|workspaceFolder|cwd)(?::(?P<root>[^}]+))?\}",
    "${config:}": r"\$\{config:(?P<setting>[^}]+)\}",
    "${editor}": rf"\$\{{(?P<editor>{_EDITOR_VARIABLES})\}}",
    "${extension}": r"\$\{(?P<folder>extensionPath|workspacePath|pathSeparator|/)\}",
    "${input:}": r"\$\{input:(?P<input>[^}]+)\}",
    "${file:}": r"\$\{file:(?P<file>[^}]+)\}",
    "${}": rf"\$\{{(?!(?:{_FOLDERS})\}})(?P<variable>{_NAME})(?::-(?P<default>[^}}]*))?\}}",
    "$": rf"\$(?P<variable>{_NAME})",
    "{env:}": rf"\{{env:(?P<variable>{_NAME})\}}",
    "{file:}": r"\{file:(?P<file>[^}]+)\}",
    "~": r"^(?P<folder>~)(?=[/\\]|$)",
}
_ANY = re.compile(r"\$\{[^}]+\}|\{(?:env|file):[^}]+\}|\$[A-Za-z_]\w*|^~(?=[/\\])|%[A-Z_]{3,}%")
_MAYBE_TEXT = re.compile(r"\$\w*[a-z]\w*")
"""Text such as `$abc` may be part of a password or a script, so it may stay unexpanded."""

AskForInput = Callable[[str, JsonObject], str | None]
"""Gives the value of an input, from its id and declaration, or None if nobody can."""


class PlaceholderExpander:
    def __init__(
        self,
        entry: Entry,
        ask: AskForInput,
        secrets: Secrets,
        host_variables: Mapping[str, str] | None = None,
    ) -> None:
        """Without `host_variables`, the shell's are used and each one must be set.

        With them, an unset variable is treated as the entry's host treats it.
        """
        inherited = os.environ if host_variables is None else host_variables
        self._variables = (
            {**inherited, **settings}
            if (settings := entry.location.extension_settings())
            else inherited
        )
        self._when_unset = None if host_variables is None else entry.location.host.when_unset
        self.tolerated: list[tuple[str, str]] = []
        """Each placeholder that has no value, and that the host does without."""
        self._entry, self._ask, self.secrets = entry, ask, secrets
        self._forms = [re.compile(FORMS[name]) for name in entry.location.host.placeholders]
        self.unset: list[tuple[str, str]] = []
        """Each placeholder that has no value, with its field."""
        self.unexpanded: list[tuple[str, str]] = []
        """Each placeholder whose form this host does not know, with its field."""
        self.uses_workspace = False
        """Whether any value came from the workspace, which may be a cloned repository."""
        self.needs_editor = False
        """Whether a value is missing that the editor may have, such as a setting's default."""

    def __call__(self, text: str, field: str) -> str:
        def expand(candidate: re.Match[str]) -> str:
            matches = (form.match(text, candidate.start()) for form in self._forms)
            if not (known := next(filter(None, matches), None)):
                if not _MAYBE_TEXT.fullmatch(candidate[0]):
                    self.unexpanded.append((candidate[0], field))
                return candidate[0]
            value = self._value(known.groupdict())
            if value is None and self._when_unset and known.groupdict().get("variable"):
                return self._tolerate_unset(candidate[0], field)
            if value is None and not _MAYBE_TEXT.fullmatch(candidate[0]):
                self.unset.append((candidate[0], field))
            return candidate[0] if value is None else value

        return _ANY.sub(expand, text)

    @property
    def lacks_only_inputs(self) -> bool:
        """Whether all that is unset is an `${input:ID}`, which the host would ask its user for."""
        return bool(self.unset) and all(each.startswith("${input:") for each, _ in self.unset)

    def _tolerate_unset(self, placeholder: str, field: str) -> str:
        is_emptied = self._when_unset is UnsetVariablePolicy.EMPTY or (
            self._when_unset is UnsetVariablePolicy.EMPTY_IN_TABLES
            and field.startswith(("env.", "headers."))
        )
        if is_emptied or not _MAYBE_TEXT.fullmatch(placeholder):
            self.tolerated.append((placeholder, field))
        return "" if is_emptied else placeholder

    def variable(self, name: str, field: str) -> str:
        if name not in os.environ:
            self.unset.append((name, field))
        return os.environ.get(name, "")

    def _value(self, parts: dict[str, str | None]) -> str | None:
        location = self._entry.location
        if name := parts.get("variable"):
            value, default = self._variables.get(name), parts.get("default")
            self.secrets.add_setting(name, value or "")
            is_missing = value is None or (not value and location.host.defaults_when_empty)
            return default if is_missing and default is not None else value
        if name := parts.get("input"):
            declared = self._entry.inputs.get(name, {})
            value = self._ask(name, declared)
            self.secrets.add_setting("password" if declared.get("password") else name, value or "")
            return value
        if name := parts.get("file"):
            try:
                value = files.read_text(
                    str(location.file.parent / os.path.expanduser(name))
                ).strip()
            except UsageError:
                return None
            self.secrets.add(value)
            return value
        if parts.get("editor"):
            self.needs_editor = True
            return None
        workspace = self._entry.project or Path.cwd()
        if name := parts.get("setting"):
            value = editor_settings.workspace_setting(name, workspace)
            self.uses_workspace |= value is not None
            value = editor_settings.user_setting(name, location) if value is None else value
            self.secrets.add_setting(name, value or "")
            self.needs_editor |= value is None
            return value
        self.uses_workspace |= parts["folder"] in _WORKSPACE_NAMES
        if name := parts.get("root"):
            value = editor_settings.workspace_folder(name, workspace)
            self.needs_editor |= value is None
            return value
        folders = {
            **dict.fromkeys(_WORKSPACE_NAMES, str(workspace)),
            "extensionPath": str(location.file.parent),
            "~": str(Path.home()),
            "userHome": str(Path.home()),
            "workspaceFolderBasename": workspace.name,
        }
        return folders.get(parts["folder"] or "", os.sep)
