"""A training run's settings, and reading them from TOML."""

import copy
import os
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from golf_agents.models import Network
from golf_env import Rules
from golf_env.core import MAX_ROUNDS, resolve_rules
from golf_env.support import Schema, StrPath, brief, read_text, suggestion, validated
from golf_train.rllib_settings import RLlibSettings

MAX_CONFIG_BYTES = 2**20
MAX_ROLLOUT = 2**22

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Weight: TypeAlias = Annotated[float, Field(ge=0)]
Overrides: TypeAlias = Mapping[str, Any] | Iterable[str]


class PPOSettings(Schema):
    """The `[ppo]` table. The learning rate and the entropy bonus fall linearly over the run."""

    implementation: Literal["fast", "stock"] = "fast"
    tables: int = Field(default=2048, ge=1)
    rollout_steps: int = Field(default=16, ge=1)
    minibatch: int = Field(default=1024, ge=2)
    epochs: int = Field(default=1, ge=1, le=100)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    final_learning_rate: Share = 0.0
    entropy: Weight = 0.02
    final_entropy: Weight = 0.001
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    clip_range: float = Field(default=0.2, gt=0, le=3.4e38)  # the most that float32 holds
    value_weight: Weight = 0.5
    max_grad_norm: float = Field(default=0.5, gt=0)
    remove_luck: bool = True

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if not 2 <= self.rollout <= MAX_ROLLOUT:
            raise ValueError(f"tables * rollout_steps must be from 2 to {MAX_ROLLOUT:,}")
        if self.rollout % self.minibatch == 1:
            raise ValueError("minibatch leaves a last batch of one step, which has no variance")
        return self

    @property
    def rollout(self) -> int:
        """The steps between two updates."""
        return self.tables * self.rollout_steps


class ChampionSettings(Schema):
    """The `[champion]` table. The learning rate falls linearly over the run."""

    tables: int = Field(default=256, ge=1, le=2**14)
    rollout_steps: int = Field(default=64, ge=1, le=2**8)
    memory: int = Field(default=16, ge=1, le=100)
    updates: int = Field(default=72, ge=1, le=10_000)
    minibatch: int = Field(default=1024, ge=1, le=2**16)
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    final_learning_rate: Share = 0.0
    temperature: Weight = 0.2
    stalls: Share = 0.08


class OpponentSettings(Schema):
    """The `[opponents]` table: how often each kind of opponent is drawn, in proportion."""

    recent: Weight = 0.8
    older: Weight = 0.2
    bots: dict[str, Weight] = Field(default={})

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not self.recent + self.older + sum(self.bots.values()):
            raise ValueError("recent, older and bots cannot all be 0")
        return self


class EvalSettings(Schema):
    """The `[eval]` table: the matches against a table of one agent that draw the learning curve."""

    every: int = Field(default=1_000_000, ge=1)
    games: int = Field(default=1000, ge=1, le=1_000_000)
    seed: int = Field(default=1_000_003, ge=0, lt=2**63)
    against: str = "greedy"


class Config(Schema):
    """All that decides a training run. docs/training.md explains each key."""

    algorithm: Literal["ppo", "rllib", "champion"] = "ppo"
    steps: int = Field(default=10_000_000, ge=1, le=10**12)
    save_every: int = Field(default=250_000, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**64)
    device: Literal["cpu", "cuda", "auto"] = "cpu"
    threads: int = Field(default=2, ge=1, le=256)
    episode_rounds: int = Field(default=1, ge=1, le=MAX_ROUNDS)
    reward: Literal["margin", "score", "win"] = "margin"
    observation: Literal["full", "raw"] = "full"
    init: str = ""
    rules: dict[str, Any] = Field(default={}, validate_default=True)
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
            return asdict(resolve_rules(None, fields))
        except TypeError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        if self.ppo.implementation == "stock" and self.network.kind != "mlp":
            raise ValueError('ppo.implementation = "stock" needs network.kind = "mlp"')
        if (self.network.kind == "afterstates") != (self.algorithm == "champion"):
            raise ValueError('network.kind = "afterstates" and algorithm = "champion" go together')
        if self.algorithm == "champion" and self.network.activation != "relu":
            raise ValueError('algorithm = "champion" needs network.activation = "relu"')
        return self

    @property
    def game_rules(self) -> Rules:
        """The rules that the agent is for, and is evaluated under."""
        return Rules(**self.rules)

    table = game_rules  # the same, by its first name

    @property
    def episode(self) -> Rules:
        """The rules of a training episode."""
        return replace(self.game_rules, num_rounds=self.episode_rounds)


def shipped_configs() -> list[str]:
    """Name the configs that come with the project."""
    files = resources.files("golf_configs").iterdir()
    return sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml"))


def load_config(source: StrPath | Mapping[str, Any] | Config, overrides: Overrides = ()) -> Config:
    """Return a checked config.

    Args:
        source: A TOML file, the name of a shipped config, a dict, or a `Config`.
        overrides: Texts like `"rules.num_players=4"`, or a dict from such keys to values.
    """
    if isinstance(source, Config):
        data = source.model_dump()
        for name in ("decks", "initial_flips"):  # Left at their defaults, they follow `cards`.
            if data["rules"][name] == getattr(Rules(cards=source.game_rules.cards), name):
                del data["rules"][name]
    else:
        data = copy.deepcopy(dict(source)) if isinstance(source, Mapping) else _read(source)
    for key, value in parse_overrides(overrides).items():
        *parents, last = key.split(".", 2)
        table = data
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise ValueError(f"cannot set {brief(key)}: {parent} is not a table")
        table[last] = value
    return validated(Config, data)


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Read `key=value` texts. A value is TOML, or else plain text."""
    if isinstance(overrides, Mapping):
        return dict(overrides)
    parsed = {}
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not key or not equals:
            raise ValueError(f"a setting must look like key=value, not {brief(override)}")
        literal = text.lower() if text in ("True", "False") else text
        try:
            value = tomllib.loads(f"value = {literal}")["value"]
        except (ValueError, RecursionError):
            value = text
        parsed[key] = value
    return parsed


def config_file(source: object) -> Path | None:
    """Return the user's file that `load_config` reads for a source, if it reads one."""
    if isinstance(source, str | os.PathLike) and os.path.exists(source):
        return None if os.path.isdir(source) else Path(source)
    return None


def shipped_config(name: str) -> dict[str, Any]:
    """Return the settings of a shipped config, whatever files the user has."""
    return tomllib.loads(
        resources.files("golf_configs").joinpath(f"{name}.toml").read_text("utf-8")
    )


def _read(source: StrPath) -> dict[str, Any]:
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"config must be a path, a name, a dict or a Config, not {brief(source)}")
    name = os.fspath(source)
    if source in shipped_configs() and config_file(name):
        warnings.warn(f"using the file ./{name}, not the shipped config {name}", stacklevel=3)
    elif source in shipped_configs() and config_file(f"{name}.toml"):
        warnings.warn(f"using the shipped config {name}, not the file ./{name}.toml", stacklevel=3)
    try:
        if config_file(name):
            if data := tomllib.loads(read_text(name, MAX_CONFIG_BYTES)):
                return data
            raise ValueError("the file has no settings")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}: {error}") from None
    if name not in shipped_configs():
        hint = suggestion(name, shipped_configs())
        raise ValueError(f"there is no config file or shipped config {brief(name)}; {hint}")
    return shipped_config(name)
