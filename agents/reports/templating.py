"""Fills the templates of pages, and describes a table as `templates/table.js` draws it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from golf_env import Rules
from golf_env.core import NAMES
from golf_env.rendering import Scene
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


def page_scene(scene: Scene) -> dict[str, Any]:
    """Return a scene as plain values, with the columns of each grid that cancel."""
    cancelled = [
        [column[0].face_up and len(set(column)) == 1 for column in zip(*grid, strict=True)]
        for grid in scene.grids
    ]
    return asdict(scene) | {"cancelled": cancelled}


def card_points(rules: Rules) -> dict[str, int]:
    """Return what a card scores, by the name that it has in a scene."""
    return dict(zip(NAMES, rules.points, strict=True))
