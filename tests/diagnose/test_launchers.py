"""What launchers and runtimes say as they fail, and the hint that each gets."""

import shlex
import shutil
import sys

import pytest

from mcpprobe.diagnose import process
from mcpprobe.diagnose.hints import explain, with_hint
from mcpprobe.diagnose.stderr import last_lines
from mcpprobe.model.problem import Cause
from mcpprobe.model.target import StdioTarget
from mcpprobe.wire.flaws import Exited, ProcessOutput
from tests.support.staging import staged

NPX = "/home/u/.npm/_npx/0a1b/node_modules"
HELP = "Usage:\n" + "".join(f"  --flag-{n} string   Log on error: yes or no\n" for n in range(60))


def exits(stderr, command="server", *, status=1, stdout="", env=None, any_reply=False):
    output = ProcessOutput(stderr.encode(), stdout.encode(), any_reply)
    target = StdioTarget(tuple(shlex.split(command)), env or {})
    return process.exited(Exited(status, "tools/call", output), target, {"PATH": "", **target.env})


def hangs(stderr, phase="initialize"):
    quoted = "\n".join(last_lines(stderr.encode()))
    return explain(Cause.TIMEOUT, "", phase, seconds=1, running=True, stderr=quoted)


HINTS_BY_OUTPUT = {
    "  Caused by: invalid peer certificate: UnknownIssuer": "UV_SYSTEM_CERTS",
    "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: self-signed": "SSL_CERT_FILE",
    "npm error code SELF_SIGNED_CERT_IN_CHAIN": "NODE_EXTRA_CA_CERTS",
    "SSLHandshakeException: PKIX path building failed": "keytool",
    "x509: certificate signed by unknown authority": "system's store",
    f"npm error ENOTEMPTY: directory not empty, rename '{NPX}/a'": "Delete _npx/0a1b",
    f"Error: Cannot find module 'ajv'\nRequire stack:\n- {NPX}/a/b.js": "Delete _npx/0a1b",
    f"Error: Cannot find module 'node:fs'\nRequire stack:\n- {NPX}/a/b.js": "too old",
    f"file://{NPX}/a.js:1\nSyntaxError: Unexpected token '.'": "too old",
    "npm error code EACCES": "npm_config_cache",
    "npm error could not determine executable to run": "-p PACKAGE",
    "npm error code ENOTFOUND": "HTTPS_PROXY",
    "npm error gyp ERR! build error": "compiler",
    "the current Python version (3.9.6) does not satisfy Python>=3.10": "--python",
    "error: Failed to initialize cache at `/x`\n  cause: Permission denied": "UV_CACHE_DIR",
    "error: Failed to spawn: a\n  cause: No such file or directory (os error 2)": "--directory",
    "error: Failed to fetch: `a`\n  Caused by: error sending request for url": "HTTPS_PROXY",
    "the input device is not a TTY": "Drop -t",
    "docker: Cannot connect to the Docker daemon at unix:///x.": "Start Docker",
    "docker: permission denied while trying to connect to the Docker daemon": "docker group",
    'exec: "docker-credential-desktop": executable file not found in $PATH': "credential helper",
    'Conflict. The container name "/a" is already in use by container': "--name",
    "docker: invalid reference format: repository name must be lowercase": "of its own",
    "ReferenceError: TransformStream is not defined": "too old",
    "was compiled against a different Node.js version using\nNODE_MODULE_VERSION 115.": "rebuild",
    "Error [ERR_REQUIRE_ESM]: require() of ES Module a.js": "22.12",
    'TypeError: Unknown file extension ".ts" for a.ts': "tsx",
    "ModuleNotFoundError: No module named 'mcp.server.mcpserver'": "mcp>=2",
    "No module named 'mcp.server'; 'mcp' is not a package": "mcp.py",
    "/usr/bin/python: No module named mcp-server-time": "no module mcp-server-time",
    "ModuleNotFoundError: No module named 'tomllib'": "too old",
    "ModuleNotFoundError: No module named 'distutils'": "older",
    "No module named 'pydantic_core._pydantic_core'": "compiled",
    "UnicodeEncodeError: 'charmap' codec can't encode character": "PYTHONUTF8",
    "Framework: 'Microsoft.NETCore.App', version '9.0.0' (x64)": "Microsoft.NETCore.App 9.0",
    "applaunch?framework=Microsoft.AspNetCore.App&framework_version=8.0.0&arch=x64": "App 8.0",
    "You must install .NET to run this application.": "DOTNET_ROOT",
    "go: go.mod file not found in current directory or any parent directory": "go -C",
    "OSError: [Errno 30] Read-only file system: 'logs'": "--cwd",
    "Error: ENOENT: no such file or directory, mkdir '/.state'": "writable",
    "Error: spawn git ENOENT": "runs git",
}


