"""What a connecting command gets: its options, its output, and a way to connect to its server."""

import os
import re
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from mcpprobe import files
from mcpprobe.cli import targets
from mcpprobe.cli.answer_options import AnswerOptions, TerminalAnswerer
from mcpprobe.cli.options import (
    CONFIG_OPTIONS,
    HTTP_OPTIONS,
    SERVER_VARIABLE,
    STDIO_OPTIONS,
    ServerOptions,
)
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer
from mcpprobe.experiments import run_experiments
from mcpprobe.model.problem import Cause, Problem, UsageError
from mcpprobe.model.target import Settings, Target
from mcpprobe.render.reporter import Reporter
from mcpprobe.render.terminal import Terminal
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text.jsontext import Json, JsonObject

if TYPE_CHECKING:
    from rich.console import RenderableType

    from mcpprobe.client.client import Client
    from mcpprobe.hosts.behaviour import HostBehaviour
    from mcpprobe.hosts.host import Host
    from mcpprobe.kept.caller import KeptConnection

_SIGN_IN_COMMANDS = ("login", "logout")


@dataclass
class Invocation:
    """One run of mcpprobe."""

    arguments: list[str]
    """The command line before any `--`, for its first word and for hints that correct it."""
    server_command: list[str] | None
    reporter: Reporter
    render_junit: Callable[[], bytes] | None = field(default=None, init=False)
    """A command with `--junit` sets this once it has results. It is called when the run ends."""
    unparsed_junit_files: list[str] = field(default_factory=list, init=False)
    """The values of `--junit` on a command line that has a mistake."""
    _has_masked: bool = field(default=False, init=False)

    @property
    def terminal(self) -> Terminal:
        return self.reporter.terminal

    def masked(self, listing: JsonObject) -> JsonObject:
        """Mask the known credentials that the user gave. Say so once, as it alters the answer."""
        masked = self.terminal.secrets.mask_known(listing)
        if not self._has_masked and masked is not listing and masked != listing:
            self._has_masked = True
            message = f"The server repeats a credential that you gave. It is masked as {MASK}."
            self.reporter.advise(Problem(Cause.CREDENTIAL_MASKED, message))
        return masked

    def present(self, document: Json, draw: Callable[[], Iterable["RenderableType"]]) -> None:
        """Print the document as JSON if that was asked for, and else draw it."""
        if self.reporter.json:
            self.terminal.show_json(document)
        else:
            self.terminal.show(*draw())


