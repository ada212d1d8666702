"""The options that all evaluations share, and the rules that they play by."""

import inspect
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players.base import Agent, is_transferred, without_pools
from golf_agents.players.policy_agent import check_default_rules
from golf_env import Rules
from golf_env.core import RULE_NAMES, CardValueChanges, resolve_rules
from golf_env.support import (
    MAX_SEED,
    MAX_THREADS,
    BadType,
    BadValue,
    StrPath,
    brief,
    check_type,
    flag,
    one_of,
    suggestion,
    whole_number,
)

DEFAULT_GAMES = 2000
PRECISION_LIMIT = 1_000_000
MAX_GAMES = 100_000_000

Progress: TypeAlias = Callable[[int, int], None]


@dataclass(frozen=True)
class MatchOptions:
    """How an evaluation is run. `evaluate` explains each field."""

    games: int | None = None
    seed: int = 0
    precision: float | None = None
    precision_of: str = "margin"
    luck: bool = True
    workers: int = 1
    threads: int = 1
    record: StrPath | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        whole_number("games", self.game_limit, 1, MAX_GAMES)
        object.__setattr__(self, "seed", whole_number("seed", self.seed, 0, MAX_SEED))
        whole_number("workers", self.workers, 1, MAX_THREADS)
        whole_number("threads", self.threads, 1, MAX_THREADS)
        one_of("precision_of", self.precision_of, ("margin", "adjusted_margin"))
        if not flag("luck", self.luck) and self.precision_of != "margin":
            raise BadValue("precision_of cannot be adjusted_margin when luck is off")
        if self.workers > 1 and self.threads > 1:
            raise BadValue("give either workers or threads, not both")
        object.__setattr__(self, "precision", positive("precision", self.precision, "points"))
        check_type("record", self.record, str | os.PathLike | None, "the path of a folder")
        check_type("progress", self.progress, Callable | None, "a function")

    @property
    def game_limit(self) -> int:
        """The most games that a match may be asked to have."""
        if self.games is not None:
            return self.games
        return DEFAULT_GAMES if self.precision is None else PRECISION_LIMIT


def positive(name: str, amount: float | None, unit: str) -> float | None:
    """Return an amount that may be left out, or raise unless it is a positive number."""
    if amount is None:
        return None
    is_number = isinstance(amount, int | float | np.number) and not isinstance(amount, bool)
    if not is_number or not 0 < amount < 1e300:
        raise BadValue(f"{name} must be a positive number of {unit}, not {brief(amount)}")
    return float(amount)


def check_keywords(function: Callable[..., Any], keywords: Iterable[str], *more: str) -> None:
    """Raise for a keyword that is neither one of a function's own nor a rule."""
    known = [*list(inspect.signature(function).parameters)[:-1], *more, *RULE_NAMES]
    if unknown := set(keywords) - set(known):
        key = min(unknown)
        raise BadType(f"there is no option or rule {brief(key)}; {suggestion(key, known)}")


def rules_for(
    agents: Sequence[Agent],
    players: int | None,
    rules: Rules | None,
    overrides: Mapping[str, Any],
    others: Sequence[Agent] = (),
) -> Rules:
    """Return the given rules, or else those that the agents were trained on, with the overrides.

    `others` are judges and fixed opponents, whose rules count only if `agents` bring none. An
    agent's `num_rounds` never counts, as figures are given by the round.
    """
    if rules is None:
        agents, others = without_pools(agents), without_pools(others)
        chosen = _trained_rules(agents, others, overrides)
        if players is not None:
            chosen["num_players"] = players
        changes = dict(overrides)
        if isinstance(values := changes.get("card_values"), CardValueChanges):
            changes["card_values"] = {**chosen.get("card_values", {}), **values}
        rules = resolve_rules(None, chosen | changes)
        check_default_rules([*agents, *others], rules, overrides)
    else:
        rules = resolve_rules(rules, overrides)
    if players is not None and rules.num_players != players:
        raise BadValue(f"num_players is {rules.num_players}, but {players} agents are at the table")
    return rules


def _trained_rules(
    agents: Sequence[Agent], others: Sequence[Agent], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the rules of the first agent that has any. Transferred agents come last."""
    for transferred, group in itertools.product((False, True), (agents, others)):
        trained = [(a.name, a.rules) for a in group if a.rules and is_transferred(a) == transferred]
        if trained:
            if "max_turns" not in overrides:
                _check_one_cap(trained)
            return {k: x for k, x in asdict(trained[0][1]).items() if k != "num_rounds"}
    return {}


def _check_one_cap(trained: Sequence[tuple[str, Rules]]) -> None:
    """Raise if turn caps differ. Agents refuse any other rule that is not theirs, but not a cap."""
    first, ours = trained[0]
    for name, theirs in trained:
        if theirs.max_turns != ours.max_turns:
            raise BadValue(
                f"{first} was trained with max_turns={ours.max_turns}, but {name} with "
                f"{theirs.max_turns}; choose the cap for all, as in --set "
                f"rules.max_turns={ours.max_turns}, or max_turns={ours.max_turns} in Python"
            )


def agent_list(name: str, agents: object, least: int, most: int) -> list[Any]:
    """Return a list of agents, if it has a length that fits."""
    listed = list(check_type(name, agents, list | tuple, "a list of agents"))
    if not least <= len(listed) <= most:
        raise BadValue(f"{name} must have {least} to {most} entries, not {len(listed)}")
    return listed
