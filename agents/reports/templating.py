"""Fills the templates of pages, and describes a table as `templates/table.js` draws it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from golf_env import Rules
from golf_env.core import NAMES
from golf_env.rendering import Card, Scene, short_names
from golf_env.support import printable

_TEMPLATES = Path(__file__).with_name("templates")
_NAME_WIDTH = 24  # characters, which take two lines over the smallest seat


def fill(template: str, folder: Path = _TEMPLATES, **values: Any) -> str:
    """Fill a template, in which all text stays text. One from another folder may include ours."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["printable"] = printable
    return environment.get_template(template).render(values)


def page_names(names: Sequence[str]) -> list[str]:
    """Return what a page calls the players, at the table and in its sentences."""
    return short_names(names, _NAME_WIDTH)


def cut_names(names: Sequence[str]) -> dict[str, str]:
    """Return the whole name for each of `page_names` that leaves some of it out."""
    pairs = zip(page_names(names), map(printable, names), strict=True)
    return {label: name for label, name in pairs if name not in label}


def page_scene(scene: Scene, matched_scores: Sequence[int]) -> dict[str, Any]:
    """Return a scene as plain values, given what a column of equal cards scores for each rank.

    `matched` has, for each seat and column, the points of its cards if they match, or else `None`.
    """
    matched = [
        [_matched_points(column, matched_scores) for column in zip(*grid, strict=True)]
        for grid in scene.grids
    ]
    return asdict(scene) | {"matched": matched, "score_card": _score_card(scene)}


def _score_card(scene: Scene) -> list[tuple[str, Sequence[int]]]:
    """Return each column's heading and scores. One adds up the rounds that a scene leaves out."""
    columns: list[tuple[str, Sequence[int]]] = []
    if scene.rounds and (left_out := scene.rounds[0] - 1):
        by_seat = zip(scene.totals, *scene.scores, strict=True)
        earlier = [total - sum(shown) for total, *shown in by_seat]
        columns.append(("1" if left_out == 1 else f"1-{left_out}", earlier))
    columns += zip(map(str, scene.rounds), scene.scores, strict=True)
    return [*columns, ("total", scene.totals)]


def _matched_points(column: Sequence[Card], matched_scores: Sequence[int]) -> list[int] | None:
    """Share a matched column's score among its cards, as evenly as whole points allow."""
    if not column[0].face_up or len(set(column)) > 1:
        return None
    share, rest = divmod(matched_scores[NAMES.index(column[0].name)], len(column))
    return [share + 1 if row < rest else share for row in range(len(column))]


def card_points(rules: Rules) -> dict[str, int]:
    """Return what a card scores, by the name that it has in a scene."""
    return dict(zip(NAMES, rules.points, strict=True))
