"""Hints for what Node, Python, Java, .NET, Go and their SDKs say as a server fails."""

from mcpprobe.diagnose.hint_tables.hint import Hint, also_on_hang, on_exit
from mcpprobe.model.problem import Cause

_NEWER_NODE = (
    "Put a newer one first on the server's PATH; with nvm, a host may find another than your shell."
)
_STORE_STUB = (
    "That is not Python, but the stub with which Windows offers it from the Microsoft Store. "
    "Use py, or the full path of a real python.exe, or turn the stub off in Settings under App "
    "execution aliases."
)

# fmt: off
_ON_EXIT_OR_HANG = also_on_hang(
    # Node
    on_exit(
        f"The Node that runs it seems too old. {_NEWER_NODE}",
        output=r"ReferenceError: (fetch|(Transform|Readable|Writable)Stream|AbortController|File"
        r"|Blob|Headers|Request|Response|structuredClone|crypto|performance) is not defined"
        r"|Cannot find module 'node:|No such built-in module|ERR_UNKNOWN_BUILTIN_MODULE"
        r"|module 'node:[\w/]{1,30}' does not provide an export|npx: installed \d"
        r"|\.(toSorted|toReversed|findLast|replaceAll|withResolvers|hasOwn) is not a function"
        r"|(requires|needs) Node(\.js)? (version )?(>=? ?)?v?\d"),
    on_exit(
        f"The Node that runs it is probably too old for this syntax. {_NEWER_NODE} Otherwise the "
        "file has a mistake.",
        output=r"SyntaxError: (Unexpected token '?(\?\?=?|\|\|=|&&=|[.?])'?(\n|\Z)"
        r"|Unexpected (token|identifier) 'with'|Invalid regular expression flags)"),
    on_exit(
        "A native addon was built for another version of Node. Run npm rebuild with the Node "
        "that starts the server; with npx, delete _npx in npm's cache.",
        output="NODE_MODULE_VERSION|Could not locate the bindings file"),
    on_exit(
        "It loads an ES module with require(), which needs Node 22.12 or later. Use such a Node, "
        "or change that to import.",
        output=r"ERR_REQUIRE_ESM|require\(\) of ES Module"),
    on_exit(
        "This Node cannot run that TypeScript. Build it and run the output, or use npx tsx.",
        output=r'Unknown file extension "\.[cm]?ts"|ERR_UNSUPPORTED_TYPESCRIPT'),
    on_exit(
        "A dependency is not the version that the code expects. Reinstall; with npx, delete _npx "
        "in npm's cache, or pin an earlier version of the server.",
        output="ERR_PACKAGE_PATH_NOT_EXPORTED|does not provide an export named"),
    on_exit(
        "Node cannot find {module}. Check the path; run npm install, and the build if it has one.",
        output=r"Cannot find (?:module|package) '(?P<module>[^'\n]{1,300})'"),
    on_exit(
        "Node ran out of memory. Set NODE_OPTIONS=--max-old-space-size=4096 {in_env}.",
        output="JavaScript heap out of memory"),

    # Python
    on_exit(
        "Name the server's own Python by its path, as in .venv/bin/python. Changing the packages "
        "of this one could break mcpprobe.",
        own_python=[True]),
    on_exit(
        "This is code for version 1 of the Python SDK, run on version 2. Pin 'mcp<2' (with uvx: "
        "--with 'mcp<2'), or migrate: FastMCP is now mcp.server.mcpserver.MCPServer.",
        output=r"No module named 'mcp\.(?!server\.mcpserver)(server|shared|client)\."
        r"|cannot import name '(?!MCPServer)\w+' from 'mcp[.']"
        r"|'Server' object has no attribute '(list|call|get|read)_\w+'",
        sdk_version=r"^(?![01]\.)"),
    on_exit(
        "This is code for version 2 of the Python SDK, run on version 1. Install 'mcp>=2'.",
        output=r"No module named 'mcp\.server\.mcpserver|import name 'MCPServer' from 'mcp",
        sdk_version=r"^(?![2-9]\.)"),
    on_exit(
        "A file named {module}.py hides the package of that name. Rename the file.",
        output=r"'(?P<module>\w{1,60})' is not a package"),
    on_exit(
        "The Python that runs it is too old. Name a newer one, or use uv's --python.",
        output=r"No module named 'tomllib'|unsupported operand type\(s\) for \|: 'type'"
        r"|cannot import name '(Self|StrEnum|UTC|TypeAlias|NotRequired|override)' from "
        r"'(typing|enum|datetime)'"),
    on_exit(
        "Python no longer comes with {module}. Use an older one, as with uv's --python 3.11.",
        output=r"No module named '(?P<module>distutils|imp|cgi|imghdr|audioop|telnetlib)'"),
    on_exit(
        "A compiled part of {module} does not fit this Python. Reinstall it with the Python that "
        "runs the server.",
        output=r"No module named '(?P<module>pydantic_core|rpds|numpy)\.(_|rpds|core\._)"),
    on_exit(
        "That package cannot be run with -m. Use its command, or name its server's module.",
        output="is a package and cannot be directly executed"),
    on_exit(
        "This Python has no module {module}. After -m comes the module's name, which usually has "
        "underscores where the package's name has hyphens.",
        output=r"No module named (?P<module>[\w.]+-[\w.-]+)"),
    on_exit(
        "The Python that runs the server lacks {module}. Install it there, or start the server "
        "with its own environment's Python.",
        output=r"No module named '?(?P<module>[\w.]+)"),
    on_exit(
        "The file is part of a package. Run it as: python -m PACKAGE.MODULE",
        output="attempted relative import with no known parent package"),
    on_exit(
        "It starts an event loop inside another. Call run() from plain code, or await its "
        "async form.",
        output=r"Already running asyncio|cannot be called from a running event loop"),
    on_exit(
        "Python is using the system's code page, not UTF-8. Set PYTHONUTF8=1 {in_env}.",
        output=r"'(charmap|ascii|gbk|cp\d{3,4})' codec can't"),
    on_exit(
        "Check the path. A relative one starts from the server's folder, which {cwd} sets.",
        output="can't open file|Unable to access jarfile"),

    # Java
    on_exit(
        "It needs Java {java_needed} or later. Name that java by its full path, or set JAVA_HOME "
        "{in_env}.",
        output="UnsupportedClassVersionError"),
    on_exit(
        "It finds no Java. Install one, and set JAVA_HOME {in_env}: a server does not inherit it.",
        output="Unable to locate a Java Runtime|JAVA_HOME.{0,30}(not set|not defined|invalid)"),
    on_exit(
        "Spring starts a web server, on a port that is taken. For stdio, set "
        "spring.main.web-application-type=none.",
        output=r"Web server failed to start\. Port"),

    # .NET
    on_exit(
        "It needs the runtime {framework} {version}. Install that, or set "
        "DOTNET_ROLL_FORWARD=Major {in_env} to use a newer one.",
        output=r"framework(:? '|=)(?P<framework>Microsoft[\w.]{1,40})"
        r"(', version '|&framework_version=)(?P<version>\d+\.\d+)"),
    on_exit(
        "It finds no .NET that fits. Install it; if it is in a folder of your own, set "
        "DOTNET_ROOT {in_env}.",
        output=r"You must install (or update )?\.NET|libhostfxr"),

    # Go
    on_exit(
        "go run is not in the server's module. Use go -C FOLDER run, or name a built program.",
        output=r"go\.mod file not found|cannot find main module|no required module provides"),
)
HINTS = (
    on_exit(_STORE_STUB, output="Python was not found; run without arguments"),
    on_exit(
        _STORE_STUB, status=[9009], program=["python", "python3"]),  # in any language
    *_ON_EXIT_OR_HANG,
    on_exit(
        "The server may be written for another version of {sdk}. Upgrade the server, or pin the "
        "SDK to a version from the time of the server's release.",
        output=r"\b(Type|Attribute|Import)Error\b"),
    Hint(Cause.HTTP_STATUS,
         "It seems to share one transport among all clients, so only the first gets in. Make a "
         "transport for each session, or a stateless one for each request. Until then, restart it.",
         body="Server already initialized"),
)
# fmt: on
