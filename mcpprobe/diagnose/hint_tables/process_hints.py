"""Hints for a server that does not start, or ends, whatever it is written in."""

from mcpprobe.diagnose.hint_tables.hint import SET_IN_ENTRY, Hint, also_on_hang, on_exit
from mcpprobe.model.problem import Cause, Reason

# fmt: off
HINTS = (
    Hint(Cause.COMMAND_NOT_FOUND, "Give the program and each argument separately: {unpacked}"),
    Hint(Cause.COMMAND_NOT_FOUND, "No shell is in between. Set a variable with -e {name}=VALUE.",
         command=r"^(?P<name>\w+)=", in_config=SET_IN_ENTRY),
    Hint(Cause.COMMAND_NOT_FOUND, "Use this instead: {instead}"),
    Hint(Cause.COMMAND_NOT_FOUND,
         "Install what it names. If that is the package's own command, run npx outside the "
         "package's source folder, or delete _npx in npm's cache.",
         program=["npx"]),
    Hint(Cause.COMMAND_NOT_FOUND, "Check the spelling, install it, or give its full path."),
    Hint(Cause.NOT_EXECUTABLE,
         "Start the program that the batch file starts, such as node with the server's script. "
         "Or pass the value in a variable or a file.",
         batch=[True]),
    Hint(Reason.CRLF_SHEBANG, "Save the file with LF line endings."),
    Hint(Cause.NOT_EXECUTABLE, "There is one in {folder}. Set a PATH that has it {in_env}."),
    Hint(Cause.NOT_EXECUTABLE, "Install {interpreter}, or set a PATH that has it {in_env}."),
    Hint(Cause.NOT_EXECUTABLE, "Run it as: {instead}"),
    Hint(Cause.NOT_EXECUTABLE, "Name the interpreter first, or add a #! line and chmod +x."),

    on_exit(
        "cmd.exe cannot find {tool}. Install it, or set a PATH that has it {in_env}.",
        output=r"'(?P<tool>[^'\n]{1,300})' is not recognized as an internal or external"),
    on_exit(
        "{engine} passes on only the variables that it is told to. Put -e {unforwarded} between "
        "run and the image's name, and set {unforwarded} for {engine} itself {in_env}."),
    on_exit(
        "Your shell has {variable}, but a server gets only what is passed to it. "
        "Add -e {variable}.",
        in_config=SET_IN_ENTRY.replace("name", "variable")),
    on_exit(
        "It seems to need {unset}. Pass it with -e {unset}=VALUE.",
        in_config=SET_IN_ENTRY.replace("name", "unset")),
    on_exit("It asks for {empty}, which it was given with no value. Give it one {in_env}."),

    *also_on_hang(
        on_exit(
            "Its port is taken. If it is already running, use -s URL.",
            output="EADDRINUSE|address already in use|port is already allocated",
         in_config='Its port is taken. If it is already running, give the entry its URL in '
         'place of a command.'),
        on_exit(
            "It writes where it may not. If the path comes from the working directory, start it "
            "in a writable one ({cwd}); some hosts start servers in /. Otherwise give it a "
            "writable path.",
            output=r"Read-only file system|\bEROFS\b|\b(ENOENT|EACCES)\b.{0,40}mkdir '/[^/']+'"),
        on_exit(
            "It lacks the system library {library}. Install the package that provides it.",
            output=r"\b(?P<library>lib[\w+-]{1,60}\.so[.\d]{0,12}): "
            r"(cannot open shared object|No such file)"),
        on_exit(
            "It runs {tool}, which is not on its PATH. Install it, or set PATH {in_env}.",
            output=r"""(spawn |exec: ")(?P<tool>[\w.-]{1,60})( ENOENT|": executable file not)"""),
        on_exit(
            "Another process holds its lock, perhaps a copy that a host started. End that one, "
            "or give this one its own data folder.",
            output=r"database is locked|Could not set lock|another instance.{0,40}running"),
        on_exit(
            "It asks a question, but stdin carries the protocol. Run it once in a terminal, or "
            "give it the answer as an option.",
            output=r"EOF when reading a line|\[y/n\]|\(y/n\)"),
    ),
    *also_on_hang(
        on_exit(
            "Something that it connects to refuses it. Start that, or correct the address. In a "
            "container, localhost is the container; try host.docker.internal.",
            output="ECONNREFUSED|connection refused", engine=["docker", "podman"]),
        on_exit(
            "It cannot reach a host. Check the name and the network. Behind a proxy, set "
            "HTTPS_PROXY {in_env}: a server does not inherit it.",
            output=r"\b(ENOTFOUND|EAI_AGAIN|ETIMEDOUT)\b|dns error|no such host|UnknownHost"
            r"|name resolution|Name or service not known|could not resolve host"
            r"|Network is unreachable|error sending request for url"),
    ),
    on_exit(
        "A path does not exist. Give it in full: no shell expands ~ or $HOME here, and a relative "
        "path starts from the working directory ({cwd}).",
        output=r"\bENOENT\b|No such file or directory|FileNotFound"),

    on_exit(
        "{engine} run -d leaves the server in the background. Use -i instead.", detached=[True]),
    on_exit(
        "The container gets no stdin. Put -i between run and the image's name.",
        interactive=[False], logged_error=[None]),
    on_exit(
        "It printed its help. It may need an argument, or a subcommand such as stdio.",
        output=r"(?m:^\W{0,3}usage\b)", logged_error=[None], program="."),
    Hint(Reason.NEVER_SERVED,
         "It started, and may have found its stdin closed: a wrapper must pass "
         "stdin on, and docker run needs -i. Or its main function returns without waiting.",
         output=r"\b(running|started|starting|listening)\b.{0,60}\bstdio\b"),
    Hint(Reason.NEVER_SERVED,
         "Its main guard may fail under npx, which starts it through a link: compare real paths. "
         "Or a wrapper hides how the real server ended.",
         program=["npx"], stderr=[""]),
    Hint(Reason.NEVER_SERVED,
         "It may never have started serving. Check that its main guard runs the server, and "
         "that any docker run has -i.",
         stderr=[""]),
    Hint(Reason.NEVER_SERVED,
         "It ran, and gave no sign of serving. It may need a subcommand or a call that starts "
         "the server. Or a wrapper hides how the real server ended: run that one directly."),
    on_exit(
        "Something killed it, often for lack of memory. macOS also kills unsigned programs.",
        signal=["SIGKILL"]),
    on_exit("{trace} shows what it was sent last.", stderr=[""], stdout=[None]),
    on_exit(
        "Start from the error that it logged. {see_log} all that it writes to stderr.",
        logged_error=[True]),
    on_exit("{see_log} all that it writes to stderr."),
)
# fmt: on
