"""A game as a run of frames, and those frames as a GIF or as one HTML page."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from golf_agents.play.costs import RatedMove, measure_of
from golf_agents.play.judges import NoJudge
from golf_agents.play.review import Move
from golf_agents.players.built_in.judge import Judge
from golf_agents.reports.templating import card_points, cut_names, fill, page_names, page_scene
from golf_env import Record
from golf_env.core import matched_scores
from golf_env.recording import walk
from golf_env.rendering import (
    Scene,
    Secrets,
    describe_move,
    describe_result,
    explain_last_turn,
    explain_round_end,
    round_end_scene,
    scene_of,
    sentence,
)

MAX_MOVES = 2000  # in a GIF or a page


@dataclass(frozen=True)
class Frame:
    """The table after a move, with how a judge rated the choices that the mover had.

    Attributes:
        news: Why the round has ended, or why the turn is a last one.
    """

    scene: Scene
    news: str = ""
    round_over: bool = False
    mover: int | None = None
    played: int | None = None
    options: Sequence[RatedMove] = ()


def frames_of(record: Record, moves: Iterable[Move], reveal: bool) -> Iterator[Frame]:
    """Yield the deal, each move, and each round's end. Hidden cards show only on `reveal`."""
    names, game = page_names(record.players), next(walk(record))
    secrets = Secrets.at(game.tables, 0) if reveal else None
    yield _deal(scene_of(game.view(0), names, secrets=secrets))
    for move in moves:
        before, after = move.view, move.after
        scene = scene_of(after, names, secrets=move.secrets if reveal else None)
        if move.ended_round:
            shown = round_end_scene(after, names)
            news = explain_round_end(before, move.action, names)
        else:
            shown = scene
            news = explain_last_turn(after, names)
        told = sentence(names[before.seat], describe_move(before, move.action, after))
        shown = replace(shown, caption=told)
        yield Frame(shown, news, move.ended_round, before.seat, move.action, move.options)
        if after.to_move is None:
            yield Frame(replace(shown, caption=describe_result(after, names)), round_over=True)
        elif move.ended_round:
            yield _deal(scene)


def _deal(scene: Scene) -> Frame:
    return Frame(replace(scene, caption=sentence(scene.names[scene.dealer], "dealt the cards")))


def to_gif(frames: Sequence[Frame], seconds: float) -> bytes:
    """Return an animation that lingers at the end of each round."""
    from PIL import Image

    from golf_env.rendering.picture import draw_picture

    if unwritable := [name for name in frames[0].scene.names if not name.isascii()]:
        problem = f"the GIF's font lacks letters of {', '.join(unwritable)}"
        warnings.warn(f"{problem}; a page, from --html, has them", stacklevel=1)
    # A picture has room for one sentence, and it shows the move that ended a round.
    scenes = [
        replace(frame.scene, caption=frame.news) if frame.round_over and frame.news else frame.scene
        for frame in frames
    ]
    data = io.BytesIO()
    # One palette lets the GIF store only what changes. The deal has every colour in it.
    palette = draw_picture(frames[0].scene).quantize(64, Image.Quantize.MAXCOVERAGE)
    images = (
        draw_picture(scene).quantize(palette=palette, dither=Image.Dither.NONE) for scene in scenes
    )
    pauses = [max(20, round(seconds * 1000)) * (4 if frame.round_over else 1) for frame in frames]
    next(images).save(data, "GIF", save_all=True, append_images=images, duration=pauses, loop=0)
    return data.getvalue()


def to_page(frames: Sequence[Frame], record: Record, judge: Judge | NoJudge) -> str:
    """Return a page that steps through the frames by keyboard, and loads nothing."""
    matched = matched_scores(record.rules)
    has_chances = any(frame.options and frame.options[0].win_chances for frame in frames)
    return fill(
        "replay.html",
        frames=[asdict(frame) | {"scene": page_scene(frame.scene, matched)} for frame in frames],
        chances=win_chances(frames) if has_chances else [],
        points=card_points(record.rules),
        names=frames[0].scene.names,
        cut_names=cut_names(record.players),
        judge=judge,
        measure=measure_of(judge) if judge else None,
    )


def win_chances(frames: Sequence[Frame]) -> list[Sequence[float] | None]:
    """Give each frame every seat's chance to win, by no more than the cards that it shows."""
    following = [*frames[1:], None]
    return [_chances_at(*pair) for pair in zip(frames, following, strict=True)]


def _chances_at(frame: Frame, following: Frame | None) -> Sequence[float] | None:
    scene = frame.scene
    if frame.round_over:
        if following is not None and not following.round_over:
            return None  # A judge rates only what has been dealt, and that shows the next upcard.
        winners = [total == min(scene.totals) for total in scene.totals]
        return [won / sum(winners) for won in winners]
    hides_a_card = scene.held is not None and scene.held.name == "?"
    if following is not None and not hides_a_card:
        return following.options[0].win_chances
    # The rating of the move that led here knows nothing of the card that the move drew.
    return next((x.win_chances for x in frame.options if x.action == frame.played), None)
