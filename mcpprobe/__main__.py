"""The console entry point."""

import sys

from mcpprobe import startup


def main() -> None:
    startup.prepare()
    from mcpprobe.cli.app import run

    startup.leave(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
