"""The options that all evaluations share, and the rules that they play by."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players.base import Agent, is_transferred
from golf_env import Rules
from golf_env.core import RULE_NAMES, resolve_rules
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
class Options:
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
        if (x := self.precision) is not None:
            number = isinstance(x, int | float | np.number) and not isinstance(x, bool)
            if not number or not 0 < x < 1e300:
                raise BadValue(f"precision must be a positive number of points, not {brief(x)}")
            object.__setattr__(self, "precision", float(x))
        check_type("record", self.record, str | os.PathLike | None, "the path of a folder")
        check_type("progress", self.progress, Callable | None, "a function")

    @classmethod
    def of(cls, function: Callable[..., Any], arguments: Mapping[str, Any]) -> "Options":
        """Take the options from among a function's arguments, and check its other keywords."""
        check_keywords(function, arguments["rule_fields"])
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    @property
    def game_limit(self) -> int:
        """The most games that a match may be asked to have."""
        if self.games is not None:
            return self.games
        return DEFAULT_GAMES if self.precision is None else PRECISION_LIMIT


def check_keywords(function: Callable[..., Any], keywords: Iterable[str], *more: str) -> None:
    """Raise for a keyword that is neither one of a function's own nor a rule."""
    known = [*list(inspect.signature(function).parameters)[:-1], *more, *RULE_NAMES]
    for key in set(keywords) - set(known):
        raise BadType(f"there is no option or rule {brief(key)}; {suggestion(key, known)}")


def rules_for(
    agents: Sequence[Agent], players: int | None, rules: Rules | None, overrides: Mapping[str, Any]
) -> Rules:
    """Return the given rules, or else the house rules of the first trained agent, overridden."""
    if rules is None:
        trained = next((asdict(a.rules) for a in sorted(agents, key=is_transferred) if a.rules), {})
        house = {k: v for k, v in trained.items() if k not in ("num_rounds", "max_turns")}
        seats = {} if players is None else {"num_players": players}
        rules = resolve_rules(None, house | seats | dict(overrides))
    else:
        rules = resolve_rules(rules, overrides)
    if players is not None and rules.num_players != players:
        raise BadValue(f"num_players is {rules.num_players}, but {players} agents are at the table")
    return rules


def agent_list(name: str, agents: object, least: int, most: int) -> list[Any]:
    """Return a list of agents, if it has a length that fits."""
    listed = list(check_type(name, agents, list | tuple, "a list of agents"))
    if not least <= len(listed) <= most:
        raise BadValue(f"{name} must have {least} to {most} entries, not {len(listed)}")
    return listed
