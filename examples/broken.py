"""A server with a common fault, for the example in the README."""

import sys

from notes import server

sys.stdout.write("Loading notes... ")
sys.stdout.flush()
server.run()
