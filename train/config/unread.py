"""Refuses a key that the user has set and that nothing reads: it would change no weight.

For the built-in algorithms, the config alone tells. A user's own algorithm is watched.
"""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from golf_env.support import BadValue, Schema, brief
from golf_train.config.schema import Config
from golf_train.config.sections import PPOSettings

Model = TypeVar("Model", bound=Schema)

# What `self_play` reads for any algorithm.
_COLLECTING = ("ppo.tables", "ppo.rollout_steps", "ppo.seats", "ppo.remove_luck")


class UnreadKey(BadValue):
    """A setting that would have no effect."""


def never_read(config: Config) -> dict[str, str]:
    """Return the chosen keys that cannot take effect, each with the reason."""
    return {
        key: reason
        for sections, reason in _unused(config)
        for key in sorted(config.chosen_keys)
        if is_among(key, sections)
    }


def refuse_never_read(config: Config) -> None:
    """Raise if a chosen key cannot take effect."""
    if found := never_read(config):
        key, reason = min(found.items())
        raise UnreadKey(f"{key} would have no effect, as {reason}; leave it out")


def _unused(config: Config) -> Iterator[tuple[tuple[str, ...], str]]:
    algorithm, ppo, kind = config.algorithm, config.ppo, config.network.kind
    if config.network.is_own:
        shape = ("network.hidden", "network.slot_width", "network.activation")
        yield shape, f"the network {kind} takes its settings from network.options"
    elif kind in ("mlp", "afterstates"):
        yield ("network.slot_width",), f'network.kind = "{kind}" has no slot layer'
    for other in ("champion", "rllib"):
        if algorithm != other:
            yield (other,), f'it is for algorithm = "{other}", and not for "{algorithm}"'
    if algorithm == "champion":
        yield ("ppo", "reward", "observation"), "a champion learns by search, from [champion]"
        if not config.responds_to:
            yield (
                ("opponents",),
                "a champion meets opponents.bots only if init is a champion, and opponents.recent "
                "and opponents.older are 0",
            )
        return
    if algorithm == "rllib":
        yield ("ppo.implementation",), "RLlib has its own"
    if ppo.optimizer == "adam" and not config.is_own:
        yield ("ppo.muon_factor",), "the optimizer is Adam"
    if config.reward == "score" or (config.reward == "win" and ppo.seats == "one"):
        yield ("ppo.remove_luck",), 'luck is taken only out of "margin", or "win" for all seats'


def refuse_unread(config: Config, read: Collection[str]) -> None:
    """Raise if a user's algorithm has not read a key of `[ppo]` or `[options]` that was chosen."""
    read = [*read, *_COLLECTING, "ppo.implementation"]
    if config.shaping:
        read.append("ppo.gamma")
    for key in sorted(config.chosen_keys):
        if is_among(key, ("ppo", "options")) and not is_among(key, read):
            section, name = key.split(".")[:2]
            how = f'run.options["{name}"]' if section == "options" else f"run.config.ppo.{name}"
            raise UnreadKey(
                f"{key} has no effect: the algorithm {config.algorithm} has not read it by its "
                f"first save; check its spelling, leave it out, or read {how} before the loop"
            )


def is_among(key: str, sections: Iterable[str]) -> bool:
    """Tell whether a key is one of these, or lies inside one."""
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


class Options(Mapping[str, Any]):
    """A config's `[options]`. It cannot be changed, and adds each key that is read to `read`."""

    def __init__(self, values: Mapping[str, Any], read: set[str]) -> None:
        self._values, self._read = copy.deepcopy(dict(values)), read

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            raise KeyError(f"[options] has no {brief(key)}, but only {list(self._values)}")
        self._read.update([f"options.{key}", f'options."{key}"'])
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


class _WatchedPPO(PPOSettings):
    def __getattribute__(self, name: str) -> Any:
        # Whoever takes the `__dict__`, as `model_dump` does, may read any key.
        _note(self, "ppo" if name == "__dict__" else f"ppo.{name}")
        return super().__getattribute__(name)


class _WatchedConfig(Config):
    def __getattribute__(self, name: str) -> Any:
        if name in ("options", "__dict__"):
            _note(self, "options")
        return super().__getattribute__(name)


def watched(config: Config, read: set[str]) -> Config:
    """Return a copy of a config that notes in `read` what is read of `[ppo]` and `[options]`."""
    ppo = _watch(config.ppo, _WatchedPPO, read)
    return _watch(config.model_copy(update={"ppo": ppo}), _WatchedConfig, read)


def _watch(model: Model, kind: type[Model], read: set[str]) -> Model:
    twin = model.model_copy()
    vars(twin)["keys_read"] = read
    object.__setattr__(twin, "__class__", kind)
    return twin


def _note(model: Schema, key: str) -> None:
    object.__getattribute__(model, "__dict__").get("keys_read", set()).add(key)
