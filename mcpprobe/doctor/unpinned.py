"""Finds the package or image that a command fetches without fixing its version."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

from mcpprobe.diagnose.containers import container_run


class UnpinnedPackage(NamedTuple):
    written: str
    pinned: str
    """The same package, written with a placeholder for the version."""


_NPM_LAUNCHERS = (
    ("npx",), ("bunx",), ("pnpx",), ("bun", "x"), ("pnpm", "dlx"), ("yarn", "dlx"),
    ("npm", "exec"),
)  # fmt: skip
_PYTHON_LAUNCHERS = (("uvx",), ("uv", "tool", "run"), ("pipx", "run"))
_NPM_OPTIONS_WITH_VALUE = (
    "--registry",
    "--cache",
    "--prefix",
    "--userconfig",
    "--loglevel",
    "--node-options",
)
_PYTHON_OPTIONS_WITH_VALUE = (
    "-p", "--python", "-w", "--with", "--with-editable", "--with-requirements", "-i", "--index",
    "--index-url", "--default-index", "--extra-index-url", "--index-strategy", "-f", "--find-links",
    "-c", "--constraints", "--overrides", "--env-file", "--directory", "--project", "--cache-dir",
    "--config-file", "--exclude-newer", "--prerelease", "--resolution", "--refresh-package",
    "--link-mode", "--color", "--python-preference", "--pip-args",
)  # fmt: skip
_SHELLS = ("sh", "bash", "zsh", "cmd")

_NPM_SPEC = re.compile(r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)(?:@(?P<version>[^:]*))?")
_NPM_EXACT = re.compile(r"[=v]?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")
_PYTHON_SPEC = re.compile(r"(?P<name>\w[\w.-]*(?:\[[\w, -]*\])?) ?(?P<version>[@=<>~!][^:]*)?")
_PYTHON_EXACT = re.compile(r"(?:@|===?) ?v?\d[\w.!+-]*")
_FROM_GIT = re.compile(r"(?:^|@ ?)(?:git\+|git://|github:)")
_COMMIT_OR_RELEASE = re.compile(r"[@#](?:[0-9a-f]{7,40}|v?\d+\.\d+[\w.-]*)(?:#.*)?$")


def unpinned_package(command: Sequence[str]) -> UnpinnedPackage | None:
    """Return None for a pinned package, and also for a path or a spec with a placeholder."""
    command = _unwrapped(command)
    if not command:
        return None
    if image := _image(command):
        return _unpinned_image(image)
    for launcher in (*_NPM_LAUNCHERS, *_PYTHON_LAUNCHERS):
        if (_program(command), *command[1 : len(launcher)]) == launcher:
            judge = _unpinned_npm if launcher in _NPM_LAUNCHERS else _unpinned_python
            return judge(command[len(launcher) :])
    return None


def _program(command: Sequence[str]) -> str:
    return PureWindowsPath("".join(command[:1])).stem.lower()  # which reads either slash


def _unwrapped(command: Sequence[str]) -> Sequence[str]:
    """Return the command that `cmd /c`, `sh -c` or `env A=b` goes on to run."""
    if _program(command) in _SHELLS and re.fullmatch(r"/[cC]|-\w*c", "".join(command[1:2])):
        command = [word.strip("'\"") for word in " ".join(command[2:]).split()]
    if _program(command) in ("env", "exec"):
        start = (n for n, word in enumerate(command) if n and not re.match(r"-|\w+=", word))
        command = command[next(start, len(command)) :]
    return command


def _image(command: Sequence[str]) -> str | None:
    """Return the image's name, which is the word after the last of the engine's options."""
    if (run := container_run(command)) is None:
        return None
    ends = range(command.index("run") + 1, len(command))
    return next((command[end] for end in ends if container_run(command[:end]) == run), None)


def _unpinned_image(image: str) -> UnpinnedPackage | None:
    parts = re.fullmatch(r"(?P<name>\w[\w.:/-]*?)(?::(?P<tag>[\w.-]+))?", image)
    if not parts or re.search(r"\d+\.\d+|[0-9a-f]{7}", parts["tag"] or ""):
        return None
    return UnpinnedPackage(image, f"{parts['name']}:VERSION")


def _spec(
    arguments: Sequence[str], package_options: Sequence[str], options_with_value: Sequence[str]
) -> str:
    """Return the value of an option that names the package, or else the first plain word."""
    rest = iter(arguments)
    for word in rest:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            return word
        if option in package_options:
            return value or next(rest, "")
        if word in options_with_value:
            next(rest, None)
        if word in ("--no", "--no-install"):
            break  # nothing is fetched
    return ""


def _unpinned_npm(arguments: Sequence[str]) -> UnpinnedPackage | None:
    spec = _spec(arguments, ("-p", "--package"), _NPM_OPTIONS_WITH_VALUE)
    if _FROM_GIT.search(spec):
        return None if _COMMIT_OR_RELEASE.search(spec) else UnpinnedPackage(spec, f"{spec}#COMMIT")
    parts = _NPM_SPEC.fullmatch(spec)
    if not parts or "$" in spec or _NPM_EXACT.fullmatch(parts["version"] or ""):
        return None
    return UnpinnedPackage(spec, f"{parts['name']}@VERSION")


def _unpinned_python(arguments: Sequence[str]) -> UnpinnedPackage | None:
    spec = _spec(arguments, ("--from", "--spec"), _PYTHON_OPTIONS_WITH_VALUE)
    if _FROM_GIT.search(spec):
        return None if _COMMIT_OR_RELEASE.search(spec) else UnpinnedPackage(spec, f"{spec}@COMMIT")
    parts = _PYTHON_SPEC.fullmatch(spec)
    if not parts or "$" in spec or spec.endswith((".py", ".whl", ".tar.gz")):
        return None
    is_exact = _PYTHON_EXACT.fullmatch(parts["version"] or "")
    return None if is_exact else UnpinnedPackage(spec, f"{parts['name']}==VERSION")
