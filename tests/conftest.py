import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.servers.web import Web
from tests.support.published import SERVERS
from tests.support.running import Mcpprobe

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def mcpprobe(tmp_path):
    return Mcpprobe(tmp_path)


@pytest.fixture
def published(tmp_path):
    """The words that name a published server, which is installed on first use."""

    def words(name):
        server = SERVERS[name]
        if server.needs_npm and not shutil.which("npm") and not os.environ.get("CI"):
            pytest.skip("npm is needed to install this server")
        variables = [f"-e{key}={value}" for key, value in server.env(tmp_path).items()]
        return [*variables, "--", *server.command(tmp_path)]

    return words


@pytest.fixture
def web():
    """Starts an HTTP server that gives each request to a function."""
    started = []

    def start(handler, tls=None):
        started.append(Web(handler, tls))
        return started[-1]

    yield start
    for server in started:
        server.stop()
