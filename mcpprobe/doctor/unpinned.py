"""Which package or image a command fetches, if it leaves the version open."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

from mcpprobe.diagnose.containers import container_run


class Unpinned(NamedTuple):
    written: str
    pinned: str
    """How to write it with a version."""


_NPM_LAUNCHERS = (
    ("npx",), ("bunx",), ("pnpx",), ("bun", "x"), ("pnpm", "dlx"), ("yarn", "dlx"),
    ("npm", "exec"),
)  # fmt: skip
_PYTHON_LAUNCHERS = (("uvx",), ("uv", "tool", "run"), ("pipx", "run"))
_NPM_VALUED = ("--registry", "--cache", "--prefix", "--userconfig", "--loglevel", "--node-options")
_PYTHON_VALUED = (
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


def unpinned(command: Sequence[str]) -> Unpinned | None:
    """A path, or a spec with a placeholder in it, is not judged."""
    command = _unwrapped(command)
    if not command:
        return None
    if image := _image(command):
        return _open_image(image)
    for launcher in (*_NPM_LAUNCHERS, *_PYTHON_LAUNCHERS):
        if (_program(command), *command[1 : len(launcher)]) == launcher:
            judge = _open_npm if launcher in _NPM_LAUNCHERS else _open_python
            return judge(command[len(launcher) :])
    return None


def _program(command: Sequence[str]) -> str:
    return PureWindowsPath("".join(command[:1])).stem.lower()  # which reads either slash


def _unwrapped(command: Sequence[str]) -> Sequence[str]:
    """What `cmd /c`, `sh -c` or `env A=b` goes on to run."""
    if _program(command) in _SHELLS and re.fullmatch(r"/[cC]|-\w*c", "".join(command[1:2])):
        command = [word.strip("'\"") for word in " ".join(command[2:]).split()]
    if _program(command) in ("env", "exec"):
        start = (n for n, word in enumerate(command) if n and not re.match(r"-|\w+=", word))
        command = command[next(start, len(command)) :]
    return command


def _image(command: Sequence[str]) -> str | None:
    """The word after the last of the engine's options."""
    if (run := container_run(command)) is None:
        return None
    ends = range(command.index("run") + 1, len(command))
    return next((command[end] for end in ends if container_run(command[:end]) == run), None)


def _open_image(image: str) -> Unpinned | None:
    parts = re.fullmatch(r"(?P<name>\w[\w.:/-]*?)(?::(?P<tag>[\w.-]+))?", image)
    if not parts or re.search(r"\d+\.\d+|[0-9a-f]{7}", parts["tag"] or ""):
        return None
    return Unpinned(image, f"{parts['name']}:VERSION")


def _spec(arguments: Sequence[str], naming: Sequence[str], valued: Sequence[str]) -> str:
    """The value of an option that names the package, or else the first plain word."""
    rest = iter(arguments)
    for word in rest:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            return word
        if option in naming:
            return value or next(rest, "")
        if word in valued:
            next(rest, None)
        if word in ("--no", "--no-install"):
            break  # nothing is fetched
    return ""


def _open_npm(arguments: Sequence[str]) -> Unpinned | None:
    spec = _spec(arguments, ("-p", "--package"), _NPM_VALUED)
    if _FROM_GIT.search(spec):
        return None if _COMMIT_OR_RELEASE.search(spec) else Unpinned(spec, f"{spec}#COMMIT")
    parts = _NPM_SPEC.fullmatch(spec)
    if not parts or "$" in spec or _NPM_EXACT.fullmatch(parts["version"] or ""):
        return None
    return Unpinned(spec, f"{parts['name']}@VERSION")


def _open_python(arguments: Sequence[str]) -> Unpinned | None:
    spec = _spec(arguments, ("--from", "--spec"), _PYTHON_VALUED)
    if _FROM_GIT.search(spec):
        return None if _COMMIT_OR_RELEASE.search(spec) else Unpinned(spec, f"{spec}@COMMIT")
    parts = _PYTHON_SPEC.fullmatch(spec)
    if not parts or "$" in spec or spec.endswith((".py", ".whl", ".tar.gz")):
        return None
    is_exact = _PYTHON_EXACT.fullmatch(parts["version"] or "")
    return None if is_exact else Unpinned(spec, f"{parts['name']}==VERSION")
