"""A report as tables in a terminal."""

import io
import itertools
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.segment import Segments
from rich.table import Table
from rich.text import Text

from golf_agents.reports.document import (
    HOW_TO_READ,
    Answer,
    Cell,
    Column,
    Diagram,
    Document,
    Section,
)
from golf_agents.reports.wrapping import wrapped
from golf_env.support import printable

_COMPACT_COLUMNS = 8  # as many as fit in 80 characters
_ANSWER_WIDTH = 80
_FIGURE = re.compile(r"\S+ ± \S+|\S+ \(\S+ to \S+\)")
_HEADING = 13  # A longer one takes two lines.
_NARROWEST_NAME = 12
_GRID_WIDTH = 18
_BRACKETS = {"": "[]", "played": "()", "better": "<>"}


def show_answer(answer: Answer, console: Console) -> None:
    """Print an answer, with each interval on the line of its figure."""
    console.print(_paragraph(answer.sentence, console, "bold"), soft_wrap=True)
    section = answer.table()
    if columns := section.filled_columns():
        _show_table(_table(section, columns, in_line=True), console, _ANSWER_WIDTH)
    for remark in answer.remarks:
        console.print(_paragraph(remark, console), soft_wrap=True)
    _show_meanings(section.meanings(), console)


def show(document: Document, console: Console) -> None:
    """Print a report."""
    if document.answer:
        console.print(_paragraph(document.answer, console, "bold"), end="\n\n", soft_wrap=True)
    console.print(_plain(document.title, "bold"))
    for remark in document.remarks:
        console.print(_plain(remark))
    console.print(_paragraph(HOW_TO_READ, console, "dim"), soft_wrap=True)
    for section, meanings in document.explained_sections():
        console.print(Text(), _plain(section.title, "bold"), sep="\n")
        if section.note:
            console.print(_paragraph(section.note, console, "dim"), soft_wrap=True)
        columns = section.filled_columns()
        for first in range(0, len(columns), _COMPACT_COLUMNS):
            table = _table(section, columns[first : first + _COMPACT_COLUMNS])
            _show_table(table, console, max(console.width, _ANSWER_WIDTH))
        _show_meanings(meanings, console)
        for title, text in section.details.items():
            lines = [f"{title}:", *(f"  {line}" for line in text.splitlines())]
            console.print(*map(_plain, lines), sep="\n", soft_wrap=True)
    show_diagrams(document.diagrams, console)
    console.print()
    for name, fact in document.reproduction().items():
        console.print(_plain(f"{name}: {fact}", "dim"), soft_wrap=True)


def show_diagrams(diagrams: Iterable[Diagram], console: Console) -> None:
    """Print each agent's worst positions."""
    for agent, its_own in itertools.groupby(diagrams, lambda diagram: diagram.agent):
        console.print(Text(), _plain(f"Worst positions of {agent}", "bold"), sep="\n")
        for diagram in its_own:
            console.print(Text(), *[_plain(line) for line in _lines(diagram)], sep="\n")


def to_text(write: Callable[[Console], None]) -> str:
    """Return what a function prints, as text without colours."""
    buffer = io.StringIO()
    write(Console(file=buffer, width=100, color_system=None, force_jupyter=False))
    return buffer.getvalue().rstrip()


def _show_meanings(meanings: Mapping[str, str], console: Console) -> None:
    for term, meaning in meanings.items():
        console.print(_paragraph(f"{term}: {meaning}", console, "dim"), soft_wrap=True)


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _paragraph(text: str, console: Console, style: str = "") -> Text:
    joined = _FIGURE.sub(lambda figure: figure[0].replace(" ", "\0"), printable(text))
    width = min(console.width, _ANSWER_WIDTH)
    lines = textwrap.wrap(joined, width, break_long_words=False, break_on_hyphens=False)
    return Text("\n").join(_plain(line.replace("\0", " "), style) for line in lines)


def _lines(diagram: Diagram) -> list[str]:
    def card(name: str, mark: str) -> str:
        return f"{name:>2}".join(_BRACKETS[mark])

    grids = [
        [owner, *(" ".join(card(*place) for place in row) for row in rows)]
        for owner, rows in diagram.grids.items()
    ]
    lines = [
        *("".join(cell.ljust(_GRID_WIDTH) for cell in row) for row in zip(*grids, strict=True)),
        "   ".join(f"{name} {card(*place)}" for name, place in diagram.piles.items()),
        f"(played) {diagram.played}",
        f"<better> {diagram.better}",
    ]
    return [diagram.title, *(f"  {line}".rstrip() for line in lines)]


class _Name:
    """A row's label, which Rich folds between its parts."""

    def __init__(self, label: str) -> None:
        self.label = printable(label)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement.get(console, options, Text(self.label))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(wrapped(self.label, lambda line: cell_len(line) <= options.max_width))


def _show_table(table: Table, console: Console, width: int) -> None:
    """Fit a table to a width. A narrower terminal wraps its lines, where Rich would cut them."""
    options = console.options.update_width(width)
    if console.measure(table, options=options).maximum >= width:
        names = table.columns[0]  # They fold first, and take the room that the figures leave.
        table.expand, names.ratio, names.width = True, 1, _NARROWEST_NAME
    console.print(Segments(console.render(table, options)), crop=False)


def _table(section: Section, columns: list[Column], in_line: bool = False) -> Table:
    """Lay out a section. Rich fits the columns, and folds what is too long for them."""

    def cell(column: Column, figure: Cell) -> Text:
        if in_line:
            return Text(column.in_line(figure))
        value, interval = column.texts(figure)
        below = f"\n{interval}" if interval and not section.compact else ""
        return Text.assemble(value, (below, "dim"))

    table = Table(
        box=None if in_line else box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, 2 if in_line else 1),
    )
    table.add_column(section.row_heading, overflow="fold")
    for column in columns:
        heading = textwrap.fill(column.heading, _HEADING)
        table.add_column(heading, justify="right", overflow="fold")
    for label, row in section.rows:
        table.add_row(_Name(label), *(cell(column, row.get(column.key)) for column in columns))
    return table
