"""Ask the pinned hosts about each scene. Exits 1 if one disagrees with its stored verdict.

    python -m tests.hosts.real.ask [--write] [WORD...]

Words pick the scenes whose host or title holds one. The hosts run with a scratch home and an
empty environment, in a network namespace that has only loopback.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.hosts.real.isolation import is_isolated, run_isolated
from tests.hosts.real.pinned import PINNED, host_path
from tests.hosts.real.stage import scenes, verdict_file
from tests.servers.web import Web

# What `mcp list` says of a server that the host uses.
CONNECTED = {
    "claude-code": r"^{}: .*✔ Connected",
    "opencode": r"✓ {} ",
    "gemini": r"✓ {}[: ]",
    "codex": r"^{} .*\benabled\b",
    "copilot": r"^\s+{} \((?!.*disabled)",
}


def ask(scene, url):
    package, connected = PINNED[scene.host], CONNECTED[scene.host]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        folder, env = scene.set_up(Path(home), url)
        said = subprocess.run(
            [package.install() / package.program, "mcp", "list"],
            cwd=folder,
            env=env | {"PATH": host_path()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=240,
        ).stdout.decode()
    said = re.sub(r"\x1b\[[\d;]*m", "", said)
    patterns = {name: connected.format(re.escape(name)) for name in scene.names}
    return {name: bool(re.search(each, said, re.M)) for name, each in patterns.items()}, said


def main(arguments):
    words = [word for word in arguments if word != "--write"]
    chosen = [scene for scene in scenes() if not words or any(word in scene.id for word in words)]
    if not is_isolated():
        for host in {scene.host for scene in chosen}:
            PINNED[host].install()
        return run_isolated(__spec__.name, arguments)
    web, differing = Web(lambda request: request.as_mcp(), None), 0
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda scene: ask(scene, web.url), chosen)
        for scene, (found, said) in zip(chosen, answers, strict=True):
            file = verdict_file(scene)
            if not file.exists() or json.loads(file.read_text()) != found:
                print(f"{scene.id}: {found}\n{said}", flush=True)
                differing += 1
            if "--write" in arguments:
                file.parent.mkdir(exist_ok=True)
                file.write_text(json.dumps(found, indent=0) + "\n")
    web.stop()
    print(f"{len(chosen) - differing} of {len(chosen)} scenes are as stored")
    return int(differing > 0 and "--write" not in arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
