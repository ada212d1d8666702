"""A report as CSV, with one figure or fact to a row."""

import csv
import io
import math
import unicodedata

from golf_agents.reports.document import Document
from golf_agents.statistics import Estimate
from golf_env.support import printable


def to_csv(document: Document) -> str:
    """Return the columns section, agent, measure, value, low, high and text."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["section", "agent", "measure", "value", "low", "high", "text"])
    for section in document.sections:
        for label, row in section.rows:
            for column in section.columns:
                if (cell := row.get(column.key)) is not None:
                    numbers = cell if isinstance(cell, Estimate) else (cell, math.nan, math.nan)
                    values = [x if math.isfinite(x) else "" for x in numbers]
                    writer.writerow([section.key, _text(label), column.key, *values, ""])
    for diagram in document.diagrams:
        words = _text(diagram.in_words())
        writer.writerow(["worst", _text(diagram.agent), "regret", diagram.cost, "", "", words])
    notes = [("remark", remark) for remark in document.remarks]
    for name, fact in (*document.facts.items(), *notes):
        writer.writerow(["reproduce", "", _text(name), "", "", "", _text(fact)])
    return buffer.getvalue()


def _text(text: str) -> str:
    """Keep a spreadsheet from reading text as a formula."""
    text = printable(text)
    start = unicodedata.normalize("NFKC", text).lstrip()  # Some take the full-width signs too.
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) else text
