"""The copies of a user's source files that a run keeps, and how two of them differ.

A copy is only ever read as text. Nothing in it is imported or run.
"""

import ast
import difflib
import itertools
import warnings
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from golf_agents.run_folders.reading import SOURCE_FOLDER
from golf_env.support import concerning, counted, printable, read_bytes

# The contents of source files, by their paths below the folder that they are imported from.
Sources: TypeAlias = Mapping[str, bytes]

MAX_SOURCE_BYTES = 2 * 2**20  # in one copy
MAX_SOURCE_FILES = 200

_CHANGES_SHOWN = 3
_LONGEST_QUOTE = 100
_CONTEXT = 40  # how much is quoted of the beginning that an old and a new line share


def source_path(folder: Path, steps: int) -> Path:
    """Return where a run keeps the source files that trained it from these steps on."""
    return folder / SOURCE_FOLDER / f"step_{steps:012}"


def source_copies(folder: Path) -> dict[int, Path]:
    """Return a run's copies by the step from which each trained it, oldest first."""
    paths = (path for path in (folder / SOURCE_FOLDER).glob("step_*") if any(path.rglob("*.py")))
    numbered = ((path.name.removeprefix("step_"), path) for path in paths)
    return dict(sorted((int(steps), path) for steps, path in numbered if steps.isdecimal()))


def read_sources(copy: Path) -> Sources:
    """Return the files of one copy."""
    sources = {}
    for path in sorted(copy.rglob("*.py")):
        with concerning(path):
            sources[path.relative_to(copy).as_posix()] = read_bytes(path, MAX_SOURCE_BYTES)
    return sources


def source_difference(old: Sources, new: Sources) -> str:
    """Say on one line how files differ apart from comments, docstrings and layout, if they do."""
    changes = [
        f"{name} has {change}"
        for name in sorted(old.keys() & new.keys())
        for change in _changes(_statements(old[name]), _statements(new[name]))
    ]
    changes += [f"{name} is new" for name in sorted(new.keys() - old.keys())]
    changes += [f"{name} is no longer used" for name in sorted(old.keys() - new.keys())]
    if len(changes) > _CHANGES_SHOWN:
        rest = counted(len(changes) - _CHANGES_SHOWN, "more change")
        changes = [*changes[:_CHANGES_SHOWN], f"and {rest}"]
    return printable(", ".join(changes))


def syntax_tree(source: bytes) -> ast.Module | None:
    """Parse a file, or return `None` if this version of Python cannot."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Its import has given those already.
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@lru_cache(maxsize=2 * MAX_SOURCE_FILES)  # The runs of a sweep all hold the same files.
def _statements(source: bytes) -> tuple[str, ...]:
    """Return a file's lines in one standard layout, without comments and docstrings."""
    tree = syntax_tree(source)
    if tree is None:
        text = source.decode(errors="replace")
    else:
        text = ast.unparse(_WithoutDocstrings().visit(tree))
    return tuple(line for line in text.splitlines() if line.strip())


def _changes(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[str]:
    if old == new:
        return
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        before = "; ".join(line.strip() for line in old[start:end])
        after = "; ".join(line.strip() for line in new[new_start:new_end])
        if kind == "insert":
            yield f"gained {_quote(after)}"
        elif kind == "delete":
            yield f"lost {_quote(before)}"
        elif kind == "replace" and before == after:
            yield f"{_quote(after)} in another block"
        elif kind == "replace":
            skipped = max(_shared_length(before, after) - _CONTEXT, 0)
            yield f"{_quote(after, skipped)} in place of {_quote(before, skipped)}"


def _shared_length(one: str, other: str) -> int:
    """Count the characters with which two texts begin alike."""
    pairs = enumerate(itertools.zip_longest(one, other))
    return next((place for place, (ours, theirs) in pairs if ours != theirs), len(one))


def _quote(code: str, skipped: int = 0) -> str:
    head = "..." if skipped else ""
    tail = "..." if len(code) > skipped + _LONGEST_QUOTE else ""
    return f"`{head}{code[skipped : skipped + _LONGEST_QUOTE]}{tail}`"
