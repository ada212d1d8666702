"""The trained agents that come with the project, which pick their weights for each table."""

import copy
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.models.checkpoints import (
    Checkpoint,
    check_policy_fit,
    command_to_train,
    differences,
)
from golf_agents.models.compiled_policy import CompiledPolicy
from golf_agents.models.folding import folded, for_more_players, unfolded
from golf_agents.models.usual_rules import beyond_usual
from golf_agents.players.base import Agent, CheckedAgent, _admit
from golf_agents.players.built_in.champion import Champion
from golf_agents.players.built_in.judge import ActionValue, cannot_rate, refuse_sampling
from golf_agents.players.checkpoint_policy import policy_of
from golf_env import Decisions, Rules, View
from golf_env.support import Array, BadValue

CHAMPION = "champion-v0"
_LATEST_PPO = "ppo-v1"
_BASE_GAMES = {Rules(num_players=players): f"{players}p" for players in (2, 3, 4)}
_VARIANTS = {Rules(jokers=2): "2p-jokers", Rules(cards=9): "2p-nine-cards"}
# For each version, the rules that it has weights for, and the ending of their file's name.
# A released version never changes. Each model's latest comes last.
SHIPPED = {
    "ppo-v0": _BASE_GAMES,
    _LATEST_PPO: _BASE_GAMES | _VARIANTS,
    CHAMPION: _BASE_GAMES | _VARIANTS,
}
_SHAPE = ("num_players", "cards", "num_ranks")
_ERRORS = {6: 0.1, 9: 0.15}  # of a champion that trained for its rules, by the number of cards


class _SharedWeights(NamedTuple):
    """A file of shared weights, and the error of its regrets by benchmarks/usual_rules.py."""

    ending: str  # of the file's name
    error: float  # in points a round
    relative_error: float  # on top of that, as a share of the regret


# The champion's weights for all other usual rules, by the players and the cards.
_SHARED = {
    (2, 6): _SharedWeights("2p-usual", error=0.2, relative_error=0.2),
    (3, 6): _SharedWeights("3p-usual", error=0.2, relative_error=0.25),
    (4, 6): _SharedWeights("4p-usual", error=0.2, relative_error=0.25),
    (2, 9): _SharedWeights("2p-nine-cards-usual", error=0.3, relative_error=0.2),
    (3, 9): _SharedWeights("3p-nine-cards-usual", error=0.5, relative_error=0.25),
    (4, 9): _SharedWeights("4p-nine-cards-usual", error=0.5, relative_error=0.4),
}


