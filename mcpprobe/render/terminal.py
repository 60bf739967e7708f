"""The process's streams, and the one place where what is written to them is masked.

The `output` methods alone do not mask, since a result must arrive exact.
"""

import codecs
import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, TextIO

from mcpprobe.model.problem import WriteFailed
from mcpprobe.render import escape
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import Json

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

    from mcpprobe.render.spinner import Spinner


class StdoutClosed(Exception):
    """The program that reads stdout has closed the pipe, as `head` does."""


class Stream:
    def __init__(self, file: TextIO | None, secrets: Secrets) -> None:
        self.secrets = secrets
        self.file = file or open(os.devnull, "w")  # noqa: SIM115
        if isinstance(self.file, io.TextIOWrapper):
            self.file.reconfigure(errors="backslashreplace")
        self.is_terminal = self.file.isatty()
        self.is_utf8 = codecs.lookup(self.file.encoding).name == "utf-8"

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        make = partial(Console, file=self.file, markup=False, emoji=False, highlight=False)
        console = make()
        # What is captured has its styles as escape codes, which an old Windows console prints.
        return make(color_system=None) if console.legacy_windows and self.is_terminal else console

    @property
    def shows_pictures(self) -> bool:
        if not (self.is_terminal and self.is_utf8):
            return False
        return self.console.color_system is not None and not self.console.no_color

    def render(self, renderable: "RenderableType", *, wrap: bool = True) -> str:
        console = self.console
        console.begin_capture()
        console.print(self._masked(renderable), soft_wrap=not wrap, crop=False)
        # The end of a capture writes to the file, whose faults are for `write` to report.
        console.file = io.StringIO()
        captured, console.file = console.end_capture(), self.file
        return "".join(row.rstrip(" ") + "\n" for row in captured.split("\n")[:-1])

    def _masked(self, renderable: "RenderableType") -> "RenderableType":
        """Mask a renderable before it is wrapped, which could break a secret in two."""
        from rich.padding import Padding
        from rich.text import Text

        from mcpprobe.render.tables import Columns

        match renderable:
            case Columns(headings, rows):
                return Columns(headings, [list(map(self._masked_text, row)) for row in rows])
            case Padding():
                renderable.renderable = self._masked(renderable.renderable)
                return renderable
            case Text():
                return self._masked_text(renderable)
            case str():
                return self.secrets.mask_known(renderable)
        raise TypeError(f"A {type(renderable).__name__} cannot be masked.")

    def _masked_text(self, text: "Text") -> "Text":
        if not (found := self.secrets.find_known(text.plain)):
            return text
        pieces = text.divide(edge for each in found for edge in each[:2])
        return text.blank_copy(MASK).join(pieces[::2])

    def write(self, data: str | bytes) -> None:
        if isinstance(data, str):
            data = data.encode(self.file.encoding, "backslashreplace")
        # An unbuffered stream, as under `python -u`, may take only a part at a time.
        unwritten = memoryview(data)
        while unwritten:
            unwritten = unwritten[self.file.buffer.write(unwritten) :]
        self.file.buffer.flush()

    def json(self, value: Json, *, indent: bool = False) -> str:
        return escape.as_json(value, indent=indent, ascii_only=not self.is_utf8) + "\n"


class Terminal:
    """stdout holds the output and nothing else. All else goes to stderr."""

    def __init__(self) -> None:
        self.secrets = Secrets()
        self.stdout = Stream(sys.stdout, self.secrets)
        self.stderr = Stream(sys.stderr, self.secrets)
        self.can_prompt = bool(sys.stdin and sys.stdin.isatty())
        self.is_prompting = False
        self.spinner: Spinner | None = None
        self.divert: Callable[[str], None] | None = None
        """If set, this gets all text for stderr, to print it above the line that is being edited.
        """
        self._is_mid_line = False

    def output(self, data: str | bytes) -> None:
        self._clear_spinner()
        try:
            self.stdout.write(data)
        except (BrokenPipeError, ConnectionResetError):
            raise StdoutClosed from None
        except OSError as error:
            # This is how Windows reports a closed pipe.
            if sys.platform == "win32" and error.errno == errno.EINVAL:
                raise StdoutClosed from None
            raise WriteFailed("to stdout", error) from None
        if data:
            self._is_mid_line = data[-1:] not in ("\n", b"\n")

    def end_output_line(self) -> None:
        """End an unfinished line, so that the next answer starts on a line of its own."""
        if self._is_mid_line:
            self.output("\n")

    def output_json(self, value: Json, *, indent: bool = True) -> None:
        self.output(self.stdout.json(value, indent=indent))

    def output_text(self, text: str, *, end_line: bool = True) -> None:
        """A server's text: exact for a pipe, escaped for a terminal."""
        ending = "\n" if (end_line or self.stdout.is_terminal) and not text.endswith("\n") else ""
        if self.stdout.is_terminal:
            self.output(escape.block(text) + ending)
        else:
            self.output((text + ending).encode(errors="backslashreplace"))

    def show(self, *renderables: "RenderableType") -> None:
        for renderable in renderables:
            self.output(self.stdout.render(renderable) if renderable else "\n")

    def show_json(self, value: Json, *, indent: bool = True) -> None:
        self.output_json(self.secrets.mask_known(value), indent=indent)

    def tell(self, text: str) -> None:
        """Write escaped text to stderr. A closed stderr is ignored."""
        if self.divert:
            self.divert(text)
            return
        self._clear_spinner()
        try:
            self.stderr.write(self.secrets.mask_known(text))
        except OSError:
            self.stderr = Stream(None, self.secrets)

    def note(self, text: str, style: str = "dim") -> None:
        """One line on stderr, unwrapped."""
        text = self.secrets.mask(text)
        if not self.stderr.is_terminal:
            self.tell(escape.line(text) + "\n")
            return
        from rich.text import Text

        self.tell(self.stderr.render(Text(escape.line(text), style), wrap=False))

    @property
    def has_browser(self) -> bool:
        """Whether there is a graphical browser. Without one, Python would start a text browser."""
        signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
        return sys.platform in ("darwin", "win32") or any(map(os.environ.get, signs))

    def open_in_browser(self, url: str) -> None:
        import threading
        import webbrowser

        # Some browsers return only when their window closes.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    @contextmanager
    def prompting(self) -> Iterator[None]:
        """Keep the spinner off the screen."""
        self._clear_spinner()
        was_prompting, self.is_prompting = self.is_prompting, True
        try:
            yield
        finally:
            self.is_prompting = was_prompting

    def ask(self, question: str) -> str | None:
        """A line from the person at the terminal, or None at the end of input."""
        self.tell(question)
        line = sys.stdin.readline()
        return line.rstrip("\r\n") if line else None

    def _clear_spinner(self) -> None:
        if self.spinner:
            self.spinner.clear()
