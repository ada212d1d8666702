"""A game as a run of frames, and those frames as a GIF or as one HTML page."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from golf_agents.play.review import Move
from golf_agents.players.built_in.judge import ActionValue
from golf_agents.reports.templating import card_points, fill, page_scene
from golf_env import Record, Rules
from golf_env.core import matched_scores
from golf_env.recording import walk
from golf_env.rendering import Scene, Secrets, describe_move, round_end_scene, scene_of
from golf_env.support import printable

MAX_MOVES = 2000  # in a GIF or a page


@dataclass(frozen=True)
class Frame:
    """The table after a move, with how a judge rated the choices that the mover had."""

    scene: Scene
    round_over: bool = False
    mover: int | None = None
    played: int | None = None
    options: Sequence[ActionValue] = ()


def frames_of(record: Record, moves: Iterable[Move], reveal: bool) -> Iterator[Frame]:
    """Yield the deal, each move, and each round's end. Hidden cards show only on `reveal`."""
    names, game = record.players, next(walk(record))
    yield Frame(
        scene_of(game.view(0), names, secrets=Secrets.at(game.tables, 0) if reveal else None)
    )
    for move in moves:
        after = scene_of(move.after, names, secrets=move.secrets if reveal else None)
        ended = move.after.round_scores != move.view.round_scores
        told = printable(
            f"{names[move.view.seat]} {describe_move(move.view, move.action, move.after)}"
        )
        scene = round_end_scene(move.after, names) if ended else after
        yield Frame(replace(scene, caption=told), ended, move.view.seat, move.action, move.options)
        if ended:
            yield Frame(scene if move.after.to_move is None else after, move.after.to_move is None)


def to_gif(frames: Sequence[Frame], seconds: float) -> bytes:
    """Return an animation that lingers at the end of each round."""
    from PIL import Image

    from golf_env.rendering.picture import draw_picture

    data = io.BytesIO()
    # One palette lets the GIF store only what changes. The deal has every colour in it.
    palette = draw_picture(frames[0].scene).quantize(64, Image.Quantize.MAXCOVERAGE)
    images = (
        draw_picture(frame.scene).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    pauses = [max(20, round(seconds * 1000)) * (4 if frame.round_over else 1) for frame in frames]
    next(images).save(data, "GIF", save_all=True, append_images=images, duration=pauses, loop=0)
    return data.getvalue()


def to_page(frames: Sequence[Frame], rules: Rules, judge: str | None) -> str:
    """Return a page that steps through the frames by keyboard, and loads nothing."""
    chances, matched = _win_chances(frames), matched_scores(rules)
    return fill(
        "replay.html",
        frames=[asdict(frame) | {"scene": page_scene(frame.scene, matched)} for frame in frames],
        chances=chances if judge and all(chances) else [],
        points=card_points(rules),
        names=frames[0].scene.names,
        judge=judge,
    )


def _win_chances(frames: Sequence[Frame]) -> list[Sequence[float]]:
    """Give each frame the chances after the best choice at the next move, or at the very end."""
    last = frames[-1].scene
    winners = [last.to_move is not None or total == min(last.totals) for total in last.totals]
    chances: Sequence[float] = [won / sum(winners) for won in winners]
    if last.to_move is not None:  # The record stops midway.
        played = [o for frame in frames for o in frame.options if o.action == frame.played]
        chances = played[-1].win_chances if played else chances
    backwards = []
    for frame in reversed(frames):
        backwards.append(chances)
        chances = frame.options[0].win_chances if frame.options else chances
    return backwards[::-1]
