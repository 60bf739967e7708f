"""Runs a module again in a network namespace that has only loopback."""

import os
import socket
import subprocess
import sys

_VARIABLE = "MCPPROBE_TEST_ISOLATED"
_UNSHARE = ["unshare", "--map-root-user", "--net"]
_WITH_LOOPBACK = ["sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "-"]


def is_isolated():
    if _VARIABLE not in os.environ:
        return False
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The network namespace has more than loopback.")
    return True


def run_isolated(module, arguments=()):
    """Return the exit status. Install first, since nothing can be fetched from inside."""
    command = [*_UNSHARE, *_WITH_LOOPBACK, sys.executable, "-m", module, *arguments]
    return subprocess.run(command, env=os.environ | {_VARIABLE: "1"}).returncode
