"""A table as pixels. The size depends only on the rules, so frames make a video."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from golf_env.rendering.scene import SCORE_CARD_ROUNDS, Card, Scene, short_names, shorten

_WIDTH, _MARGIN, _LINE = 800, 16, 22
_CARD_WIDTH, _CARD_HEIGHT, _GAP = 48, 64, 6
_NAME_WIDTH = 20  # characters
_SMOOTHING = 2  # Shapes are drawn this many times larger, then reduced.

_FELT, _PANEL, _TEXT, _FAINT = "#17593f", "#114733", "#f4f7f2", "#a9c9b8"
_TURN, _FACE, _INK, _BACK, _BACK_LINE = "#f2c14e", "#fbfaf5", "#1d2321", "#8c2f39", "#d9a0a6"


class _Canvas:
    def __init__(self, height: int) -> None:
        self._image = Image.new("RGB", (_WIDTH * _SMOOTHING, height * _SMOOTHING), _FELT)
        self._draw = ImageDraw.Draw(self._image)

    def box(
        self, x: int, y: int, width: int, height: int, fill: str | None, line: str | None = None
    ) -> None:
        corners = [n * _SMOOTHING for n in (x, y, x + width, y + height)]
        self._draw.rounded_rectangle(corners, 6 * _SMOOTHING, fill, line, 2 * _SMOOTHING)

    def text(
        self, x: int, y: int, text: object, size: int, fill: str = _TEXT, anchor: str = "mm"
    ) -> None:
        self._draw.text((x * _SMOOTHING, y * _SMOOTHING), str(text), fill, _font(size), anchor)

    def card(self, x: int, y: int, card: Card | None) -> None:
        if card is None:
            self.box(x, y, _CARD_WIDTH, _CARD_HEIGHT, None, _PANEL)
            return
        self.box(x, y, _CARD_WIDTH, _CARD_HEIGHT, _FACE if card.face_up else _BACK)
        if not card.face_up:
            self.box(x + 4, y + 4, _CARD_WIDTH - 8, _CARD_HEIGHT - 8, None, _BACK_LINE)
        if card.name != "?":
            name, size = ("JOKER", 10) if card.name == "*" else (card.name, 28)
            colour = _INK if card.face_up else _TEXT
            self.text(x + _CARD_WIDTH // 2, y + _CARD_HEIGHT // 2, name, size, colour)

    def image(self) -> Image.Image:
        return self._image.reduce(_SMOOTHING)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _SMOOTHING)


def draw_picture(scene: Scene) -> Image.Image:
    """Draw a scene. A revealed face-down card has its name on its back."""
    seats_top, seat_height = 116, 56 + len(scene.grids[0]) * (_CARD_HEIGHT + _GAP)
    card_top = seats_top + seat_height + _MARGIN
    height = -(-(card_top + (len(scene.names) + 1) * _LINE + 56) // 16) * 16  # as codecs like it
    canvas = _Canvas(height)
    canvas.text(_MARGIN, 32, scene.heading, 20, anchor="lm")
    _draw_piles(canvas, scene)
    _draw_seats(canvas, scene, seats_top, seat_height)
    _draw_score_card(canvas, scene, card_top)
    canvas.text(_WIDTH // 2, height - 24, shorten(scene.caption, 100), 15, _TURN)
    return canvas.image()


def _draw_piles(canvas: _Canvas, scene: Scene) -> None:
    if scene.stock_size is None:
        return
    piles = [
        (f"stock: {scene.stock_size}", Card("?", False) if scene.stock_size else None),
        ("discard", scene.discard),
        ("in hand", scene.held),
    ]
    for number, (label, card) in enumerate(piles):
        middle = _WIDTH // 2 + (number - 1) * 88
        canvas.card(middle - _CARD_WIDTH // 2, _MARGIN, card)
        canvas.text(middle, _MARGIN + _CARD_HEIGHT + 14, label, 13, _FAINT)


def _draw_seats(canvas: _Canvas, scene: Scene, top: int, height: int) -> None:
    width, step = 3 * _CARD_WIDTH + 2 * _GAP + 24, (_WIDTH - _MARGIN) // len(scene.names)
    names = short_names(scene.names, _NAME_WIDTH)
    for seat, (name, grid) in enumerate(zip(names, scene.grids, strict=True)):
        left, moving = _MARGIN // 2 + seat * step + (step - width) // 2, seat == scene.to_move
        canvas.box(left, top, width, height, _PANEL, _TURN if moving else None)
        canvas.text(left + width // 2, top + 18, name, 15, _TURN if moving else _TEXT)
        for row, cards in enumerate(grid):
            for column, card in enumerate(cards):
                x, y = column * (_CARD_WIDTH + _GAP), row * (_CARD_HEIGHT + _GAP)
                canvas.card(left + 12 + x, top + 36 + y, card)
        if seat == scene.dealer:
            canvas.text(left + width // 2, top + height - 14, "dealer", 12, _FAINT)


def _draw_score_card(canvas: _Canvas, scene: Scene, top: int) -> None:
    canvas.box(_MARGIN, top, _WIDTH - 2 * _MARGIN, (len(scene.names) + 1) * _LINE + 12, _PANEL)
    lines: list[tuple[str, list[int], object]] = [("round", list(scene.rounds), "total")]
    for seat, name in enumerate(short_names(scene.names, _NAME_WIDTH)):
        lines.append((name, [scores[seat] for scores in scene.scores], scene.totals[seat]))
    for number, (label, cells, total) in enumerate(lines):
        y, colour = top + 17 + number * _LINE, _TEXT if number else _FAINT
        canvas.text(2 * _MARGIN, y, label, 14, colour, "lm")
        for column, cell in enumerate(cells):
            canvas.text(250 + column * 480 // SCORE_CARD_ROUNDS, y, cell, 14, colour, "rm")
        canvas.text(_WIDTH - 2 * _MARGIN, y, total, 14, colour, "rm")