class Shipped(CheckedAgent):
    """A shipped model. `under` gives the real agent for some rules, and that one does the work.

    Args:
        version: A key of `SHIPPED`.
        search: For the champion, the options of `Champion`.
    """

    thread_safe = can_sample = True

    def __init__(self, version: str, seed: int | None = None, **search: Any) -> None:
        super().__init__(seed)
        self.name = self._version = version
        self._search = tuple(search.items())
        if search:  # Bad options fail here, and not in the middle of a game.
            Champion(_checkpoint(version, Rules()), version, **search)

    @property
    def is_champion(self) -> bool:
        """Whether it plays by search. Otherwise it is a policy."""
        return self._version == CHAMPION

    @property
    def can_transfer(self) -> bool:  # type: ignore[override]
        """Whether it may be loaded with `transfer`."""
        return not self.is_champion

    @property
    def spec(self) -> str:
        """Its version and the options of its search, as `load` reads them."""
        options = ",".join(f"{key}={value}" for key, value in self._search)
        return f"{self._version}:{options}" if options else self._version

    def under(self, rules: Rules) -> CheckedAgent:
        """Return the agent that plays for it under these rules, with its name and its generator."""
        trained = self._trained_for(rules)
        if self.is_champion:
            agent: CheckedAgent = copy.copy(_champion(trained, self._search))
        else:
            agent = copy.copy(_policy(self._version, trained))
        agent.name, agent.rng = self.name, self.rng
        agent.sample, agent.transfer = self.sample, self.transfer
        return agent

    def champion_under(self, rules: Rules) -> Champion:
        """Return what `under` does, or raise if this is a policy."""
        agent = self.under(rules)
        if not isinstance(agent, Champion):
            raise cannot_rate(agent)
        return agent

    def check(self, rules: Rules) -> None:
        """Raise, with the command that trains some, if there are no weights for these rules."""
        self._trained_for(rules)

    def checkpoint_for(self, rules: Rules) -> Checkpoint:
        """Return the weights for these rules."""
        return _checkpoint(self._version, self._trained_for(rules))

    def compiled_policy(self, rules: Rules) -> CompiledPolicy | None:
        """Return the network of a policy, unless it is transferred."""
        return self.under(rules).compiled_policy(rules)

    def analyse(self, view: View) -> list[ActionValue]:
        """Rate every legal action of a view whose seat is to move, best first."""
        return self.champion_under(self.on_turn(view).rules).analyse(view)

    def action_values(self, decisions: Decisions) -> Array:
        """Return the mover's expected margin of this round after each action, in points.

        The shape is (tables, actions), with NaN where an action is illegal.
        """
        return self.champion_under(_admit(self, decisions).rules).action_values(decisions)

    def _choose(self, decisions: Decisions) -> Array:
        return self.under(decisions.rules)._choose(decisions)

    def _logits_of(self, decisions: Decisions) -> Array:
        return self.under(decisions.rules)._logits_of(decisions)

    def _values_of(self, decisions: Decisions) -> Array:
        return self.under(decisions.rules)._values_of(decisions)

    def _trained_for(self, rules: Rules) -> Rules:
        """Return the rules of the weights that play under these, or raise if there are none."""
        if trained := _fitting_rules(self._version, rules, self.transfer):
            return trained
        if self.transfer:
            check_policy_fit(self.name, Rules(num_players=rules.num_players), rules, "full")
        if self.is_champion:
            raise BadValue(_no_champion(self.name, rules))
        other = ""
        if _fitting_rules(_LATEST_PPO, rules):
            other = "use ppo, or "
        elif champion_knows(rules):
            other = "use champion, or "
        raise BadValue(
            f"{self.name} has no weights for these house rules; {other}make some with: "
            + command_to_train("demo", rules)
        )


@lru_cache(maxsize=256)  # Agents ask before every move.
def _fitting_rules(version: str, rules: Rules, transfer: bool = False) -> Rules | None:
    """Return the rules of the weights that fit. With `transfer`, any of the same shape will do."""
    for trained in SHIPPED[version]:
        alike = all(getattr(trained, name) == getattr(rules, name) for name in _SHAPE)
        if alike and (transfer or not differences(trained, rules)):
            return trained
    if version == CHAMPION and not beyond_usual(rules):
        return replace(rules, num_rounds=Rules().num_rounds, max_turns=Rules().max_turns)
    return None


def _shared_weights(rules: Rules) -> _SharedWeights:
    return _SHARED[rules.num_players, rules.cards]


@cache
def _file(version: str, ending: str) -> Checkpoint:
    name = f"{version}-{ending}.safetensors"
    return Checkpoint.load(Path(__file__).parents[2] / "weights" / name)


@lru_cache(maxsize=32)
def _checkpoint(version: str, rules: Rules) -> Checkpoint:
    """Return the weights that were trained for these very rules, or else fold the shared ones."""
    if rules in SHIPPED[version]:
        return _file(version, SHIPPED[version][rules])
    return folded(_file(version, _shared_weights(rules).ending), rules)


# The whole process shares the next two functions' agents, so only copies of them may change.
@cache
def _policy(version: str, trained: Rules) -> CheckedAgent:
    return policy_of(_checkpoint(version, trained), version)


