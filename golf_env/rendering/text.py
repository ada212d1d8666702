"""A table as plain text that fits in 80 columns."""

import textwrap
from collections.abc import Sequence

from golf_env.core.view import View
from golf_env.core.view_packing import check_view
from golf_env.rendering.scene import Card, Scene, scene_of, short_names
from golf_env.support import counted

WIDTH = 79
_SEAT_WIDTH = 19
_NAME_WIDTH = 16


def render_ansi(view: View, show_held: bool = True, names: Sequence[str] | None = None) -> str:
    """Draw the table as a seat sees it. Without `show_held`, its own stock card is hidden too."""
    check_view(view)
    return draw_text(scene_of(view, names, show_held))


def draw_text(scene: Scene) -> str:
    """Draw a scene. A revealed face-down card stands in round brackets."""
    piles = [scene.heading.ljust(20)]
    if scene.stock_size is not None:
        size = scene.stock_size
        stock = counted(size, "card") if isinstance(size, int) else size
        piles += [f"stock: {stock}", f"discard: {_card(scene.discard)}"]
    if scene.held:
        piles.append(f"in hand: {_card(scene.held)}")
    names = short_names(scene.names, _NAME_WIDTH)
    seats = [
        [
            ("> " if seat == scene.to_move else "  ") + name,
            *("  " + " ".join(map(_card, row)) for row in grid),
            "  dealer" if seat == scene.dealer else "",
        ]
        for seat, (name, grid) in enumerate(zip(names, scene.grids, strict=True))
    ]
    table = ["".join(cell.ljust(_SEAT_WIDTH) for cell in row) for row in zip(*seats, strict=True)]
    lines = ["   ".join(piles), "", *table, "", *_score_card(scene, names), ""]
    return "\n".join(line.rstrip() for line in (*lines, *textwrap.wrap(scene.caption, WIDTH)))


def _card(card: Card | None) -> str:
    if card is None:
        return "[  ]"
    return f"[{card.name:>2}]" if card.face_up or card.name == "?" else f"({card.name:>2})"


def _score_card(scene: Scene, names: Sequence[str]) -> list[str]:
    def line(label: str, cells: Sequence[int], total: object) -> str:
        numbers = "".join(f"{cell:>5}" for cell in cells)
        return f"  {label:<{_NAME_WIDTH}}{numbers}{total:>8}"

    return [
        line("score card", scene.rounds, "total"),
        *(
            line(name, [scores[seat] for scores in scene.scores], scene.totals[seat])
            for seat, name in enumerate(names)
        ),
    ]