@dataclass
class CommandContext(Invocation):
    options: ServerOptions
    _kept_host_name: str | None = field(default=None, init=False)

    OMITS: ClassVar[tuple[str, ...]] = ()
    """The shared options that this kind of command does not take."""
    ALWAYS_CONNECTS: ClassVar[bool] = True
    """If False, the command must call `use_server_variable` itself when it needs a server."""

    def __post_init__(self) -> None:
        self.settings = replace(
            self.options.settings(), secrets=self.terminal.secrets, run_experiments=run_experiments
        )
        if self.options.verbose:
            self.settings = replace(self.settings, log_level="debug")
        self.reporter.verbose, self.reporter.quiet = self.options.verbose, self.options.quiet
        self.reporter.trace = self.options.trace
        if (name := self.options.trace_file) is not None:
            self.reporter.trace_file = files.open_output(name)
        if self.host:
            self._behave_as(self.host)
        if self.ALWAYS_CONNECTS and "server" not in self.OMITS:
            self.use_server_variable()

    def use_server_variable(self) -> None:
        """Take the server from the environment, if the command line names none."""
        if self.options.server is not None or self.server_command is not None:
            return
        # It is removed, or a server that itself runs mcpprobe would start itself without end.
        if (server := os.environ.pop(SERVER_VARIABLE, None)) is None:
            return
        if not server.strip():
            raise UsageError(f"${SERVER_VARIABLE} is empty.", "Set it to a server, or unset it.")
        self.options.server, self.options.is_server_from_variable = server, True
        self.terminal.secrets.add_setting("", server)
        if self.terminal.stderr.is_terminal:
            self.reporter.note(f"Using {mask_url(server)}, from ${SERVER_VARIABLE}.")

    @property
    def host(self) -> "Host | None":
        """The host that `--as` names, here or when the attached kept connection was opened."""
        name = self._kept_host_name if self.options.as_ is None else self.options.as_
        if name is None:
            return None
        from mcpprobe.hosts.known_hosts import host_named

        return host_named(name)

    def server_name(self, own_name: str) -> str:
        """Return what a host calls the server: the entry that `-s` names, or else its own name."""
        named = None if self.kept_name else self.options.server
        if not named or "://" in named or named.startswith("@"):
            return own_name
        return named.rpartition(":")[2]

    def _behave_as(self, host: "Host") -> None:
        """Take on a host's behaviour, except where the command line says otherwise."""
        behaviour, timeout = host.behaviour, self.settings.timeout
        if self.arguments[0] in _SIGN_IN_COMMANDS:
            raise UsageError("--as cannot apply: a host keeps its own sign-ins.")
        if behaviour is None:
            self.reporter.note(
                f"How {host.name} connects is not known, so the handshake is mcpprobe's own. "
                "Only the environment and folder of a server that it starts are the host's."
            )
            return
        self.options.refuse(["protocol"], f"cannot change what {behaviour.title} asks for")
        if not self.settings.is_timeout_chosen:
            timeout = max(timeout, behaviour.start_limit.seconds)
        if self.options.transport:
            behaviour = replace(behaviour, sse_after=())
        from mcpprobe.as_host import HostSettings

        answerer = Answers().as_host(behaviour, Path.cwd())
        settings = replace(self.settings, timeout=timeout, answerer=answerer)
        self.settings = HostSettings.of(behaviour, settings)

    @property
    def behaviour(self) -> "HostBehaviour | None":
        """How the host that `--as` names connects, if that is known."""
        return self.host.behaviour if self.options.as_ and self.host else None

    def answers(self, options: AnswerOptions) -> Answers:
        given, behaviour = options.read(), self.behaviour
        self.terminal.secrets.add_traffic(given.values.as_given())
        if behaviour is None:
            return given
        return replace(given.as_host(behaviour, Path.cwd()), host_name=self.options.as_)

    def target(self, *, bundled: bool = True) -> Target:
        target = self._named_target(bundled=bundled)
        if self.options.as_ is None:
            return target
        from mcpprobe.config.entry_targets import with_host_environment

        target = with_host_environment(self.options.as_, target, self.terminal.secrets)
        if entry := self.reporter.entry:
            self.reporter.entry = replace(entry, target=target)
        return target

    def _named_target(self, *, bundled: bool) -> Target:
        if name := self.kept_name:
            raise UsageError(
                f"{self.arguments[0]} makes its own connections, so it cannot use {name}."
            )
        if self.options.server is not None:
            if self.server_command is not None:
                raise UsageError("Name the server with -s or after --, not both.")
            return targets.named_target(
                self.options.server, self.options, self.arguments, self.reporter
            )
        if self.server_command is not None:
            return targets.stdio_target(self.server_command, self.options, self.terminal.secrets)
        if not bundled:
            raise UsageError(
                "No server is named.",
                f"Give -s SERVER or its command after --, or set ${SERVER_VARIABLE}.",
            )
        target = targets.stdio_target(targets.BUNDLED, self.options, self.terminal.secrets)
        if not self.reporter.quiet:  # Unlike other notes, this one is written under --json too.
            self.terminal.note("No server was named, so this is the bundled hello-server.")
        return target

    @asynccontextmanager
    async def connect(
        self,
        answers: AnswerOptions | None = None,
        *,
        bundled: bool = True,
        may_prompt: bool = False,
    ) -> AsyncIterator["Client"]:
        """Connect to the server that the command line names.

        Listings never set `may_prompt`, so that what they show does not depend on the terminal.
        """
        from mcpprobe.client.client import Client

        given = self.answers(answers or AnswerOptions())
        answerer = self._answerer(given, may_prompt=may_prompt)
        settings = replace(self.settings, answerer=answerer)
        if name := self.kept_name:
            async with self.attach(name, settings, given) as kept:
                answerer.fall_back_on(kept.info.answers)
                yield Client(kept)
            return
        target = self.target(bundled=bundled)
        from mcpprobe.connect.open import connect

        async with connect(target, settings, self.reporter) as connection:
            yield Client(connection)

    def _answerer(self, given: Answers, *, may_prompt: bool) -> TerminalAnswerer:
        return TerminalAnswerer(given, self.terminal, may_prompt=may_prompt)

    def _check_declared_answers(
        self, given: Answers, at_open: Answers, name: str, how: str
    ) -> None:
        """Compare a command's answers with those declared when the connection was opened.

        Before 2026-07-28, capabilities are declared only once.
        """
        # The server may have cached the roots, so new ones would silently not apply.
        if given.roots and given.roots != at_open.roots:
            raise UsageError(f"--root cannot change {name}; give it to mcpprobe {how}.")
        if undeclared := given.capabilities.keys() - at_open.capabilities.keys():
            what = " or ".join(sorted(undeclared))
            self.reporter.note(f"{name} was opened without {what}, so it may not ask.")

    def refuse_options_of_open(self, name: str) -> None:
        fixed = (*CONFIG_OPTIONS, *STDIO_OPTIONS, *HTTP_OPTIONS, "protocol", "as_")
        why = f"cannot change {name}; give it to mcpprobe open"
        self.options.refuse((*fixed, "max_message_size"), why)

    @asynccontextmanager
    async def attach(
        self, name: str, settings: Settings, given: Answers, observer: Observer | None = None
    ) -> AsyncIterator["KeptConnection"]:
        """Use a kept connection. An `observer` takes the reporter's place, and gets all frames."""
        from mcpprobe.kept.caller import attach
        from mcpprobe.kept.names import ConnectionName

        options = self.options
        self.refuse_options_of_open(name)
        is_tracing = bool(options.trace or options.trace_file)
        wants_stderr = bool(observer) or options.verbose or self.terminal.stderr.is_terminal
        async with attach(
            ConnectionName(name),
            settings,
            observer or self.reporter,
            with_frames=is_tracing or wants_stderr,
            is_tracing=is_tracing,
            has_answers=given.elicits or given.sample is not None,
        ) as kept:
            if not kept.handshake.modern:
                self._check_declared_answers(given, kept.info.answers, name, "open")
            self._kept_host_name = kept.info.answers.host_name
            yield kept

    @property
    def kept_name(self) -> str | None:
        """The `@NAME` that `-s` gives, if any. `@scope/server` is a configured name instead."""
        server = self.options.server or ""
        is_kept = server.startswith("@") and not re.fullmatch(r"@[\w-]+/[\w-][\w.-]*", server)
        return server if is_kept and self.server_command is None else None


class MultiServerContext(CommandContext):
    """The context of a command that tries many servers, without the options meant for one."""

    OMITS = ("server", *STDIO_OPTIONS, "header", "token_env", "transport", "as_")
