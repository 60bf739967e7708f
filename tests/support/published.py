"""Published MCP servers, pinned, and installed on first use into a cache outside the checkout.

The benchmarks use this module too, so it does not import pytest.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

# Read at import: tests later point HOME at a scratch folder, which has no npm or pip settings.
_ENVIRONMENT = dict(os.environ)
CACHE = Path(os.environ.get("MCPPROBE_TEST_CACHE") or user_cache_path("mcpprobe-tests")).resolve()

_OUR_SERVERS = Path(__file__).resolve().parents[1] / "servers"
_INSTALL_SECONDS = 600

may_install = True
"""False during a test that is not marked slow, so that a plain `pytest` downloads nothing."""


class InstallError(Exception):
    """A package could not be installed. The message holds the installer's output."""


def npm_install(*specs: str) -> Path:
    """Return a `node_modules` folder that holds these packages."""

    def install(folder: Path) -> None:
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        _run([_program("npm"), "install", *flags, *specs], folder)

    return _cached("npm", specs, install) / "node_modules"


def python_with(*specs: str) -> Path:
    """Return the interpreter of a virtual environment that holds these packages."""
    python = "Scripts/python.exe" if os.name == "nt" else "bin/python"

    def install(folder: Path) -> None:
        _run([sys.executable, "-m", "venv", str(folder)], folder)
        _run([str(folder / python), "-m", "pip", "install", "--quiet", *specs], folder)

    kind = f"py{sys.version_info.major}.{sys.version_info.minor}"
    return _cached(kind, specs, install, needs=python) / python


def _cached(
    kind: str, specs: tuple[str, ...], install: Callable[[Path], None], needs: str = "."
) -> Path:
    """Install once, even with parallel workers. A venv whose interpreter is gone is redone."""
    assert may_install, "a test that uses a published package must be marked slow"
    label = re.sub(r"[^\w.]+", "-", specs[0]).strip("-")[-40:]
    digest = hashlib.sha256("\0".join(specs).encode()).hexdigest()[:8]
    folder = CACHE / f"{kind}-{label}-{digest}"
    finished = folder / ".finished"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (finished.exists() and (folder / needs).exists()):
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            install(folder)
            finished.touch()  # Last, so that an interrupted install is redone.
    return folder


def _program(name: str) -> str:
    if found := shutil.which(name, path=_ENVIRONMENT.get("PATH")):
        return found
    raise InstallError(f"{name} is not on PATH")


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(
        command,
        cwd=folder,
        env=_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_INSTALL_SECONDS,
        check=False,
    )
    if done.returncode:
        raise InstallError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


@cache
def _without_network() -> list[str]:
    """The words that start a command in an empty network namespace, where the system has them."""
    words = ["unshare", "--map-root-user", "--net"]
    if shutil.which(words[0]) and not subprocess.run([*words, "true"], check=False).returncode:
        return words
    return []


@dataclass(frozen=True)
class Server:
    """`{folder}` in an argument or a variable stands for the caller's scratch folder.

    `{modules}` in an argument stands for the server's node_modules.
    """

    specs: tuple[str, ...]
    tools: int
    script: str | None = None  # Inside node_modules. A Python server has none.
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    reaches_out: bool = False  # Its arguments must turn telemetry off too: not all have namespaces.

    @property
    def needs_npm(self) -> bool:
        return self.script is not None

    def command(self, folder: Path) -> list[str]:
        """Install the server if needed, and return the command that starts it over stdio."""
        if self.script is None:
            modules, start = None, [str(python_with(*self.specs))]
        else:
            modules = npm_install(*self.specs)
            start = [_program("node"), str(modules / self.script)]
        arguments = [
            word.replace("{folder}", str(folder)).replace("{modules}", str(modules))
            for word in self.arguments
        ]
        return [*(_without_network() if self.reaches_out else ()), *start, *arguments]

    def env(self, folder: Path) -> dict[str, str]:
        """Return the variables that the server needs on top of a usual environment."""
        return {name: value.replace("{folder}", str(folder)) for name, value in self.variables}