@pytest.mark.parametrize(("stderr", "advice"), HINTS_BY_OUTPUT.items(), ids=lambda text: text[:40])
def test_output_gets_its_hint_after_an_exit_and_in_a_silent_handshake(stderr, advice):
    assert advice in exits(stderr).hint
    assert advice in hangs(stderr).hint
    assert advice not in hangs(stderr, "tools/call").hint


def test_java_version_comes_from_the_class_version():
    stderr = "java.lang.UnsupportedClassVersionError: A has been compiled by a more recent version "
    stderr += "(class file version 65.0), this only recognizes class file versions up to 52.0"
    assert "Java 21" in exits(stderr).hint


def test_missing_library_is_no_missing_command():
    stderr = "a: error while loading shared libraries: libnss3.so: cannot open shared object file: "
    problem = exits(stderr + "No such file or directory", status=127)
    assert problem.cause is Cause.SERVER_EXITED
    assert "libnss3.so" in problem.hint


def test_variable_is_set_where_the_server_is_defined():
    problem = exits("npm error code SELF_SIGNED_CERT_IN_CHAIN")
    assert "with -e" in problem.hint
    assert 'entry\'s "env"' in with_hint(problem, in_config=True).hint


def test_download_is_blamed_only_while_it_lasts():
    downloading = "Downloading numpy (16.0MiB)\n"
    assert "be downloading" in hangs(downloading).hint
    assert "be downloading" not in hangs(f"{downloading}Installed 30 packages in 1s\n").hint


def test_only_a_usual_status_is_taken_for_a_signal():
    assert exits("", status=137).evidence["signal"] == "SIGKILL"
    assert "SIG" not in exits("No .NET SDKs were found.", status=155).message


def test_warning_is_not_the_cause():
    assert "PROXY" not in exits("WARN telemetry: ENOTFOUND\nValueError: bad").hint


def test_logged_error_with_status_0_is_no_missing_main_guard():
    problem = exits('level=ERROR msg="no such database"', status=0)
    assert "error that it logged" in problem.hint


def test_error_on_stdout_is_shown_beside_stderr():
    problem = exits("The build failed. Fix the build errors.", stdout="A.cs(1,1): error CS1002: ;")
    assert "CS1002" in problem.message


@pytest.mark.parametrize(
    ("stderr", "advice"),
    [
        ("Error: SHELL_KEY environment variable is required", "Add -e SHELL_KEY"),
        ("Missing required environment variable: OTHER_KEY", "-e OTHER_KEY=VALUE"),
        ("  File \"<frozen os>\", line 1\nKeyError: 'TOKEN'", "-e TOKEN=VALUE"),
        ("    rates[code]\nKeyError: 'EUR_USD'", None),
        ("a: error: the following arguments are required: API_URL", None),
        ("Please set the TOKEN environment variable", "-e TOKEN=VALUE"),
        ("1 validation error for Settings\nother_key\n  Field required", "-e OTHER_KEY=VALUE"),
        ("GIVEN_KEY and OTHER_KEY must be set", "-e OTHER_KEY=VALUE"),
        ("EMPTY_KEY is not set", "no value"),
        ("Reading SHELL_KEY\nValueError: bad", None),
        ("OTHER_KEY not set, using the default\nValueError: bad", None),
        ("warning: OTHER_KEY is not set\nValueError: bad", None),
        ("Error: LOG_LEVEL must be one of debug, info", None),
        ("ReferenceError: MAX_SIZE is not defined", None),
        ("Error: GIVEN_KEY is required", None),
    ],
)
def test_variable_is_blamed_only_on_a_complaint(monkeypatch, stderr, advice):
    monkeypatch.setenv("SHELL_KEY", "1")
    hint = exits(stderr, env={"GIVEN_KEY": "1", "EMPTY_KEY": ""}).hint
    assert advice in hint if advice else "-e " not in hint


