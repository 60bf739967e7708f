"""`doctor` beside what the real hosts said of each scene. ask.py keeps their verdicts true."""

import json
import sys

import pytest

from tests.hosts.real.stage import scenes, verdict_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the hosts were run on Linux")


@pytest.mark.slow
@pytest.mark.parametrize("scene", scenes(), ids=lambda scene: scene.id)
def test_doctor_agrees_with_the_host(mcpprobe, web, scene):
    url = web(lambda request: request.as_mcp()).url if "@WEB@" in str(scene.files) else ""
    mcpprobe.folder, env = scene.set_up(mcpprobe.home, url)
    names = [f"{scene.host}:{name}" for name in scene.names]
    run = mcpprobe("doctor", "--json", "--timeout", 30, *names, env=env)
    rows = run.json["servers"] if run.stdout else []
    used = {row["name"] for row in rows if row["status"] in ("ok", "warning")}
    verdicts = json.loads(verdict_file(scene).read_text())
    assert {name: name in used for name in scene.names} == verdicts, run.err
