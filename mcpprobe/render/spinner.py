"""One transient line on a terminal that says what is awaited."""

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner as Frames
from rich.table import Table
from rich.text import Text

from mcpprobe.render import escape
from mcpprobe.secrets.registry import Secrets

_BAR_WIDTH = 20


class Spinner:
    def __init__(self, console: Console, secrets: Secrets) -> None:
        self._console, self._secrets = console, secrets
        self._frames = Frames("line" if self._console.options.ascii_only else "dots", style="cyan")
        self._live: Live | None = None

    def draw(self, label: str, detail: str = "", fraction: float | None = None) -> None:
        row = Table.grid(padding=(0, 1), expand=True)
        cells: list[Frames | Text | ProgressBar] = [self._frames, self._one_line(label)]
        if fraction is not None:
            cells += [ProgressBar(1, fraction, _BAR_WIDTH), Text(f"{fraction:4.0%}")]
        for _ in cells:
            row.add_column(no_wrap=True)
        row.add_column(no_wrap=True, ratio=1, style="dim")
        row.add_row(*cells, self._one_line(detail))
        if self._live is None:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        self._live.update(row, refresh=True)

    def clear(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _one_line(self, text: str) -> Text:
        return Text(escape.line(self._secrets.mask(text)[:300]))
