"""What `golf play` and `golf advise` say: the rules, ranked moves, and a game's review."""

import textwrap
from collections.abc import Sequence

import numpy as np

from golf_agents import ActionValue
from golf_agents.play import Move, why_no_judge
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


def summary(moves: Sequence[Move], seat: int) -> str:
    """List a seat's costliest mistakes in a finished game, and split its result by luck."""
    totals = moves[-1].after.totals
    margin = margins(np.array(totals))[seat]
    luck = sum(move.luck[seat] for move in moves)
    own = [move for move in moves if move.view.seat == seat]
    worst = sorted((m for m in own if m.cost[0] > _TRIFLE), key=lambda m: -m.cost[0])
    if not own[0].options:
        reason, advice = why_no_judge(own[0].view.rules)
        lines = [paragraph(f"Your moves were not rated, as {reason}. For that,"), f"  {advice}"]
    else:
        lines = ["Your costliest mistakes:" if worst else "The judge found no mistakes."]
    for move in worst[:_WORST_MOVES]:
        view, (points, chance) = move.view, move.cost
        wins = "" if chance is None else f", and {max(chance, 0):.1%} of the game"
        mistake = (
            f"Round {len(view.round_scores) + 1}, with {describe_grid(view.grids[seat])}: "
            f"you chose to {describe_action(view, move.action)}. "
            f"Better: {move.options[0].description}. "
            f"Cost: {points:.1f} points{wins}."
        )
        lines.append(paragraph(mistake, "- "))
    verdict = (
        f"You finished {abs(margin):.1f} points {'ahead of' if margin >= 0 else 'behind'} the "
        f"others' mean. Luck made {luck:+.1f} of that margin, and play about {margin - luck:+.1f}."
    )
    return "\n".join([*lines, "", paragraph(verdict)])