@pytest.mark.parametrize(
    ("arguments", "is_passed"),
    [
        ("-i --rm image", False),
        ("-i --rm image -e A_KEY", False),
        ("-i -v a:b -e A_KEY image", True),
        ("-ieA_KEY image", True),
        ("--rm --env=A_KEY=1 -i image", True),
        ("-i --env-file .env image", True),
    ],
)
def test_variable_that_docker_is_never_told_to_pass(arguments, is_passed):
    hint = exits("Error: A_KEY not set", f"docker run {arguments}", env={"A_KEY": "1"}).hint
    assert ("Put -e A_KEY" in hint) is not is_passed


@pytest.mark.parametrize(
    ("command", "stdout", "advice"),
    [
        ("docker run --rm image -i", "", "Put -i"),
        ("podman run -di image", "0a1b", "podman run -d"),
        ("docker run -i image", "", "main guard"),
        ("npx -y a", "", "link"),
        ("server", "Usage: server [command]", "subcommand"),
    ],
)
def test_status_0(command, stdout, advice):
    assert advice in exits("", command, status=0, stdout=stdout).hint


@pytest.mark.parametrize(
    ("cause", "rest"),
    [
        ("Error: no context is set", HELP),
        ("a context is needed", HELP),
        ("panic: assignment to entry in nil map", "main.run()\n\t/a/main.go:1 +0x1\n" * 40),
        ("no vault there", "node:child_process:955\nError: Command failed\n" + "  a: null,\n" * 12),
        ("FATAL no database", "Error: Command failed: a\n" + "  output: null,\n" * 30),
    ],
)
def test_first_error_stays_above_what_follows_it(cause, rest):
    lines = last_lines(f"starting\n{cause}\n{rest}".encode())
    assert lines[0] == cause
    assert lines[-1] == rest.splitlines()[-1]
    assert len(lines) < 20


def test_error_of_long_ago_is_not_quoted_for_a_crash_in_a_call():
    stderr = "ERROR an earlier call\n" + "served\n" * 30 + "ValueError: this call\n"
    assert "earlier" not in exits(stderr, any_reply=True).message


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("[dotenv@17.2.1] injecting env (0) from .env", "DOTENV_CONFIG_QUIET"),
        ("Using launch settings from /a/launchSettings.json...", "--no-launch-profile"),
        (".   ____          _            __ _ _", "banner-mode"),
        ("[INFO] Scanning for projects...", "java -jar"),
        ("Now using node v22.1.0 (npm v10.7.0)", "--silent"),
        ("hello", "Print to stderr"),
    ],
)
def test_noise_names_what_printed_it(line, advice):
    assert advice in explain(Cause.STDOUT_NOISE, "", line=line).hint


@pytest.mark.slow
def test_interpreter_beside_the_launcher_is_not_on_the_path(mcpprobe, tmp_path):
    (tmp_path / "odd-node").symlink_to(sys.executable)
    launcher = tmp_path / "odd-npx"
    launcher.write_text("#!/usr/bin/env odd-node\n")
    launcher.chmod(0o755)
    assert f"one in {tmp_path}" in mcpprobe("tools", "--json", "--", launcher).error["hint"]


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("node absent.js", "cannot find"),
        ("java -jar absent.jar", "Check the path"),
        ("docker -H unix://{folder}/absent.sock run -it image", "Drop -t"),
        ("docker -H unix://{folder}/absent.sock run -i image", "Start Docker"),
    ],
)
def test_real_tool(mcpprobe, tmp_path, command, advice):
    words = [word.format(folder=tmp_path) for word in command.split()]
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    assert advice in mcpprobe("tools", "--json", "--", *words).error["hint"]


def test_banner_of_npm_run(mcpprobe, tmp_path):
    server = staged(
        tmp_path, "npm start", stdout="\n> a@1.0.0 start\n> node a.js\n\n", then="serve"
    )
    (warning,) = mcpprobe("tools", "--json", *server).warnings
    assert "--silent" in warning["hint"]


def test_stack_frames_do_not_crowd_out_the_place_of_an_error():
    frames = "    at Module.load (node:internal/modules/cjs/loader:1505:32)\n" * 20
    assert last_lines(f"/app/a.js:1\nError: no\n{frames}".encode()) == ["/app/a.js:1", "Error: no"]
