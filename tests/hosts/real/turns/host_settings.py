"""How each host is told to run one turn, with one server and the stand-in as its model.

Hosts treat tools differently by the model's name, so the facts hold for the names given here.
"""

from typing import NamedTuple

from tests.hosts.real.stage import entry, local, toml
from tests.hosts.real.turns.scenario import SERVER_NAME

_KEY = "not-a-real-key"
_PROMPT = "Try the tools."
_PROJECT = "@HOME@/project"


class Settings(NamedTuple):
    arguments: list
    env: dict
    files: dict


def _claude_code(server, url):
    # With `-p`, it waits only for the servers of `--mcp-config`.
    allowed = ["--mcp-config", "../servers.json", "--allowedTools", f"mcp__{SERVER_NAME}"]
    return Settings(
        ["-p", _PROMPT, "--model", "sonnet", *allowed],
        {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        {
            "servers.json": {"mcpServers": {SERVER_NAME: entry(server)}},
            ".claude.json": {"projects": {_PROJECT: {"hasTrustDialogAccepted": True}}},
        },
    )


def _codex(server, url):
    provider = {"name": "local", "base_url": f"{url}/v1", "env_key": "KEY", "wire_api": "responses"}
    servers = {SERVER_NAME: entry(server, required=True, default_tools_approval_mode="approve")}
    config = 'model = "gpt-5.5"\nmodel_provider = "local"\n'
    config += toml({"local": provider}, "model_providers") + toml(servers)
    return Settings(["exec", _PROMPT], {"KEY": _KEY}, {".codex/config.toml": config})


def _gemini(server, url):
    settings = {
        "mcpServers": {SERVER_NAME: entry(server, trust=True)},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    return Settings(
        ["-p", _PROMPT, "-m", "gemini-2.5-pro"],
        {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": _KEY},
        {
            ".gemini/settings.json": settings,
            ".gemini/trustedFolders.json": {_PROJECT: "TRUST_FOLDER"},
        },
    )


def _opencode(server, url):
    model = {
        "tool_call": True,
        "modalities": {"input": ["text", "image"], "output": ["text"]},
        "limit": {"context": 1_000_000, "output": 8_000},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": _KEY},
        "models": {"stand-in": model},
    }
    config = {
        "mcp": {SERVER_NAME: local(server)},
        "permission": {f"{SERVER_NAME}_*": "allow"},
        "provider": {"local": provider},
        "snapshot": False,
    }
    return Settings(
        ["run", "--title", "turn", "-m", "local/stand-in", _PROMPT],
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
        {".config/opencode/opencode.json": config},
    )


def _copilot(server, url):
    return Settings(
        ["-p", _PROMPT, "--no-auto-update", "--allow-tool", SERVER_NAME],
        {
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": _KEY,
            "COPILOT_MODEL": "stand-in",
            "COPILOT_OFFLINE": "true",
            # It unpacks itself there, which is too slow to do for each turn.
            "XDG_CACHE_HOME": "@INSTALL@/cache",
        },
        {
            ".copilot/mcp-config.json": {"mcpServers": {SERVER_NAME: entry(server, tools=["*"])}},
            ".copilot/config.json": {"trustedFolders": [_PROJECT]},
        },
    )


SETTINGS = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
}
