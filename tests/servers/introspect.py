"""A server whose `count` tool reports the surroundings that it was started in."""

import json
import os
import sys
from pathlib import Path

from faulty import Healthy


class Introspect(Healthy, name="introspect"):
    def call(self, name, arguments):
        # Python adds LC_CTYPE to os.environ, so read what the kernel was given where possible.
        given = Path("/proc/self/environ")
        pairs = given.read_text().split("\0")[:-1] if given.exists() else []
        env = dict(pair.split("=", 1) for pair in pairs) or dict(os.environ)
        seen = {"env": env, "cwd": os.getcwd(), "argv": sys.argv[1:]}
        return {"content": [{"type": "text", "text": json.dumps(seen)}]}


Introspect().run()
