"""The console entry point. It imports nothing slow before Ctrl-C is taken care of."""

import os
import sys

_INTERRUPTED = 130


def _leave_on_ctrl_c() -> None:
    """Until a command's event loop takes over there is nothing to wind down.

    A KeyboardInterrupt in the middle of an import may be printed, wrapped or swallowed.
    """
    try:
        import signal

        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED)


def _serve_completion(arguments: list[str]) -> bool:
    """Whether the command line was about Tab, and has been dealt with."""
    match arguments:
        case ["__complete", shell, before, after, *word] if len(word) < 2:
            from mcpprobe.cli.completion.tab import answer_tab

            answer_tab(shell, before, after, *word)
            return True
        case ["--install-completion" | "--show-completion" as option]:
            from mcpprobe.cli.completion.tab_scripts import set_up

            return set_up(install=option == "--install-completion")
    return False


def main() -> None:
    _leave_on_ctrl_c()
    from mcpprobe import startup

    if command_and_output := startup.usual_record_line(sys.argv[1:]):
        from mcpprobe.record.stdio_recorder import record_stdio

        startup.leave(record_stdio(*command_and_output))
    startup.prepare()
    if _serve_completion(sys.argv[1:]):
        startup.leave(0)
    from mcpprobe.cli.app import run

    startup.leave(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