_EVERYTHING = "@modelcontextprotocol/server-everything"
_FILESYSTEM = "@modelcontextprotocol/server-filesystem"
_MEMORY = "@modelcontextprotocol/server-memory"
_BUDGET = "@modelcontextprotocol/server-budget-allocator"
_MAP = "@modelcontextprotocol/server-map"

SERVERS = {
    "everything": Server(
        (f"{_EVERYTHING}@2026.8.31",), tools=13, script=f"{_EVERYTHING}/dist/index.js"
    ),
    # Lists 100 resources on 10 pages, and does not exit when its stdin closes.
    "everything-2025": Server(
        (f"{_EVERYTHING}@2025.4.28",), tools=8, script=f"{_EVERYTHING}/dist/index.js"
    ),
    "filesystem": Server(
        (f"{_FILESYSTEM}@2026.8.31",),
        tools=14,
        script=f"{_FILESYSTEM}/dist/index.js",
        arguments=("{folder}",),
    ),
    # With zod 4, ten of its input schemas lack `type: object`.
    "filesystem-zod4": Server(
        (f"{_FILESYSTEM}@2025.3.28", "zod@4"),
        tools=11,
        script=f"{_FILESYSTEM}/dist/index.js",
        arguments=("{folder}",),
    ),
    "filesystem-zod3": Server(
        (f"{_FILESYSTEM}@2025.3.28", "zod@3.25.76"),
        tools=11,
        script=f"{_FILESYSTEM}/dist/index.js",
        arguments=("{folder}",),
    ),
    "memory": Server(
        (f"{_MEMORY}@2026.8.31",),
        tools=9,
        script=f"{_MEMORY}/dist/index.js",
        variables=(("MEMORY_FILE_PATH", "{folder}/memory.jsonl"),),
    ),
    # Only list its tools: calling one needs a browser.
    "playwright": Server(
        ("@playwright/mcp@0.0.83",),
        tools=25,
        script="@playwright/mcp/cli.js",
        arguments=("--headless",),
    ),
    # These two are examples of the MCP Apps extension.
    "apps-budget": Server(
        (f"{_BUDGET}@2.0.3",),
        tools=1,
        script=f"{_BUDGET}/dist/index.js",
        arguments=("--stdio",),
        reaches_out=True,
    ),
    "apps-map": Server(
        (f"{_MAP}@2.0.3",),
        tools=2,
        script=f"{_MAP}/dist/index.js",
        arguments=("--stdio",),
        reaches_out=True,
    ),
    "time": Server(
        ("mcp-server-time==2026.10.19",),
        tools=2,
        arguments=("-m", "mcp_server_time", "--local-timezone", "UTC"),
    ),
    "fastmcp-1": Server(
        ("mcp==1.30.0",), tools=1, arguments=(str(_OUR_SERVERS / "fastmcp_hello.py"),)
    ),
    "typescript-1": Server(
        ("@modelcontextprotocol/sdk@1.32.3",),
        tools=1,
        script=str(_OUR_SERVERS / "typescript_1_hello.cjs"),
        arguments=("{modules}",),
    ),
    "typescript-2": Server(
        ("@modelcontextprotocol/server@2.6.0",),
        tools=1,
        script=str(_OUR_SERVERS / "typescript_hello.cjs"),
        arguments=("{modules}",),
    ),
    # On the Go SDK. Only list its tools: calling one needs a Grafana.
    "grafana": Server(
        ("mcp-grafana==2.1.1",),
        tools=79,
        arguments=("-m", "mcp_grafana", "-usage-stats", "disabled"),
        reaches_out=True,
    ),
    # Declares resources, and does not know the methods that list them. Only list its tools.
    "nx": Server(
        ("nx-mcp@0.25.0",),
        tools=1,
        script="nx-mcp/main.js",
        arguments=("{folder}", "--disableTelemetry"),
        reaches_out=True,
    ),
}
