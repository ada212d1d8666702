"""A training run's settings, and the checks of how they go together."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import tomli_w
from pydantic import Field, JsonValue, field_validator, model_validator

from golf_agents.models import ORDINARY, SHARED, Checkpoint, Header, Network, beyond_usual
from golf_env import Rules
from golf_env.core import MAX_ROUNDS, plain_rules, resolve_rules
from golf_env.support import BadValue, Schema, brief, flatten, suggestion
from golf_train.config.sections import (
    ChampionSettings,
    EvalSettings,
    OpponentSettings,
    PPOSettings,
    RLlibSettings,
)

WIN_CHANCE = "win_chance"
BUILT_IN_ALGORITHMS = ("ppo", "rllib", "champion")
_FUNCTION = r"[\w.-]+:[\w.<>]+"

Section = TypeVar("Section", bound=Schema)


class Config(Schema):
    """All that decides a training run. docs/training.md explains each key."""

    algorithm: str = "ppo"
    steps: int = Field(default=10_000_000, ge=1, le=10**12)
    save_every: int = Field(default=250_000, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**64)
    device: Literal["cpu", "cuda", "auto"] = "cpu"
    threads: int = Field(default=1, ge=1, le=256)
    episode_rounds: int = Field(default=1, ge=1, le=MAX_ROUNDS)
    reward: Literal["margin", "score", "win"] = "margin"
    observation: Literal["full", "raw", "glimpse"] = "full"
    init: str = ""
    shaping: str = ""
    callbacks: list[str] = Field(default=[])
    rules: dict[str, Any] = Field(default={}, validate_default=True)
    options: dict[str, JsonValue] = Field(default={})
    network: Network = Network()
    ppo: PPOSettings = PPOSettings()
    champion: ChampionSettings = ChampionSettings()
    rllib: RLlibSettings = RLlibSettings()
    opponents: OpponentSettings = OpponentSettings()
    eval: EvalSettings = EvalSettings()

    @field_validator("rules")
    @classmethod
    def _resolve_rules(cls, fields: dict[str, Any]) -> dict[str, Any]:
        try:
            return plain_rules(resolve_rules(None, fields))
        except TypeError as error:
            raise BadValue(str(error)) from None

    @field_validator("algorithm")
    @classmethod
    def _check_algorithm(cls, name: str) -> str:
        if name not in BUILT_IN_ALGORITHMS and not re.fullmatch(_FUNCTION, name):
            hint = suggestion(name, BUILT_IN_ALGORITHMS)
            raise BadValue(f"{brief(name)} is neither built in nor a module:function; {hint}")
        return name

    @field_validator("shaping")
    @classmethod
    def _check_shaping(cls, name: str) -> str:
        if name not in ("", WIN_CHANCE) and not re.fullmatch(_FUNCTION, name):
            raise BadValue(f'must be "{WIN_CHANCE}" or module:function, not {brief(name)}')
        return name

    def model_post_init(self, _: Any) -> None:
        """Choose the defaults that depend on other keys. They stay unset, and so follow changes."""
        fast = self.collects and self.ppo.implementation == "fast"
        alone = fast and "opponents" not in self.model_fields_set
        defaults = {"seats": "all" if alone else "one", "optimizer": "muon" if fast else "adam"}
        kind = "relations" if fast and self.observation == "full" else "slots"
        vars(self)["ppo"] = with_defaults(self.ppo, defaults)
        vars(self)["network"] = with_defaults(self.network, {"kind": kind})

    @model_validator(mode="after")
    def _check_trainer(self) -> Self:
        ppo, needs_fast = self.ppo, 'needs algorithm = "ppo" and ppo.implementation = "fast"'
        if not self.collects or ppo.implementation != "fast":
            for setting, used in (
                ('ppo.seats = "all"', ppo.seats == "all"),
                ('ppo.optimizer = "muon"', ppo.optimizer == "muon"),
                ("a network of your own", self.network.is_own),
            ):
                if used:
                    raise BadValue(f"{setting} {needs_fast}")
        if self.shaping and not self.collects:
            raise BadValue('shaping needs algorithm = "ppo"')
        if self.is_own and ppo.implementation != "fast":
            raise BadValue('ppo.implementation = "stock" needs algorithm = "ppo"')
        if self.options and not self.is_own:
            raise BadValue(f"options are for an algorithm of your own, not for {self.algorithm!r}")
        if ppo.seats == "all" and self.opponents != OpponentSettings():
            raise BadValue('with ppo.seats = "all" there are no opponents; set it to "one"')
        return self

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        for key, options in (("network.options", self.network.options), ("options", self.options)):
            try:
                tomli_w.dumps(options)
            except TypeError as error:
                raise BadValue(f"{key} must be TOML values: {error}") from None
        if self.network.kind == "relations" and self.observation != "full":
            raise BadValue('network.kind = "relations" needs observation = "full"; use "slots"')
        if self.ppo.implementation == "stock" and self.network.kind != "mlp":
            raise BadValue('ppo.implementation = "stock" needs network.kind = "mlp"')
        if self.network.is_champion != (self.algorithm == "champion"):
            kind = self.network.kind if self.network.is_champion else ORDINARY
            raise BadValue(f'network.kind = "{kind}" and algorithm = "champion" go together')
        if self.network.kind == SHARED and self.responds_to:
            raise BadValue(f'a best response is for one set of rules: network.kind = "{ORDINARY}"')
        if self.network.kind == SHARED and (limit := beyond_usual(self.game_rules)):
            raise BadValue(
                f'network.kind = "{SHARED}" learns only the usual rules, which need {limit}; '
                f'for these rules, use "{ORDINARY}"'
            )
        if self.algorithm == "champion" and self.network.activation != "relu":
            raise BadValue('algorithm = "champion" needs network.activation = "relu"')
        return self

    @property
    def is_own(self) -> bool:
        """Whether the algorithm is a user's own."""
        return self.algorithm not in BUILT_IN_ALGORITHMS

    @property
    def collects(self) -> bool:
        """Whether the algorithm learns in this process from the tables that `[ppo]` describes."""
        return self.algorithm == "ppo" or self.is_own

    @property
    def game_rules(self) -> Rules:
        """The rules that the agent is for, and is evaluated under."""
        return Rules(**self.rules)

    @property
    def episode(self) -> Rules:
        """The rules of a training episode."""
        return replace(self.game_rules, num_rounds=self.episode_rounds)

    @property
    def responds_to(self) -> list[str] | None:
        """The bots, if this trains a champion as a best response to them and not by self-play."""
        shares = self.opponents
        if self.algorithm == "champion" and self.init and not shares.recent + shares.older:
            return list(shares.bots)
        return None

    @cached_property
    def chosen_keys(self) -> frozenset[str]:
        """The keys that the user has set. One of these that cannot take effect is refused."""
        return written_keys(self.model_dump(exclude_unset=True))

    def with_chosen_keys(self, keys: frozenset[str]) -> Self:
        """Return a copy with other `chosen_keys`."""
        copied = self.model_copy()
        vars(copied)["chosen_keys"] = keys
        return copied

    @cached_property
    def based_on(self) -> str:
        """The shipped config that a run of this one is to record as its origin, or `""`."""
        return ""

    def with_based_on(self, name: str) -> Self:
        """Return a copy with another `based_on`."""
        copied = self.model_copy()
        vars(copied)["based_on"] = name
        return copied

    def header(self, **fields: Any) -> Header:
        """Return the header of this run's checkpoints."""
        checkpoint = Checkpoint.of(
            {},
            self.game_rules,
            self.network,
            observation=self.observation,
            episode_rounds=self.episode_rounds,
            responds_to=self.responds_to,
            **fields,
        )
        return checkpoint.header


def written_keys(settings: Mapping[str, Any]) -> frozenset[str]:
    """Return the keys to which someone has given another value than the default.

    A run's own config lists every key, and no longer tells which of them were chosen.
    """
    if settings.keys() >= Config.model_fields.keys():
        return frozenset()
    defaults = flatten(Config().model_dump())
    return frozenset(key for key, value in flatten(settings).items() if value != defaults.get(key))


def with_defaults(section: Section, defaults: Mapping[str, Any]) -> Section:
    """Return a copy of a section, with these values for the keys that it was not given."""
    copied = section.model_copy()
    vars(copied).update({k: v for k, v in defaults.items() if k not in section.model_fields_set})
    return copied
