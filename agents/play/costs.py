"""The one measure by which hints, replays and a game's review rate a move: what it costs."""

from dataclasses import dataclass

from golf_agents.players.base import Agent
from golf_agents.players.built_in.champion import POINTS_PER_WIN
from golf_agents.players.built_in.judge import ActionValue, Judge
from golf_env import View

_PERCENT_PER_POINT = 100 / POINTS_PER_WIN["win"]
_TIE = 0.005  # A smaller cost would be written as 0.


@dataclass(frozen=True)
class RatedMove(ActionValue):
    """A legal action, with what it gives up against the best one.

    Attributes:
        cost: In the unit of its `Measure`. It is 0 for the best action, and for those that tie.
        rating: That cost as a badge has it: `best`, `-2.5%` or `-0.8`.
    """

    cost: float
    rating: str


@dataclass(frozen=True)
class Measure:
    """What a judge plays for, so that the move that costs nothing is the judge's own.

    Attributes:
        unit: What follows the number on a badge.
        of_what: What follows the number in a sentence.
        trifle: The highest cost that is no mistake.
        explanation: For a reader who lacks the manual.
    """

    unit: str
    of_what: str
    trifle: float
    explanation: str

    def in_words(self, cost: float) -> str:
        """Write a cost with its unit: `2.5% of the chance to win`."""
        return f"{_figure(cost)}{self.unit} {self.of_what}"


WINS = Measure(
    unit="%",
    of_what="of the chance to win",
    trifle=0.3,
    explanation="A move's cost is the chance to win the game that it gives up against the best "
    "move: -2% turns 50% into 48%. Each point that it is expected to lose in the round costs "
    f"{_PERCENT_PER_POINT:g}% more, so that moves still differ once the game is all but decided.",
)
POINTS = Measure(
    unit="",
    of_what="points",
    trifle=0.2,
    explanation="A move's cost is the points that it gives up in this round against the best "
    "move, on average. A point more for the opponents counts as a point less for the player.",
)


def measure_of(judge: Judge) -> Measure:
    """Return points for a judge that plays each round for its margin, and otherwise wins."""
    for_margin = judge.for_margin()
    assert isinstance(for_margin, Agent)
    return POINTS if judge.plays_as(for_margin) else WINS


def rate_moves(judge: Judge, view: View) -> list[RatedMove]:
    """Rate every legal action of a view whose seat is to move, the cheapest first."""
    measure, options = measure_of(judge), judge.analyse(view)
    worths = [_worth(option, measure) for option in options]
    rated = []
    for option, worth in zip(options, worths, strict=True):
        cost = max(worths) - worth
        if cost < _TIE:
            rated.append(RatedMove(**vars(option), cost=0.0, rating="best"))
        else:
            rating = f"-{_figure(cost)}{measure.unit}"
            rated.append(RatedMove(**vars(option), cost=cost, rating=rating))
    return sorted(rated, key=lambda move: move.cost)


def _worth(option: ActionValue, measure: Measure) -> float:
    if measure is POINTS:
        return option.margin
    assert option.win_chance is not None
    return 100 * option.win_chance + _PERCENT_PER_POINT * option.margin


def _figure(cost: float) -> str:
    return f"{cost:.2f}" if cost < 0.095 else f"{cost:.1f}"
