"""Hints for npx, uv and docker, and for the downloads of any launcher.

These come before the runtimes' rows: a broken cache or proxy is behind many a missing module.
"""

from mcpprobe.diagnose.hint_tables.hint import Hint, also_on_hang, on_exit
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import HANDSHAKES

_UNTRUSTED = "It does not trust a certificate, as happens behind a company's TLS proxy."
_NPX_FOLDER = r"(?P<folder>_npx[/\\][0-9a-f]{1,32})"
_CLEAR_NPX = "Delete {folder} in npm's cache (npm config get cache shows where), and try again."
_ON_THE_LAST_LINE = r"[^\n]{0,400}\Z"

# fmt: off
HINTS = (
    Hint(Cause.TIMEOUT,
         "The image is still being pulled. Run docker pull first, or raise {timeout}.",
         output=r"(Unable to find image|Trying to pull|: Pulling|: (Pull|Download) complete"
         rf"|: Verifying Checksum|: Already exists|\b[0-9a-f]{{12}}: Waiting){_ON_THE_LAST_LINE}",
         phase=HANDSHAKES),
    Hint(Cause.TIMEOUT,
         "It may still be downloading or building, as on a first start. Raise {timeout}, or "
         "install it beforehand.",
         stderr=r"(?m:^) {0,8}(Download(ing|ed) |Building |Compiling |Updating https"
         rf"|go: downloading|npm warn exec .{{0,80}}will be installed){_ON_THE_LAST_LINE}",
         phase=HANDSHAKES),
    Hint(Cause.TIMEOUT,
         "It waits for a sign-in in the browser. Finish that, with {longer}.",
         output=r"Please authorize|Waiting for (authoriz|authentic)|use a web browser to open",
         phase=HANDSHAKES),

    *also_on_hang(
        # Certificates
        on_exit(
            f"{_UNTRUSTED} Set UV_SYSTEM_CERTS=1 (UV_NATIVE_TLS=1 for an older uv) or "
            "SSL_CERT_FILE {in_env}.",
            output=r"invalid peer certificate: UnknownIssuer"),
        on_exit(
            f"{_UNTRUSTED} Set SSL_CERT_FILE and REQUESTS_CA_BUNDLE {{in_env}}, to a file of the "
            "authorities to trust.",
            output=r"CERTIFICATE_VERIFY_FAILED.{0,60}(self.signed|local issuer)"),
        on_exit(
            f"{_UNTRUSTED} Set NODE_EXTRA_CA_CERTS {{in_env}}, to the authority's PEM file.",
            output=r"SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)"
            r"|(Error|reason): (self.signed certificate|unable to (get local issuer|verify the))"),
        on_exit(
            f"{_UNTRUSTED} Add the authority to Java's trust store with keytool -importcert.",
            output="PKIX path building failed"),
        on_exit(
            f"{_UNTRUSTED} Add the authority to the system's store, or to the image's.",
            output=r"certificate signed by unknown authority|\bUntrustedRoot\b"),

        # npx and npm
        on_exit(
            f"An install was cut short, and left npx's cache broken. {_CLEAR_NPX}",
            output=rf"\b(ENOTEMPTY|TAR_ENTRY_ERROR|Could not read package\.json)\b.{{0,300}}?"
            rf"{_NPX_FOLDER}"),
        on_exit(
            f"npx's cache is probably broken. {_CLEAR_NPX} If it fails again, the package was "
            "published with a part missing: pin an earlier version.",
            output=r"Cannot find (module|package) '(?!node:)(?s:.{0,600}?)" + _NPX_FOLDER),
        on_exit(
            "npm may not write to its cache, often after a sudo npm. Make yourself its owner, or "
            "set npm_config_cache {in_env}.",
            output=r"root-owned files|npm err.{0,80}\b(EACCES|EPERM)\b"),
        on_exit(
            "The package has no command, or several. Name one: npx -y -p PACKAGE COMMAND",
            output="could not determine executable to run"),
        on_exit(
            "npm is not in the server's project. Give it --prefix FOLDER.",
            output=r"Could not read package\.json|Missing script:"),
        on_exit(
            "A native addon failed to build. Use a long-term release of Node, for which it may "
            "come built, or install Python and a C++ compiler.",
            output=r"\bgyp ERR!"),

        # uv and uvx
        on_exit(
            "It needs another version of Python. Choose one with uv's --python option.",
            output=r"does not satisfy Python|requires a different Python|No interpreter found for"
            r"|incompatible with the project's Python requirement"),
        on_exit(
            "uv cannot link files out of its cache. Set UV_LINK_MODE=copy {in_env}.",
            output="failed to hardlink"),
        on_exit(
            "uv cannot use its cache. Set UV_CACHE_DIR {in_env}, to a folder that it may write.",
            output="Failed to initialize cache"),
        on_exit(
            "A package had to be built from source, and that failed. Try a Python for which it "
            "has a wheel (uv's --python), or install the build tools that it asks for.",
            output=r"Failed to build `|Failed building wheel|build_wheel` failed"),
        on_exit(
            "uv found no such command. Name the server's project: uv --directory FOLDER run",
            output=r"error: Failed to spawn: |No `pyproject\.toml` found"),

        # docker and podman
        on_exit(
            "Drop -t from docker run, and keep -i. A server talks over pipes, not a terminal.",
            output="input device is not a TTY|cannot attach stdin to a TTY"),
        on_exit(
            "You may not use Docker's socket. Join the docker group, then sign in again.",
            output=r"permission denied while trying to connect to the docker"),
        on_exit(
            "Start Docker. If it runs at another address, set DOCKER_HOST {in_env}.",
            output=r"Cannot connect to the Docker daemon|failed to connect to the docker API"
            r"|docker daemon is not running|docker: error during connect"),
        on_exit(
            "Docker's credential helper is not on the PATH. Set a PATH that has it {in_env}.",
            output=r'docker-credential-[\w-]{1,40}": executable file not found'),
        on_exit(
            "The image has no build for this processor. Try --platform linux/amd64.",
            output="no matching manifest for"),
        on_exit(
            "Docker took the wrong word for the image's name. Give each option and each value "
            "as an argument of its own.",
            output="invalid reference format"),
        on_exit(
            "An earlier container has that name. Drop --name, since hosts start several copies.",
            output=r"container name .{1,200} is already in use"),
        on_exit(
            "Docker cannot mount that path. Give the full path of a folder that exists, and that "
            "Docker Desktop shares; no shell expands ~ here.",
            output=r"bind source path does not exist|mounts denied|invalid mount config"
            r"|invalid characters for a local volume name"),
        on_exit(
            "The image has no such command. Words after the image's name go to the container, so "
            "put docker's own options before it.",
            output=r"OCI runtime .{0,300}(executable file not found|no such file)"),
    ),
)
# fmt: on
