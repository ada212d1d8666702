"""Turns the configs and saved states of earlier releases into today's.

It works in memory: a run's files change only when the run next saves, and each is then replaced in
one step.
"""

import copy
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import Checkpoint
from golf_env.kernel import PUBLIC
from golf_env.support import VERSION, Array, BadValue, brief, check_version

# The layout of a saved state. Up to 0.3.0 a state had no such number, which counts as 1.
STATE_FORMAT = 3

_DEFAULTS_OF_0_1 = {"network": {"kind": "slots"}, "ppo": {"seats": "one", "optimizer": "adam"}}
_SECTIONS_OF_0_1 = {"rules", "network", "ppo", "champion", "rllib", "opponents", "eval"}

# What can no longer be asked for by name, and what to do instead.
_REMOVED = {
    "ppo.restart_tables": "games play on across saves; leave it out",
    "version": 'write version = "0.1.0" in a config file for the defaults of that release',
    "v0/": (
        'set network.kind = "slots", ppo.seats = "one" and ppo.optimizer = "adam" for that '
        "recipe; to resume a run, give its config.toml"
    ),
}


def refuse_removed(names: Iterable[str]) -> None:
    """Raise, with the replacement, if a setting's key or a shipped config's name is gone."""
    for name in names:
        if advice := _REMOVED.get("v0/" if name.startswith("v0/") else name):
            raise BadValue(f"{name} cannot be given any more: {advice}")


def migrate_config(stored: Mapping[str, Any], begun_by: str | None = None) -> dict[str, Any]:
    """Return settings with today's keys and defaults, and without `version` and `based_on`.

    `begun_by` is the release that began the run which they belong to, if there is one.
    """
    settings = copy.deepcopy(dict(stored))
    stated = settings.pop("version", None)
    settings.pop("based_on", None)
    if stated is not None and _release(stated) > _release(VERSION):
        raise BadValue(
            f"version is {stated}, newer than this release ({VERSION}); upgrade six-card-golf"
        )
    # A run of 0.1.0 stated no version. It wrote every key that it had, and it had no `shaping`.
    saved_by_0_1 = settings.keys() >= _SECTIONS_OF_0_1 and "shaping" not in settings
    saved_by_0_1 = saved_by_0_1 and "seats" not in _section(settings, "ppo")
    if (stated or begun_by) == "0.1.0" or (stated is None and saved_by_0_1):
        _fill_in_0_1(settings)
    if settings.get("init") == "ppo" and _section(settings, "network").get("kind") == "slots":
        settings["init"] = "ppo-v0"  # Up to 0.3.0, the network picked the version.
    _section(settings, "ppo").pop("restart_tables", None)
    if settings.keys() >= _SECTIONS_OF_0_1:  # A run's own config, which is to list every key.
        settings = {"shaping": "", "callbacks": [], "options": {}} | settings
    return settings


def _release(version: object) -> tuple[int, ...]:
    if not isinstance(version, str) or not re.fullmatch(r"\d{1,9}\.\d{1,9}\.\d{1,9}", version):
        raise BadValue(f'version must name a release, such as "{VERSION}", not {brief(version)}')
    return tuple(map(int, version.split(".")))


def _section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    """Return a section. If it is missing or malformed, validation will deal with that."""
    section = settings.get(name)
    return section if isinstance(section, dict) else {}


def _fill_in_0_1(settings: dict[str, Any]) -> None:
    """Write out what 0.1.0 did where there is now a choice, and what `ppo` meant to it."""
    settings.setdefault("threads", 2)
    for name, defaults in _DEFAULTS_OF_0_1.items():
        if isinstance(section := settings.get(name, {}), dict):
            settings[name] = defaults | section
    if settings.get("init") == "ppo":
        settings["init"] = "ppo-v0"
    if _section(settings, "eval").get("against") == "ppo":
        settings["eval"]["against"] = "ppo-v0"
    bots = _section(_section(settings, "opponents"), "bots")
    if "ppo" in bots and "ppo-v0" not in bots:
        bots["ppo-v0"] = bots.pop("ppo")


def migrate_state(state: Checkpoint, begun_by: str | None = None) -> Checkpoint:
    """Return a saved state in today's format. `golf_train.runs.state` describes that."""
    training = state.header.training
    if not training or not isinstance(training.get("history"), list):
        raise BadValue("this is a checkpoint, but not the saved state of a run")
    stored_format = training.get("format", 1)
    check_version("the state's format", stored_format, 1, STATE_FORMAT)
    if stored_format < 2:
        state = _to_format_2(state, begun_by)
    if stored_format < 3:
        state = _to_format_3(state)
    return state


def _to_format_2(state: Checkpoint, begun_by: str | None) -> Checkpoint:
    """Put the optimizer among the things that are kept, and complete the games."""
    training = state.header.training or {}
    weights = {name: array for name, array in state.tensors.items() if "/" not in name}
    kept, games = _part(state, "optimizer/"), _part(state, "tables/")
    if training.get("tables", 0) != checksum(games):
        raise BadValue("its tables are damaged")
    if any(name.partition("/")[0].isdecimal() for name in kept):  # A built-in trainer wrote it.
        stale = begun_by == "0.2.0" and _has_muon_for_a_lookup(weights, kept)
        kept = _kept_optimizer({} if stale else kept)
    games = _migrate_games(games)

    training = {
        "format": 2,
        "history": training["history"],
        "potentials": training.get("potentials"),
        "games": checksum(games),
    }
    tensors = weights | {f"kept/{name}": array for name, array in kept.items()}
    tensors |= {f"games/{name}": array for name, array in games.items()}
    return Checkpoint(state.header.model_copy(update={"training": training}), tensors)


