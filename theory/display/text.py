"""Writes a document for a terminal."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from rich.console import Console, ConsoleOptions
from rich.text import Text

from theory.display.document import Columns, Line, Marked, Part, Typeset
from theory.display.exhibits import Table

_HANG = 4
_WIDEST_TABLE = 120
_CELL_WIDTHS = (120, 64, 48, 40, 32, 24, 16)  # The first with which a table fits is taken.
_GLUE = "\ue000"  # stands for a space at which a line is not to break
_STYLES = {
    "aside": "dim",
    "failure": "magenta",
    "name": "bold",
    "holds": "green",
    "refuted": "magenta",
    "undecided": "yellow",
    "not-run": "yellow",
    "surprise": "bold red",
}
_CONSOLE = Console()


def as_text(parts: Iterable[Part], width: int | None = None) -> str:
    """Without a `width`, only the cells of a wide table are wrapped."""
    return "\n".join(map(str, _rows(parts, width)))


@dataclass
class Coloured:
    """A document that rich prints in colour, wrapped to the terminal's width."""

    parts: Iterable[Part]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        return (Text(x) if isinstance(x, str) else x for x in _rows(self.parts, options.max_width))


def _rows(parts: Iterable[Part], width: int | None) -> Iterator[str | Text]:
    for part in parts:
        match part:
            case str():
                yield from _wrapped(Line([part]), width) if width else [part]
            case Line():
                yield from _wrapped(part, width)
            case Table():
                yield from _table(part, width or _WIDEST_TABLE)
            case Columns(header, rows):
                columns = zip(header, *(cells for cells, _ in rows), strict=False)
                widths = [max(map(len, column)) + 2 for column in columns]
                head = "".join(map(str.ljust, header, widths)) + header[-1]
                yield from (head, "─" * len(head))
                for cells, document in rows:
                    padded = zip(map(_span, cells), widths, strict=True)
                    margin = Text().join(cell + " " * (room - len(cell)) for cell, room in padded)
                    for row in _rows(document, width and width - len(margin)):
                        yield margin + row
                        margin = Text(" " * len(margin))


def _wrapped(line: Line, width: int | None) -> Iterator[Text]:
    """A step of a proof has a hanging indent. A formula is broken only if it fits in no row."""
    lead, style = f"{line.lead}: " if line.lead else "", _STYLES.get(line.style, "")
    if width is None or line.style == "command":
        yield Text.assemble(lead, *map(_span, line.spans), no_wrap=True, overflow="ignore")
        return
    indent, hang = (min(2 + 2 * line.depth, width // 2), _HANG) if line.style == "step" else (0, 0)
    room = max(width - indent - hang, 1)
    spans = (
        span.replace(" ", _GLUE) if isinstance(span, Typeset) and len(span) < room else _span(span)
        for span in line.spans
    )
    for place, row in enumerate(Text.assemble(lead, *spans, style=style).wrap(_CONSOLE, room)):
        row.plain = row.plain.replace(_GLUE, " ").rstrip()
        yield Text(" " * (indent + hang if place else indent)) + row


def _span(span: str) -> Text:
    return Text(str(span), _STYLES.get(span.role, "") if isinstance(span, Marked) else "")


def _table(table: Table, width: int) -> list[str]:
    for longest in _CELL_WIDTHS:
        head, body = _folded([table.header], longest), _folded(table.rows, longest)
        widths = [max(map(len, column)) for column in zip(*head, *body, strict=True)]
        if (total := sum(widths) + 2 * len(widths) - 2) <= width:
            break
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (*head, *body)]
    title = ["", table.title] if table.title else []
    rule = ["─" * total] if table.title and table.header[0] else []
    return [*title, *filter(None, lines[: len(head)]), *rule, *lines[len(head) :]]


def _folded(rows: Iterable[Iterable[str]], longest: int) -> list[tuple[str, ...]]:
    """The lines of the rows. A list is broken between its items, if those are short enough."""

    def lines(cell: str) -> list[str]:
        items = re.split(r"(?<=[,;]) ", cell)
        first, *others = items if max(map(len, items)) <= longest else cell.split(" ")
        found = [first]
        for item in others:
            if len(found[-1]) + len(item) < longest:
                found[-1] += f" {item}"
            else:
                found.append(f" {item}")
        return found

    cells = ([lines(cell) if len(cell) > longest else [cell] for cell in row] for row in rows)
    return [line for row in cells for line in zip_longest(*row, fillvalue="")]
