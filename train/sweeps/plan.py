"""The runs of a sweep: their settings, names and folders. What can be refused is refused here."""

import copy
import hashlib
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from golf_agents.evaluation import MAX_RUNS, flatten
from golf_agents.players import POLICY_FILE
from golf_env.support import StrPath, brief, whole_number, write_atomically
from golf_train.config import Config, Overrides, load_config, parse_overrides
from golf_train.runs.folder import CONFIG_FILE, own_files

Variations: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[str]

BASE = "base"  # the name of the one group of a sweep that varies nothing
_DONE_FILE = ".done"
_LONGEST_FOLDER = 100
# Of what `train` lets change on resuming, these leave the runs of a group alike.
_MAY_CHANGE = ("device", "threads", "callbacks", "rllib.")
_QUOTED_OR_ONE = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


@dataclass(frozen=True)
class Trial:
    """One run of a sweep. Its name is its folder's path inside the sweep's."""

    group: str
    name: str
    path: Path
    config: Config

    @property
    def done(self) -> bool:
        """Whether the trainer came to its end, with the policy that is there now."""
        try:
            return (self.path / _DONE_FILE).read_bytes() == self._digest()
        except FileNotFoundError:
            return False

    def mark_done(self) -> None:
        """Note the end, which the steps alone do not show if a callback ended the run early."""
        write_atomically(self.path / _DONE_FILE, self._digest())

    def _digest(self) -> bytes:
        return hashlib.sha256((self.path / POLICY_FILE).read_bytes()).hexdigest().encode()


def plan(
    config: StrPath | Mapping[str, Any] | Config,
    out: Path,
    overrides: Overrides,
    seeds: int,
    vary: Variations,
) -> list[Trial]:
    """Return the runs, seed by seed, so that a sweep cut short has a few of every setting."""
    fixed, varied = parse_overrides(overrides), _variations(vary)
    _refuse_overlaps(list(fixed), list(varied))
    count = whole_number("seeds", seeds, 1, 2**63) * math.prod(map(len, varied.values()))
    if count > MAX_RUNS:
        raise ValueError(
            f"this sweep has {count:,} runs, and the limit is {MAX_RUNS:,}; "
            "give fewer seeds or values"
        )
    settings = [dict(zip(varied, row, strict=True)) for row in itertools.product(*varied.values())]

    def read(setting: dict[str, Any]) -> Config:
        return load_config(config, copy.deepcopy(fixed | setting))

    configs = list(map(read, settings))
    words = [[f"{key}={_text(x)}" for key, x in row.items()] or [BASE] for row in settings]
    groups = [" ".join(parts) for parts in words]
    _refuse_incomparable(groups, configs)
    folders, first = _folders([",".join(parts) for parts in words]), configs[0].seed
    return [
        Trial(group, name := f"{folder}/seed_{seed}", out / name, read(setting | {"seed": seed}))
        for seed in range(first, first + seeds)
        for group, folder, setting in zip(groups, folders, settings, strict=True)
    ]


def check_folders(trials: Sequence[Trial], resume: bool) -> None:
    """Raise if a folder holds a run that is not to be resumed, or that had other settings."""
    for trial in trials:
        if not resume and own_files(trial.path):
            raise ValueError(
                f"{trial.path} already has a run; use --resume to go on with that sweep, "
                "or another folder"
            )
        if not (trial.path / CONFIG_FILE).is_file():
            continue
        saved = flatten(load_config(trial.path / CONFIG_FILE).model_dump())
        given = flatten(trial.config.model_dump())
        free = (*_MAY_CHANGE, *["network."] * bool(trial.config.init))  # `init` brings its own.
        for key in sorted(saved.keys() | given.keys()):
            if saved.get(key) != given.get(key) and not key.startswith(free):
                raise ValueError(
                    f"cannot resume: {trial.path} has {key} = {saved.get(key)!r}, not "
                    f"{given.get(key)!r}; give the sweep's settings as they were, or another folder"
                )


def _variations(vary: Variations) -> dict[str, list[Any]]:
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        pairs = [_parse(text) for text in ([vary] if isinstance(vary, str) else vary)]
    found: dict[str, list[Any]] = {}
    for key, values in pairs:
        if not isinstance(key, str) or not isinstance(values, list | tuple | range | np.ndarray):
            raise TypeError(f"vary needs a list of values for {brief(key)}, not {brief(values)}")
        if key in found:
            raise ValueError(f"{key} is varied twice; give all its values at once")
        if not 1 <= len(values) <= MAX_RUNS:
            raise ValueError(f"{key} must have 1 to {MAX_RUNS:,} values, not {len(values):,}")
        found[key] = [_plain(value) for value in values]
    return found


def _parse(text: str) -> tuple[str, list[Any]]:
    """Read `key=a,b`. A comma inside brackets, braces or quotes belongs to a value."""
    key, equals, rest = (part.strip() for part in str(text).partition("="))
    if not (key and equals and rest):
        raise ValueError(f"what to vary must look like key=value,value, not {brief(text)}")
    values, depth = [""], 0
    for token in _QUOTED_OR_ONE.findall(rest):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return key, [parse_overrides([f"{key}={value}"])[key] for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _refuse_overlaps(fixed: list[str], varied: list[str]) -> None:
    if "seed" in varied:
        raise ValueError("seed cannot be varied; give --seeds, and --set seed=N for the first")
    for number, key in enumerate(varied):
        for earlier in (*fixed, *varied[:number]):
            if f"{earlier}.".startswith(f"{key}."):
                raise ValueError(f"varying {key} would undo the setting {earlier}; leave one out")


def _refuse_incomparable(groups: list[str], configs: list[Config]) -> None:
    seen: dict[str, str] = {}
    for group, config in zip(groups, configs, strict=True):
        if config.game_rules != configs[0].game_rules:
            raise ValueError(
                f"{groups[0]} and {group} have different rules, so their runs could not be "
                "compared; make one sweep for each set of rules"
            )
        if config.eval.against != configs[0].eval.against:
            raise ValueError("eval.against cannot be varied: all runs must meet the same opponent")
        for mark in (group, config.model_dump_json()):
            if mark in seen:
                raise ValueError(f"{seen[mark]} and {group} are the same setting; leave one out")
            seen[mark] = group


def _folders(names: list[str]) -> list[str]:
    """Name a folder for each setting, in characters that are safe in any shell and file system."""
    spellings, folders = Counter(name.lower() for name in names), []
    for name in names:
        safe = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", name)[:_LONGEST_FOLDER].rstrip(".")
        if safe != name or spellings[name.lower()] > 1:
            safe = f"{safe.rstrip('_')}_{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"
        folders.append(safe)
    return folders
