"""Runs mcpprobe without one trick of start-up: `without_trick.py TRICK ARGUMENT...`."""

import sys

from mcpprobe import startup
from mcpprobe.__main__ import main

if __name__ == "__main__":
    name = sys.argv.pop(1)
    if name == "leave":
        startup.leave = sys.exit
    elif name == "usual_record_line":
        startup.usual_record_line = lambda arguments: None
    else:
        startup.TRICKS.remove(getattr(startup, name))
    main()
