"""The render modes that the environments share."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from golf_env.engine.tables import Tables
from golf_env.rendering.scene import Secrets, scene_of
from golf_env.rendering.text import draw_text
from golf_env.support import flag, one_of

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


@dataclass(frozen=True)
class Renderer:
    """Draws what is public at a table, and its hidden cards too if told to `reveal`."""

    mode: str | None
    reveal: bool = False

    def __post_init__(self) -> None:
        flag("reveal", self.reveal)
        if self.mode is not None:
            one_of("render_mode", self.mode, RENDER_METADATA["render_modes"])

    def render_all(self, tables: Tables) -> list[Any]:
        """Draw every table."""
        return [self.render(tables, table) for table in tables.everyone.tolist()]

    def render(self, tables: Tables, table: int = 0) -> Any:
        """Return text for `ansi` or pixels for `rgb_array`. For `human`, print the text."""
        if self.mode is None:
            warnings.warn("render() draws nothing without a render_mode", stacklevel=4)
            return None
        view = tables.decisions(np.array([table]), np.zeros(1, np.int64)).view(0)
        scene = scene_of(view, secrets=Secrets.at(tables, table) if self.reveal else None)
        if self.mode == "rgb_array":
            from golf_env.rendering.picture import draw_picture

            return np.array(draw_picture(scene))
        if self.mode == "ansi":
            return draw_text(scene)
        print(draw_text(scene), end="\n\n")
        return None