@lru_cache(maxsize=32)
def _champion(trained: Rules, search: tuple[tuple[str, Any], ...]) -> Champion:
    return Champion(_checkpoint(CHAMPION, trained), CHAMPION, **dict(search))


def first_weights(rules: Rules) -> Checkpoint:
    """Return the weights that `init = "champion"` starts a specialist from, under any rules."""
    return _checkpoint(CHAMPION, _fitting_rules(CHAMPION, rules) or rules)


def first_shared_weights(table: Rules) -> Checkpoint:
    """Return the weights that `init = "champion"` starts shared ones from, at a size of table."""
    base_game = Rules(num_players=table.num_players, cards=table.cards)
    if base_game in SHIPPED[CHAMPION]:
        return unfolded(_checkpoint(CHAMPION, base_game))
    return for_more_players(_file(CHAMPION, _SHARED[2, table.cards].ending), table)


def is_shipped_champion(agent: Agent) -> bool:
    """Tell whether an agent is `champion`, with any options."""
    return isinstance(agent, Shipped) and agent.is_champion


def real_agent(agent: Agent, rules: Rules) -> Agent:
    """Return the agent that plays for a shipped one under these rules. Any other is itself."""
    return agent.under(rules) if isinstance(agent, Shipped) else agent


def champion_knows(rules: Rules) -> bool:
    """Tell whether the shipped champion has weights for these rules."""
    return _fitting_rules(CHAMPION, rules) is not None


def champions_error(rules: Rules) -> float:
    """Return about how far a well-trained champion's regrets are off, in points a round."""
    shared = _weights_to_fold(rules)
    return shared.error if shared else _ERRORS[rules.cards]


def champions_relative_error(rules: Rules) -> float:
    """Return the share of a regret by which shared weights can be off too, or 0 for any others."""
    shared = _weights_to_fold(rules)
    return shared.relative_error if shared else 0.0


def _weights_to_fold(rules: Rules) -> _SharedWeights | None:
    """Return the shared weights, if the champion plays by them under these rules."""
    trained = _fitting_rules(CHAMPION, rules)
    return None if trained is None or trained in SHIPPED[CHAMPION] else _shared_weights(rules)


def champion_margins(at: Decisions, actions: Array) -> tuple[Array, Array]:
    """Value cards as the shipped champion does. This is a `ValueFunction` for rules it knows."""
    return _champion(_fitting_rules(CHAMPION, at.rules), ()).network.evaluate_cards(at, actions)


def training_command(rules: Rules) -> str:
    """Return the command that trains a champion for these rules."""
    return command_to_train("champion_specialist", rules)


def _no_champion(name: str, rules: Rules) -> str:
    """Say why the shipped champion refuses these rules, and how to train one for them."""
    return (
        f"{name} has no weights for these house rules, as it needs {beyond_usual(rules)}; "
        f"make some in minutes with: {training_command(rules)}"
    )


def how_to_get_a_champion(rules: Rules, option: str) -> str:
    """Say how a command gets a champion for these rules, where `option` would name one's own."""
    if champion_knows(rules):
        return f"Leave out {option}: the shipped champion knows these rules"
    return f"{_no_champion(CHAMPION, rules)} (and then give {option} DIR)"


def starting_champion(init: Agent | None, rules: Rules) -> Champion:
    """Return the champion that a best response starts from, by default the shipped one.

    It plays for margin. As it rates no moves, it may be a best response, under any turn cap.
    """
    init = init or Shipped(CHAMPION, 0)
    if isinstance(init, Shipped) and init.is_champion:
        if not champion_knows(rules):
            raise BadValue(how_to_get_a_champion(rules, "--init"))
        init = init.under(rules)
    if not isinstance(init, Champion):
        raise BadValue(f"init must be a champion, and {init.name} is not")
    try:
        init.check(rules)
    except ValueError as unfit:
        raise BadValue(f"{unfit}. {how_to_get_a_champion(rules, '--init')}") from None
    refuse_sampling(init)
    return init.for_margin()