def _to_format_3(state: Checkpoint) -> Checkpoint:
    """Give logits to the decisions that are not yet learned from."""
    training, games = state.header.training or {}, _part(state, "games/")
    if training.get("games") != checksum(games):
        raise BadValue("its tables are damaged")
    if "open/actions" in games:
        known = games["open/action_mask"], games["open/actions"], games["open/log_probs"]
        games["open/logits"] = _logits_that_fit(*known)
    if "waiting/action" in games:
        known = games["waiting/action_mask"], games["waiting/action"], games["waiting/log_prob"]
        games["waiting/logits"] = _logits_that_fit(*known)

    training = training | {"format": 3, "games": checksum(games)}
    tensors = dict(state.tensors) | {f"games/{name}": array for name, array in games.items()}
    return Checkpoint(state.header.model_copy(update={"training": training}), tensors)


def _logits_that_fit(masks: Array, actions: Array, log_probs: Array) -> Array:
    """Return logits that give each action its stored chance, and the other legal ones equal shares.

    The true ones are lost, with the weights that made these decisions.
    """
    others = (masks.sum(axis=1) - 1).clip(min=1)
    share = (-np.expm1(log_probs) / others).clip(min=1e-12)
    logits = np.where(masks, np.log(share)[:, None], -1e8).astype(np.float32)
    logits[np.arange(len(actions)), actions] = log_probs
    return logits


def fingerprints(versions: Iterable[Mapping[str, str]]) -> set[str]:
    """Return what 0.4.0 noted of a user's algorithm among a run's versions, in place of a copy."""
    return {seen["algorithm"] for seen in versions if "algorithm" in seen}


def fingerprints_differ(found: set[str]) -> bool:
    """Tell whether fingerprints show an edit. Each begins with the version of Python it is for."""
    return len(found) > len({fingerprint.partition(":")[0] for fingerprint in found})


def checksum(arrays: Mapping[str, Array]) -> int:
    """Return the CRC-32 of the games in a state. Safetensors has no checksum of its own."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(name.encode(), total)
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _part(state: Checkpoint, prefix: str) -> dict[str, Array]:
    return {k.removeprefix(prefix): x for k, x in state.tensors.items() if k.startswith(prefix)}


def _kept_optimizer(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Rewrite a built-in trainer's `PARAMETER/KEY` arrays as `run.keep("optimizer")` saves them."""
    kept: dict[str, Array] = {}
    outlines: dict[int, list[Any]] = {}
    for number, (name, array) in enumerate(sorted(arrays.items())):
        parameter, key = name.split("/")
        shape = [] if key == "step" else list(array.shape)
        tensor = ["tensor", number, array.dtype.name, shape, True]
        outlines.setdefault(int(parameter), ["dict"]).append([key, tensor])
        kept[f"optimizer/{number}"] = array.ravel().view(np.uint8)
    outline = ["dict", ["state", ["dict", *sorted(outlines.items())]]]
    return kept | {"optimizer/outline": np.frombuffer(json.dumps(outline).encode(), np.uint8)}


def _has_muon_for_a_lookup(weights: Mapping[str, Array], optimizer: Mapping[str, Array]) -> bool:
    """Tell whether Muon has momentum for a matrix without a bias, as an `EmbeddingBag` is.

    0.2.0 gave those to Muon, and today they are Adam's. Such moments must begin again.
    """
    momenta = {x.shape for name, x in optimizer.items() if name.endswith("/momentum_buffer")}
    return any(
        name.endswith(".weight") and name.removesuffix("weight") + "bias" not in weights
        for name, array in weights.items()
        if array.shape in momenta
    )


def _migrate_games(stored: dict[str, Array]) -> dict[str, Array]:
    """Complete the games under way, and the decisions in them that are not yet learned from."""
    if not stored:
        return {}
    # A user's algorithm kept the time of each open decision, and its observation. The built-in PPO
    # kept neither, so its few open decisions are not learned from.
    has_times = "open/input2" in stored and stored["open/input2"].dtype.kind == "i"
    dropped = ("waiting/next_",) if has_times else ("waiting/next_", "open/")
    games = {name: array for name, array in stored.items() if not name.startswith(dropped)}
    if "open/input0" in games:
        games["open/action_mask"] = games.pop("open/input0")
        games["open/observation"] = games.pop("open/input1")
        games["open/times"], games["open/movers"] = games.pop("open/input2").T
    if "waiting/action" in games:
        games["waiting/stake"] = np.ones_like(games["waiting/value"])
    games.setdefault("fresh", np.zeros(len(games["hands"]), PUBLIC)["fresh"])  # 0.2.0 had none.
    return games
