"""Failures from public bug reports, rebuilt. Each must get its cause and its fix."""

import pytest

from tests.support.running import said
from tests.support.staging import staged


def failure(mcpprobe, command, *options, **script):
    return mcpprobe("tools", "--json", *options, *staged(mcpprobe.folder, command, **script)).error


def test_dotnet_logs_to_stdout(mcpprobe):  # NuGet/Home#14591
    log = "info: Microsoft.Hosting.Lifetime[0]\n      Application started.\n"
    server = staged(mcpprobe.folder, "dnx Some.Server --yes", stdout=log, then="serve")
    (warning,) = mcpprobe("tools", "--json", *server).warnings
    assert "LogToStandardErrorThreshold" in warning["hint"]


def test_sdk_is_not_pinned(mcpprobe):  # openags/paper-search-mcp#107
    stderr = "Traceback (most recent call last):\n"
    stderr += "ModuleNotFoundError: No module named 'mcp.server.fastmcp'. This is mcp 2.x\n"
    assert "--with 'mcp<2'" in failure(mcpprobe, "uvx papers", stderr=stderr)["hint"]


def test_package_was_never_published(mcpprobe):  # thnico/mcp-ashby#1
    stderr = "  x No solution found when resolving tool dependencies:\n"
    stderr += "  Because hiring was not found in the package registry and you require hiring, "
    stderr += "we can conclude that your requirements are unsatisfiable.\n"
    assert "hiring was not found" in failure(mcpprobe, "uvx hiring", stderr=stderr)["message"]


def test_uv_cannot_hardlink(mcpprobe):  # neka-nat/freecad-mcp#13
    stderr = "error: Failed to install: part-1.0-py3-none-any.whl (part==1.0)\n"
    stderr += "  Caused by: failed to hardlink file from a to b: incompatible (os error 396)\n"
    assert "UV_LINK_MODE=copy" in failure(mcpprobe, "uvx cad", stderr=stderr, then=2)["hint"]


def test_dependency_has_no_wheel(mcpprobe):  # taylorwilsdon/google_workspace_mcp#330
    stderr = "  x Failed to build `glide==2.2.3`\n  Call to `maturin.build_wheel` failed\n"
    stderr += "".join(f"         Compiling crate-{n} v1.0.0\n" for n in range(80))
    stderr += "      hint: This usually indicates a problem with the package or the build.\n"
    problem = failure(mcpprobe, "uvx workspace", stderr=stderr)
    assert "Failed to build `glide==2.2.3`" in problem["message"]
    assert "wheel" in problem["hint"]


@pytest.mark.slow
def test_image_is_still_being_pulled(mcpprobe):  # mozilla-ai/any-agent#422
    stderr = "Unable to find image 'mcp/search:latest' locally\nlatest: Pulling from mcp/search\n"
    stderr += "".join(f"{n:012x}: Pull complete\n" for n in range(14))
    problem = failure(
        mcpprobe, "docker run -i mcp/search", "--timeout=1", stderr=stderr, then="hang"
    )
    assert "docker pull" in problem["hint"]


def test_wrapper_hides_that_its_child_was_killed(mcpprobe):  # microsoft/powerbi-modeling-mcp#115
    stderr = "Detected platform: darwin, architecture: arm64\nUsing the platform's package\n"
    assert "wrapper" in failure(mcpprobe, "npx -y modeling", stderr=stderr, then=0)["hint"]


def test_container_gets_no_stdin(mcpprobe):  # PrefectHQ/fastmcp#507
    hint = failure(mcpprobe, "docker run my-image", then=0)["hint"]
    assert "-i" in hint.split()
    assert "main guard" not in hint


def test_one_transport_for_all_clients(mcpprobe, web):  # dynatrace-oss/dynatrace-mcp#134
    error = {"code": -32600, "message": "Invalid Request: Server already initialized"}
    server = web(lambda it: it.respond(400, {"jsonrpc": "2.0", "error": error, "id": None}))
    problem = mcpprobe("tools", "--json", "-s", server.url).error
    assert "already initialized" in problem["message"]
    assert "each session" in problem["hint"]


def test_handshake_gets_an_empty_500(mcpprobe, web):  # heroku/heroku-mcp-server#226
    server = web(lambda it: it.respond(500))
    problem = mcpprobe("tools", "--json", "-s", server.url).error
    assert "500" in problem["message"]
    assert "server's log" in said(problem)
