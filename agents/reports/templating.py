"""Fills the templates of pages, and describes a table as `templates/table.js` draws it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from golf_env import Rules
from golf_env.core import NAMES
from golf_env.rendering import Card, Scene
from golf_env.support import printable

_TEMPLATES = Path(__file__).with_name("templates")


def fill(template: str, folder: Path = _TEMPLATES, **values: Any) -> str:
    """Fill a template, in which all text stays text. One from another folder may include ours."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["printable"] = printable
    return environment.get_template(template).render(values)


def page_scene(scene: Scene, matched_scores: Sequence[int]) -> dict[str, Any]:
    """Return a scene as plain values, given what a column of equal cards scores for each rank.

    `matched` has, for each seat and column, the points of its cards if they match, or else `None`.
    """
    matched = [
        [_matched_points(column, matched_scores) for column in zip(*grid, strict=True)]
        for grid in scene.grids
    ]
    return asdict(scene) | {"matched": matched}


def _matched_points(column: Sequence[Card], matched_scores: Sequence[int]) -> list[int] | None:
    """Share a matched column's score among its cards, as evenly as whole points allow."""
    if not column[0].face_up or len(set(column)) > 1:
        return None
    share, rest = divmod(matched_scores[NAMES.index(column[0].name)], len(column))
    return [share + 1 if row < rest else share for row in range(len(column))]


def card_points(rules: Rules) -> dict[str, int]:
    """Return what a card scores, by the name that it has in a scene."""
    return dict(zip(NAMES, rules.points, strict=True))
