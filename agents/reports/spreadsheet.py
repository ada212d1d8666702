"""Reports as CSV, in which text stays text."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable
from itertools import repeat
from typing import Any

from golf_agents.reports.document import Document
from golf_agents.statistics import Estimate
from golf_env.support import printable


def to_csv(document: Document) -> str:
    """Return a row for each figure or fact. A report of groups has a last column for the group."""
    rows: list[list[Any]] = [
        ["section", "agent", "measure", "value", "low", "high", "text", "group"]
    ]
    for section in document.sections:
        for (label, row), group in zip(section.rows, section.groups or repeat(""), strict=False):
            for column in section.columns:
                if (cell := row.get(column.key)) is not None:
                    numbers = cell if isinstance(cell, Estimate) else (cell, None, None)
                    rows.append([section.key, label, column.key, *numbers, "", group])
        for title, text in section.details.items():
            rows.append([section.key, "", title, "", "", "", text, ""])
    for diagram in document.diagrams:
        rows.append(
            ["worst", diagram.agent, "regret", diagram.cost, "", "", diagram.in_words(), ""]
        )
    notes = [("remark", remark) for remark in document.remarks]
    for name, fact in (*document.reproduction().items(), *notes):
        rows.append(["reproduce", "", name, "", "", "", fact, ""])
    grouped = any(section.groups for section in document.sections)
    return rows_to_csv(row if grouped else row[:-1] for row in rows)


def rows_to_csv(rows: Iterable[Iterable[Any]]) -> str:
    """Return rows as CSV. `None` and a number that is not finite become empty cells."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return _text(value)
    return value if value is not None and math.isfinite(value) else ""


def _text(text: str) -> str:
    """Keep a spreadsheet from reading text as a formula."""
    text = printable(text)
    start = unicodedata.normalize("NFKC", text).lstrip()  # Some take the full-width signs too.
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) else text
