"""A training run's settings, and reading them from TOML."""

import copy
import os
import re
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypeVar

import tomli_w
from pydantic import Field, JsonValue, field_validator, model_validator

from golf_agents.models import Checkpoint, Header, Network
from golf_env import Rules
from golf_env.core import MAX_ROUNDS, plain_rules, resolve_rules
from golf_env.support import (
    VERSION,
    BadValue,
    Schema,
    StrPath,
    brief,
    check_type,
    concerning,
    one_of,
    read_text,
    suggestion,
    validated,
)
from golf_train.config_tables import (
    V0_PPO,
    ChampionSettings,
    EvalSettings,
    OpponentSettings,
    PPOSettings,
    RLlibSettings,
)
from golf_train.overrides import Overrides, key_parts, parse_overrides

MAX_CONFIG_BYTES = 2**20
WIN_CHANCE = "win_chance"
TRAINERS = {"ppo": "ppo.script", "rllib": "rllib.trainer", "champion": "champion"}  # their modules
_FUNCTION = r"[\w.-]+:[\w.<>]+"
FIRST_VERSION = "0.1.0"
_VERSIONS = (FIRST_VERSION, "0.2.0", "0.2.1", VERSION)
# The defaults of version 0.1.0.
_V0 = {"threads": 2, "network.kind": "slots"} | {f"ppo.{k}": v for k, v in V0_PPO.items()}

Table = TypeVar("Table", bound=Schema)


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

    @model_validator(mode="before")
    @classmethod
    def _apply_version(cls, data: Any) -> Any:
        """Take out `version`, which names the release whose defaults fill the missing keys."""
        if isinstance(data, dict) and "version" in data:
            data = copy.deepcopy(data)
            if one_of("version", data.pop("version"), _VERSIONS) == FIRST_VERSION:
                for key, value in _V0.items():
                    table, last = _place(data, key)
                    table.setdefault(last, value)
        return data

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
        if name not in TRAINERS and not re.fullmatch(_FUNCTION, name):
            hint = suggestion(name, TRAINERS)
            raise BadValue(f"{brief(name)} is neither built in nor a module:function; {hint}")
        return name

    @field_validator("shaping")
    @classmethod
    def _check_shaping(cls, name: str) -> str:
        if name not in ("", WIN_CHANCE) and not re.fullmatch(_FUNCTION, name):
            raise BadValue(f'must be "{WIN_CHANCE}" or module:function, not {brief(name)}')
        return name

    def __setstate__(self, state: dict[Any, Any]) -> None:
        first_version = "shaping" not in state["__dict__"]
        super().__setstate__(state)
        if first_version:
            self.model_fields_set.update(("threads", "network", "ppo"))
            self.network.model_fields_set.add("kind")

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
        if (self.network.kind == "afterstates") != (self.algorithm == "champion"):
            raise BadValue('network.kind = "afterstates" and algorithm = "champion" go together')
        if self.algorithm == "champion" and self.network.activation != "relu":
            raise BadValue('algorithm = "champion" needs network.activation = "relu"')
        return self

    @property
    def is_own(self) -> bool:
        """Whether the algorithm is a user's own."""
        return self.algorithm not in TRAINERS

    @property
    def collects(self) -> bool:
        """Whether the algorithm learns in this process from the tables that `[ppo]` describes."""
        return self.algorithm == "ppo" or self.is_own

    @property
    def game_rules(self) -> Rules:
        """The rules that the agent is for, and is evaluated under."""
        return Rules(**self.rules)

    table = game_rules  # the same, by its first name

    @property
    def episode(self) -> Rules:
        """The rules of a training episode."""
        return replace(self.game_rules, num_rounds=self.episode_rounds)

    def header(self, **fields: Any) -> Header:
        """Return the header of this run's checkpoints."""
        fields |= {"observation": self.observation, "episode_rounds": self.episode_rounds}
        return Checkpoint.of({}, self.game_rules, self.network, **fields).header


Source: TypeAlias = StrPath | Mapping[str, Any] | Config


