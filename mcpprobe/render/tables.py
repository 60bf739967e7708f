"""The one style of table, in which no name is cut."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from mcpprobe.render import escape
from mcpprobe.text import words
from mcpprobe.text.hidden import hidden_characters, reveal_if_hidden
from mcpprobe.text.jsontext import Json, as_text

_GAP = 2
_NARROWEST = 18
_LONGEST_SUMMARY = 160


def cell(text: str, style: str = "") -> Text:
    return Text(reveal_if_hidden(escape.line(text)), style)


def prose(text: str, style: str = "") -> Text:
    return Text(reveal_if_hidden(escape.block(text)).strip("\n").expandtabs(4), style)


def is_cut(description: Json) -> bool:
    """Whether `first_line` leaves some of it out."""
    whole = as_text(description).strip()
    return "\n" in whole or len(whole) > _LONGEST_SUMMARY


def first_line(description: Json) -> Text:
    """Return the first line of a description, with a count of the characters left out."""
    whole = as_text(description).strip()
    if not is_cut(whole):
        return cell(whole)
    line = whole.partition("\n")[0]
    kept = line[:_LONGEST_SUMMARY].rstrip()
    mark = f"+{words.count(len(whole) - len(kept), 'character')}"
    if hidden := hidden_characters(whole[len(kept) :]):
        mark += f", {len(hidden):,} invisible"
    ending = "... " if len(line) > _LONGEST_SUMMARY else " "
    return Text.assemble(cell(kept), ending, (f"[{mark}]", "magenta"))


def stack(*texts: Text) -> Text:
    return Text("\n").join(text for text in texts if text)


@dataclass
class Columns:
    """Rows whose first cell is a name, which stays whole: a long one gets a line to itself.

    rich's Table would cut or fold it, and takes seconds over thousands of rows.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = list(self.rows)
        if self.headings:
            rows.insert(0, [Text(heading.upper(), "dim") for heading in self.headings])
        widths = _share(rows, options.max_width)
        for name, *others in rows:
            names = list(name.split("\n", allow_blank=True))
            if max(each.cell_len for each in names) > widths[0]:
                yield from (*_styled(names.pop(0), console), Segment.line())
            cells = [names] + [
                _wrap(text, width, console) for text, width in zip(others, widths[1:], strict=True)
            ]
            for index in range(max(map(len, cells))):
                for lines, width in zip(cells, widths, strict=True):
                    text = lines[index] if index < len(lines) else Text()
                    yield from _styled(text, console)
                    yield Segment(" " * (width + _GAP - text.cell_len))
                yield Segment.line()


def _wrap(text: Text, width: int, console: Console) -> list[Text]:
    if text.cell_len <= width and "\n" not in text.plain:
        return [text]
    if text.overflow == "ignore":  # its words are names, which may overhang
        width = max([width, *map(cell_len, text.plain.split())])
    return list(text.wrap(console, width, overflow="fold"))


def _styled(text: Text, console: Console) -> RenderResult:
    return Segment.apply_style(text.render(console), console.get_style(text.style or "none"))


def _share(rows: Sequence[Sequence[Text]], total: int) -> list[int]:
    """Column widths: what each needs if that fits, and equal shares of the rest if not."""
    by_column = [
        [max(map(cell_len, text.plain.split("\n"))) for text in column]
        for column in zip(*rows, strict=True)
    ]
    names, *others = by_column
    room = total - _GAP * len(others)
    most_for_names = min(room - _NARROWEST * len(others), room * 3 // (len(by_column) + 4))
    widths = [max((width for width in names if width <= most_for_names), default=4)]
    room -= widths[0]
    needs = [max(column) for column in others]
    shares = {}
    for done, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[index] = max(2, min(needs[index], room // (len(needs) - done)))
        room -= shares[index]
    return widths + [shares[index] for index in range(len(needs))]
