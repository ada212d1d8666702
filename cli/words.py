"""What `golf play` and `golf advise` say: the rules, ranked moves, and a game's review."""

import textwrap
from collections.abc import Sequence

import numpy as np

from golf_agents import ActionValue
from golf_agents.play import Judge, Move, NoJudge
from golf_env.engine import margins
from golf_env.rendering import WIDTH, describe_action, describe_grid

_WORST_MOVES = 3
_TRIFLE = 0.2  # points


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
    """List a seat's costliest mistakes in a finished game, and split its result by luck."""
    heading, *advice = review_heading(moves, seat, judge)
    lines = [paragraph(heading), *(f"  {line}" for line in advice)]
    for move in costliest_mistakes(moves, seat):
        number, grid = len(move.view.round_scores) + 1, describe_grid(move.view.grids[seat])
        lines.append(paragraph(f"Round {number}, with {grid}: {cost_in_words(move)}", "- "))
    return "\n".join([*lines, "", paragraph(verdict(moves, seat))])


def costliest_mistakes(moves: Sequence[Move], seat: int) -> list[Move]:
    """Return the few moves by which a seat gave up most."""
    mistakes = [move for move in moves if move.view.seat == seat and move.cost[0] > _TRIFLE]
    return sorted(mistakes, key=lambda move: -move.cost[0])[:_WORST_MOVES]


def review_heading(moves: Sequence[Move], seat: int, judge: Judge | NoJudge) -> list[str]:
    """Say what the judge found. If there was none, a second line says how to get one."""
    if isinstance(judge, NoJudge):
        return [f"Your moves were not rated, as {judge.reason}. For that,", judge.advice]
    if costliest_mistakes(moves, seat):
        return ["Your costliest mistakes:"]
    return ["The judge found no mistakes."]


def cost_in_words(move: Move) -> str:
    """Say what was played, what was better, and what that cost."""
    points, chance = move.cost
    wins = "" if chance is None else f", and {max(chance, 0):.1%} of the game"
    return (
        f"you chose to {describe_action(move.view, move.action)}. "
        f"Better: {move.options[0].description}. "
        f"Cost: {points:.1f} points{wins}."
    )


def verdict(moves: Sequence[Move], seat: int) -> str:
    """Split a seat's final margin into luck and play."""
    margin = margins(np.array(moves[-1].after.totals))[seat]
    luck = sum(move.luck[seat] for move in moves)
    return (
        f"You finished {abs(margin):.1f} points {'ahead of' if margin >= 0 else 'behind'} the "
        f"others' mean. Luck made {luck:+.1f} of that margin, and play about {margin - luck:+.1f}."
    )
