import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.servers.web import Web
from tests.support import published as installer
from tests.support.published import SERVERS
from tests.support.running import Mcpprobe, scratch_environment
from tests.support.warm import WarmProcess

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start the executable for every run")


def pytest_configure():
    # A job in the background ignores SIGINT, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    installer.may_install = item.get_closest_marker("slow") is not None


@pytest.fixture(scope="session")
def warm(pytestconfig, tmp_path_factory):
    if pytestconfig.getoption("cold") or not hasattr(os, "fork"):
        yield None
        return
    process = WarmProcess(scratch_environment(tmp_path_factory.mktemp("warm")))
    yield process
    process.stop()


@pytest.fixture
def mcpprobe(tmp_path, warm):
    return Mcpprobe(tmp_path, warm)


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
