"""A report as tables in a terminal."""

import io
import itertools
import re
import textwrap
from collections.abc import Callable, Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from golf_agents.reports.document import Answer, Cell, Column, Diagram, Document, Section
from golf_env.support import printable

_COMPACT_COLUMNS = 8  # as many as fit in 80 characters
_ANSWER_WIDTH = 80
_FIGURE = re.compile(r"\S+ ± \S+|\S+ \(\S+ to \S+\)")
_GAP = 2
_NAMES = "agent"
_HEADING = 13  # A longer one takes two lines.
_GRID_WIDTH = 18
_BRACKETS = {"": "[]", "played": "()", "better": "<>"}


def show_answer(answer: Answer, console: Console) -> None:
    """Print an answer, with each interval on the line of its figure."""
    console.print(_paragraph(answer.sentence, console, "bold"), soft_wrap=True)
    table = Section("", "", answer.columns, answer.rows)
    if columns := table.filled_columns():
        _show_table(table, columns, console, in_line=True)
    for remark in answer.remarks:
        console.print(_paragraph(remark, console), soft_wrap=True)


def show(document: Document, console: Console) -> None:
    """Print a report."""
    console.print(_plain(document.title, console, "bold"))
    for remark in document.remarks:
        console.print(_plain(remark, console))
    for section in document.sections:
        console.print(Text(), _plain(section.title, console, "bold"), sep="\n")
        columns = section.filled_columns()
        for first in range(0, len(columns), _COMPACT_COLUMNS):
            _show_table(section, columns[first : first + _COMPACT_COLUMNS], console)
    show_diagrams(document.diagrams, console)
    console.print()
    for name, fact in document.facts.items():
        console.print(_plain(f"{name}: {fact}", console, "dim"), soft_wrap=True)


def show_diagrams(diagrams: Iterable[Diagram], console: Console) -> None:
    """Print each agent's worst positions."""
    for agent, its_own in itertools.groupby(diagrams, lambda diagram: diagram.agent):
        console.print(Text(), _plain(f"Worst positions of {agent}", console, "bold"), sep="\n")
        for diagram in its_own:
            console.print(Text(), *[_plain(line, console) for line in _lines(diagram)], sep="\n")


def to_text(write: Callable[[Console], None]) -> str:
    """Return what a function prints, as text without colours."""
    buffer = io.StringIO()
    write(Console(file=buffer, width=100, color_system=None, force_jupyter=False))
    return buffer.getvalue().rstrip()


def _plain(text: str, console: Console, style: str = "") -> Text:
    text = text.replace(" ± ", " +- ") if console.options.ascii_only else text
    encoded = printable(text).encode(console.encoding, "backslashreplace")
    return Text(encoded.decode(console.encoding), style)


def _paragraph(text: str, console: Console, style: str = "") -> Text:
    joined = _FIGURE.sub(lambda figure: figure[0].replace(" ", "\0"), printable(text))
    width = min(console.width, _ANSWER_WIDTH)
    lines = textwrap.wrap(joined, width, break_long_words=False, break_on_hyphens=False)
    return Text("\n").join(_plain(line.replace("\0", " "), console, style) for line in lines)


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


def _width(column: Column, cells: Iterable[Text]) -> int:
    lines = [line for cell in cells for line in str(cell).splitlines()]
    return max(map(len, [*textwrap.wrap(column.heading, _HEADING), *lines]))


def _show_table(
    section: Section, columns: list[Column], console: Console, in_line: bool = False
) -> None:
    """Print each name beside its figures, or above them if that would break one of its words."""

    def cell(column: Column, figure: Cell) -> Text:
        if in_line:
            return _plain(column.in_line(figure), console)
        value, interval = column.texts(figure)
        below = f"\n{interval}" if interval and not section.compact else ""
        return Text.assemble(value, (below, "dim"))

    names = [_plain(label, console) for label, _ in section.rows]
    rows = [[cell(column, row.get(column.key)) for column in columns] for _, row in section.rows]
    widths = list(map(_width, columns, zip(*rows, strict=True)))
    room = min(console.width, _ANSWER_WIDTH) if in_line else console.width
    capacity = room - sum(_GAP + width for width in widths)
    if capacity < len(_NAMES) and len(columns) > 1:
        half = (len(columns) + 1) // 2
        _show_table(section, columns[:half], console, in_line)
        _show_table(section, columns[half:], console, in_line)
        return
    capacity = max(len(_NAMES), min(capacity, max(name.cell_len for name in names)))

    def table(header: bool) -> Table:
        made = Table(
            box=None if in_line else box.SIMPLE_HEAD,
            show_header=header,
            show_edge=False,
            pad_edge=False,
            padding=(0, 0, 0, _GAP if in_line else _GAP - 1),
        )
        made.add_column(_NAMES, width=capacity, overflow="fold")
        for column, width in zip(columns, widths, strict=True):
            made.add_column(column.heading, justify="right", width=width, overflow="fold")
        return made

    console.print(table(header=True))
    for name, cells in zip(names, rows, strict=True):
        beside = all(cell_len(word) <= capacity for word in name.plain.split())
        if not beside:
            console.print(name, soft_wrap=True)
        figures = table(header=False)
        figures.add_row(name if beside else "", *cells)
        console.print(figures)