def with_defaults(table: Table, defaults: Mapping[str, Any]) -> Table:
    """Return a copy of a table, with these values for the keys that it was not given."""
    copied = table.model_copy()
    vars(copied).update({k: v for k, v in defaults.items() if k not in table.model_fields_set})
    return copied


def with_network_of(config: Config, start: Network) -> Config:
    """Return a config whose `[network]` takes the keys that it lacks from that of `init`."""
    network = with_defaults(config.network, vars(start)).model_dump()
    return load_config(config, {"network": network})


def shipped_configs(folder: str = "") -> list[str]:
    """Name the configs that come with the project. Those of 0.1.0 are in the folder `v0/`."""
    names = [file.name for file in resources.files("golf_configs").joinpath(folder).iterdir()]
    return sorted(folder + name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_config(source: Source, overrides: Overrides = ()) -> Config:
    """Return a checked config.

    Args:
        source: A TOML file, the name of a shipped config, a dict, or a `Config`.
        overrides: Texts like `"rules.num_players=4"`, or a dict from such keys to values.
    """
    if isinstance(source, Config):
        data = source.model_dump(exclude_unset=True) | {"rules": copy.deepcopy(source.rules)}
        for name in ("decks", "initial_flips"):  # Left at their defaults, they follow `cards`.
            if data["rules"][name] == getattr(Rules(cards=source.game_rules.cards), name):
                del data["rules"][name]
    else:
        data = copy.deepcopy(dict(source)) if isinstance(source, Mapping) else read_config(source)
        data["version"] = stated_version(data) or VERSION
    for key, value in parse_overrides(overrides).items():
        if key.startswith("rules.card_values."):  # The config may have them as a text.
            table, last = _place(data, "rules.card_values")
            table[last] = dict(Rules(card_values=table.get(last, {})).card_values)
        table, last = _place(data, key)
        table[last] = value
    return validated(Config, data)


def load_as_of(version: str, source: Source, overrides: Overrides) -> Config:
    """Read a config as a release did, with its defaults and its shipped configs."""
    if version != FIRST_VERSION:
        return load_config(source, overrides)
    if f"v0/{source}" in shipped_configs("v0/") and not config_file(source):
        source = f"v0/{source}"
    return load_config(source, parse_overrides(overrides) | {"version": version})


def stated_version(data: Mapping[str, Any]) -> Any:
    """Return a config's `version`. A run of 0.1.0 stated none, but wrote every key that it had."""
    keys, ppo = set(PPOSettings.model_fields) - {*V0_PPO, "muon_factor"}, data.get("ppo")
    first = "champion" in data and isinstance(ppo, dict) and set(ppo) == keys
    return data.get("version", FIRST_VERSION if first else None)


def _place(data: dict[str, Any], key: str) -> tuple[dict[str, Any], str]:
    """Return the table that a key is in, made if need be, and the key's name there."""
    *parents, last = key_parts(key)
    for parent in parents:
        data = data.setdefault(parent, {})
        if not isinstance(data, dict):
            raise BadValue(f"cannot set {brief(key)}: {parent} is not a table")
    return data, last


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


def read_config(source: StrPath) -> dict[str, Any]:
    """Return the settings of a file, or else of the shipped config of that name."""
    check_type("config", source, str | os.PathLike, "a path, a name, a dict or a Config")
    name = os.fspath(source)
    if source in shipped_configs() and config_file(name):
        warnings.warn(f"using the file ./{name}, not the shipped config {name}", stacklevel=3)
    elif source in shipped_configs() and config_file(f"{name}.toml"):
        warnings.warn(f"using the shipped config {name}, not the file ./{name}.toml", stacklevel=3)
    with concerning(name):
        if config_file(name):
            if data := tomllib.loads(read_text(name, MAX_CONFIG_BYTES)):
                return data
            raise BadValue("the file has no settings")
    if name not in shipped_configs() + shipped_configs("v0/"):
        hint = suggestion(name, shipped_configs())
        raise BadValue(f"there is no config file or shipped config {brief(name)}; {hint}")
    return shipped_config(name)
