"""Runs one whole turn of a real host. Call it only where `is_isolated` holds."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.hosts.real.pinned import host_path
from tests.hosts.real.stage import Scene
from tests.hosts.real.turns.facts import facts_of
from tests.hosts.real.turns.host_settings import SETTINGS
from tests.hosts.real.turns.stand_in import StandIn, serving

_SECONDS_A_TURN = 180


def ask_host(host, package, scenario):
    stand_in, modules = StandIn(scenario.calls), package.install()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        serving(stand_in) as url,
    ):
        home = Path(scratch)
        (home / "project").mkdir()
        settings = SETTINGS[host](scenario.set_up(home / "project"), url)
        folder, env = Scene(host, scenario.title, [], settings.files).set_up(home, url)
        for name, value in settings.env.items():
            env[name] = value.replace("@INSTALL@", str(modules.parent))
        env |= {"PATH": host_path(), "TMPDIR": scratch}
        said = _run([modules / package.program, *settings.arguments], folder, env)
        if stand_in.view is None:
            return {"turn": f"did not finish: {said[-2000:]}"}
        return facts_of(scenario, stand_in.view, folder)


def _run(command, folder, env):
    """Return the output. It goes to a file, since a server may outlive the host and hold a pipe."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **streams)
        try:
            process.wait(_SECONDS_A_TURN)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        return output.read()
