"""What `golf play` and `golf advise` say: the rules, ranked moves, and a game's review."""

import textwrap
from collections.abc import Sequence

import numpy as np

from golf_agents import ActionValue
from golf_agents.play import Judge, Move, NoJudge, measure_of
from golf_env.engine import margins
from golf_env.rendering import WIDTH, describe_action, describe_grid

_WORST_MOVES = 3


def paragraph(text: str, indent: str = "") -> str:
    """Fit text to the screen."""
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=" " * len(indent))


def ranking(options: Sequence[ActionValue]) -> str:
    """List moves from best to worst, with what each is worth."""
    lines = [f"{'':55}{'margin':>8}"]
    if options[0].win_chances:
        lines[0] += f"{'wins':>8}"
    for place, option in enumerate(options, 1):
        wins = "" if option.win_chance is None else f"{option.win_chance:>8.1%}"
        lines.append(f"{place:>2}. {option.description:<51}{option.margin:>+z8.2f}{wins}")
    return "\n".join(lines)


def summary(moves: Sequence[Move], seat: int, judge: Judge | NoJudge) -> str:
    """Split a seat's result in a finished game by luck, and list its costliest mistakes."""
    heading, *advice = review_heading(moves, seat, judge)
    lines = [paragraph(verdict(moves, seat)), "", paragraph(heading)]
    lines += [f"  {line}" for line in advice]
    if judge and (mistakes := costliest_mistakes(moves, seat, judge)):
        for move in mistakes:
            number, grid = len(move.view.round_scores) + 1, describe_grid(move.view.grids[seat])
            told = f"In round {number}, with {grid}, {mistake_in_words(move, judge)}"
            lines.append(paragraph(told, "- "))
        lines.append(paragraph(measure_of(judge).explanation))
    return "\n".join(lines)


def costliest_mistakes(moves: Sequence[Move], seat: int, judge: Judge) -> list[Move]:
    """Return the few moves by which a seat gave up most."""
    trifle = measure_of(judge).trifle
    mistakes = [move for move in moves if move.view.seat == seat and move.cost > trifle]
    return sorted(mistakes, key=lambda move: -move.cost)[:_WORST_MOVES]


def review_heading(moves: Sequence[Move], seat: int, judge: Judge | NoJudge) -> list[str]:
    """Say what the judge found. If there was none, a second line says how to get one."""
    if isinstance(judge, NoJudge):
        return [f"Your moves were not rated, as {judge.reason}. For that,", judge.advice]
    if costliest_mistakes(moves, seat, judge):
        return ["Your costliest mistakes:"]
    measure = measure_of(judge)
    return [f"The judge found no mistakes: no move cost over {measure.in_words(measure.trifle)}."]


def mistake_in_words(move: Move, judge: Judge) -> str:
    """Say what was played, what was better, and what that cost. It begins within a sentence."""
    return (
        f"you chose to {describe_action(move.view, move.action)}. "
        f"It was better to {move.options[0].description}. "
        f"Cost: {measure_of(judge).in_words(move.cost)}."
    )


def verdict(moves: Sequence[Move], seat: int) -> str:
    """Split a seat's final margin into luck and play."""
    totals = moves[-1].after.totals
    margin = float(margins(np.array(totals))[seat])
    luck = sum(move.luck[seat] for move in moves)
    others = "your opponent" if len(totals) == 2 else "the average of your opponents"
    if margin == 0:
        standing = "level with"
    else:
        standing = f"{_points(margin)} {'ahead of' if margin > 0 else 'behind'}"
    return (
        f"You finished {standing} {others}. The luck of the cards {_effect(luck)}, "
        f"and the difference in play {_effect(margin - luck)}."
    )


def _effect(points: float) -> str:
    if round(points, 1) == 0:
        return "changed nothing"
    return f"{'gained' if points > 0 else 'cost'} you about {_points(points)}"


def _points(points: float) -> str:
    figure = f"{abs(points):.1f}".removesuffix(".0")
    return "1 point" if figure == "1" else f"{figure} points"
