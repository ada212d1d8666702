"""Where a long name is broken into lines: between its parts, so that no value in it is split."""

import re
from collections.abc import Callable, Iterator

_AFTER_A_PART = r"(?<=[/\\,=:_])"
_BREAKS = (r"(?<= )", _AFTER_A_PART, r"")  # from best to worst; the last is anywhere


def name_parts(name: str) -> list[str]:
    """Split a name after each folder, key and value in it."""
    return re.split(_AFTER_A_PART, name)


def wrapped(text: str, fits: Callable[[str], bool]) -> str:
    """Break a text into lines that fit. Nothing is left out but the spaces at their ends."""
    lines = [""]
    for piece in _pieces(text, fits):
        if lines[-1] and not fits((lines[-1] + piece).rstrip()):
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _pieces(text: str, fits: Callable[[str], bool], level: int = 0) -> Iterator[str]:
    """Cut a text into pieces that each fit on a line, at the best breaks that will do."""
    for piece in re.split(_BREAKS[level], text):
        if fits(piece.rstrip()) or level == len(_BREAKS) - 1:
            yield piece
        else:
            yield from _pieces(piece, fits, level + 1)
