"""The trained agents that come with the project, which pick their weights for each table."""

import copy
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import (
    Checkpoint,
    check_fit,
    differences,
    house_rules,
    set_options,
)
from golf_agents.models.value_network import ValueNetwork
from golf_agents.players.base import CheckedAgent, _admit
from golf_agents.players.built_in.champion import ActionValue, Champion, fewest_turns
from golf_agents.players.built_in.optimal import OPTIMAL
from golf_agents.players.policy import PolicyAgent
from golf_agents.solver.limits import solves_quickly
from golf_agents.solver.solving import exact_margins, turns_needed
from golf_env import Decisions, Rules, View
from golf_env.engine import ValueFunction, expected_margins
from golf_env.support import Array, BadValue

PPO, CHAMPION = "ppo-v0", "champion-v0"
_PLAYERS = {2: "two_players", 3: "three_players", 4: "four_players"}  # as the configs are named
# The rules that there are weights for, by the ending of their files.
_TABLES = {f"{players}p": Rules(num_players=players) for players in _PLAYERS}
_TABLES |= {"2p-jokers": Rules(jokers=2), "2p-nine-cards": Rules(cards=9)}
_SHAPE = ("num_players", "cards", "num_ranks")


@cache
def _checkpoint(model: str, table: str) -> Checkpoint:
    return Checkpoint.load(Path(__file__).parents[2] / "weights" / f"{model}-{table}.safetensors")


@lru_cache(maxsize=256)  # Agents ask before every move.
def _table_for(model: str, rules: Rules, transfer: bool = False) -> str | None:
    """Name the weights for these rules. With `transfer`, any of the same shape will do."""
    for name, trained in _TABLES.items():
        alike = all(getattr(trained, x) == getattr(rules, x) for x in _SHAPE)
        if alike and (transfer or not differences(trained, rules)):
            return name if model != PPO or trained == Rules(trained.num_players) else None
    return None


@cache
def _network(table: str) -> ValueNetwork:
    return Champion(_checkpoint(CHAMPION, table), CHAMPION).network


def training_command(rules: Rules, prefix: str = "champion_") -> str:
    """Return the command that trains a champion for these rules, or without `prefix` a policy."""
    config = prefix + _PLAYERS[rules.num_players]
    changed = house_rules(rules, Rules(num_players=rules.num_players))
    return f"golf train {config} --out DIR {set_options(rules, changed)}"


def champion_margins(at: Decisions, actions: Array) -> tuple[Array, Array]:
    """Value cards as the shipped champion does, under rules that it has weights for."""
    return _network(_table_for(CHAMPION, at.rules)).evaluate_cards(at, actions)


def best_player(rules: Rules) -> str | None:
    """Name the strongest built-in agent that is ready for these rules: `optimal` or a champion."""
    if solves_quickly(rules):
        return OPTIMAL
    return CHAMPION if _table_for(CHAMPION, rules) else None


def best_judge(rules: Rules) -> str | None:
    """Name the built-in agent that may rate moves unasked, if one is right under these rules.

    To tell that of `optimal`, the rules are solved.
    """
    player = best_player(rules)
    needed = turns_needed(rules) if player == OPTIMAL else fewest_turns(rules)
    return player if rules.max_turns >= needed else None


def best_value_function(rules: Rules) -> tuple[str, ValueFunction]:
    """Return the value function that removes most luck under these rules, with its name.

    Luck has a mean of 0 by any values, so those that a turn cap spoils still serve.
    """
    if player := best_player(rules):
        return player, exact_margins if player == OPTIMAL else champion_margins
    return "expected scores", expected_margins


class Shipped(CheckedAgent):
    """A shipped model, which picks its weights by the rules."""

    thread_safe = can_sample = can_transfer = True
    _model = PPO
    _kind: type[PolicyAgent] | type[Champion] = PolicyAgent
    _config_prefix = ""

    def __init__(self, seed: int | None = None, sample: bool = False, **options: Any) -> None:
        super().__init__(seed)
        self.name, self._options = self._model, {"sample": sample, **options}
        self._players: dict[str, Any] = {}
        self._at(Rules())  # Bad options fail here, and not in the middle of a game.

    @property
    def sample(self) -> bool:
        """Whether it samples its actions."""
        return bool(self._options["sample"])

    @sample.setter
    def sample(self, sample: bool) -> None:
        self._options, self._players = self._options | {"sample": sample}, {}

    def check(self, rules: Rules) -> None:
        """Raise, with the command that trains some, if there are no weights for these rules."""
        self._table(rules)

    def checkpoint_for(self, rules: Rules) -> Checkpoint:
        """Return the weights for these rules."""
        return _checkpoint(self._model, self._table(rules))

    def _table(self, rules: Rules) -> str:
        if table := _table_for(self._model, rules, self.transfer):
            return table
        if self.transfer:
            check_fit(self.name, Rules(num_players=rules.num_players), rules, "full")
        newer = "use ppo, or " if _table_for("ppo-v1", rules) else ""
        raise BadValue(
            f"{self.name} has no weights for these house rules; {newer}make some with: "
            + training_command(rules, self._config_prefix)
        )

    def _choose(self, decisions: Decisions) -> Array:
        """Return an action for each table."""
        return np.asarray(self._at(decisions.rules)._choose(decisions))

    def _logits_of(self, decisions: Decisions) -> Array:
        return np.asarray(self._at(decisions.rules)._logits_of(decisions))

    def _values_of(self, decisions: Decisions) -> Array:
        return np.asarray(self._at(decisions.rules)._values_of(decisions))

    def _at(self, rules: Rules) -> Any:
        """Return the agent for these rules, with this one's randomness."""
        if (table := self._table(rules)) not in self._players:
            self._players[table] = self._kind(
                self.checkpoint_for(rules), self.name, **self._options
            )
        player = copy.copy(self._players[table])
        player.rng = self.rng
        return player


class ShippedV1(Shipped):
    """`ppo-v1`. Pickles of `ppo-v0` name the base class, which so stays that version."""

    _model = "ppo-v1"


class ShippedChampion(Shipped):
    """The shipped champion. It takes the options of `Champion`."""

    _model, _kind, _config_prefix = CHAMPION, Champion, "champion_"
    can_transfer = False

    def champion_for(self, rules: Rules) -> Champion:
        """Return the champion with the weights for these rules."""
        champion: Champion = self._at(rules)
        return champion

    def analyse(self, view: View) -> list[ActionValue]:
        """Rate every legal action of a view whose seat is to move, best first."""
        return self.champion_for(self.on_turn(view).rules).analyse(view)

    def action_values(self, decisions: Decisions) -> Array:
        """Return the mover's margin after each action, as `Champion.action_values` does."""
        return self.champion_for(_admit(self, decisions).rules).action_values(decisions)

    def choose_with_values(self, decisions: Decisions) -> tuple[Array, Array]:
        """Return what `choose` does, and the `action_values` of play for margin."""
        return self.champion_for(_admit(self, decisions).rules).choose_with_values(decisions)

    def for_margin(self, rules: Rules) -> Champion:
        """Return this champion as it plays each round for its margin under these rules."""
        return self.champion_for(rules).for_margin(rules)


# A released version never changes. Each model's latest comes last.
SHIPPED: dict[str, type[Shipped]] = {PPO: Shipped, "ppo-v1": ShippedV1, CHAMPION: ShippedChampion}
