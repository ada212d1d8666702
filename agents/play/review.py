"""A recorded game, move by move, with a champion's opinion of each move and the luck in it."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from golf_agents.play.luck import best_value_function
from golf_agents.play.turns import play_actions
from golf_agents.players.champion import ActionValue, Champion
from golf_agents.players.loading import AgentLike, load
from golf_agents.players.shipped import CHAMPION, ShippedChampion, has_weights
from golf_env import Record, Rules, View
from golf_env.recording import walk
from golf_env.rendering import Secrets

Analyst = Champion | ShippedChampion
# With this many more turns than cards, the cap ends about 1% of good players' rounds.
_SPARE_TURNS = 4


@dataclass(frozen=True)
class Move:
    """One action of a game.

    Attributes:
        view: What the mover knew.
        action: What it did.
        after: What it knew afterwards.
        secrets: The cards that were hidden afterwards.
        options: The analyst's rating of each legal action, best first; empty without an analyst.
        luck: By seat, what the card that came was worth beyond expectation, in points of margin.
    """

    view: View
    action: int
    after: View
    secrets: Secrets
    options: tuple[ActionValue, ...]
    luck: tuple[float, ...]

    @property
    def cost(self) -> tuple[float, float]:
        """The margin and the chance to win that the action gave up against the analyst's."""
        chosen = next((option for option in self.options if option.action == self.action), None)
        if chosen is None:
            return 0.0, 0.0
        best = self.options[0]
        return best.margin - chosen.margin, best.win_chance - chosen.win_chance


def load_analyst(analyst: AgentLike) -> Analyst:
    """Load an agent that can rate moves."""
    agent = load(analyst)
    if not isinstance(agent, Analyst):
        raise ValueError(f"{agent.name} cannot rate moves; only a champion can")
    return agent


def analyst_for(rules: Rules, analyst: AgentLike | None = None) -> Analyst | None:
    """Return the given analyst, or else the shipped champion if it knows these rules."""
    if analyst is None and not has_weights(rules):
        return None
    agent = load_analyst(CHAMPION if analyst is None else analyst)
    agent.check(rules)
    warn_of_cap(agent, rules)
    return agent


def cap_warning(judge: str, rules: Rules) -> str | None:
    """Say so if the turn cap ends enough rounds to spoil a champion's values."""
    if rules.max_turns >= rules.cards + _SPARE_TURNS:
        return None
    return (
        f"{judge} does not see the turn cap coming, and max_turns={rules.max_turns} ends many "
        f"rounds, so its values are wrong; allow {rules.cards + _SPARE_TURNS} turns or more, or "
        "measure by a match"
    )


def warn_of_cap(judge: Analyst, rules: Rules) -> None:
    """Give the `cap_warning`, if there is one."""
    if warning := cap_warning(judge.name, rules):
        warnings.warn(warning, stacklevel=3)


def review_game(record: Record, analyst: Analyst | None) -> Iterator[Move]:
    """Go through a record's moves in order."""
    value = best_value_function(record.rules)
    games = walk(record)
    game = next(games)
    for action in record.actions:
        view, twin = game.view(game.to_move), copy.deepcopy(game.tables)
        _, luck = play_actions(twin, twin.everyone, np.array([action]), value=value)
        assert luck is not None
        game = next(games)
        options = tuple(analyst.analyse(view)) if analyst else ()
        secrets = Secrets.at(game.tables, 0)
        yield Move(view, action, game.view(view.seat), secrets, options, tuple(luck[0].tolist()))
