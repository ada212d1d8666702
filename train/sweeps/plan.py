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

from golf_agents.methods import MAX_RUNS
from golf_agents.players import POLICY_FILE
from golf_env.support import BadType, BadValue, brief, whole_number, write_atomically
from golf_train.config import Config, Source, load_config, with_network_of
from golf_train.overrides import (
    QUOTED,
    Overrides,
    parse_overrides,
    parse_value,
    plain_key,
    split_setting,
)
from golf_train.runs.folder import CONFIG_FILE, MEANS, conflicts, own_files, saved_config

Variations: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[str]

BASE = "base"  # the name of the one group of a sweep that varies nothing
_DONE_FILE = ".done"
_LONGEST_FOLDER = 100
_QUOTED_OR_ONE = re.compile(f"{QUOTED}|.", re.DOTALL)


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """One run of a sweep. Its name is its folder's path inside the sweep's."""

    group: str
    setting: dict[str, Any]  # the value of each varied key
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

    @property
    def as_trained(self) -> Config:
        """The config, with the network that `init` has brought, once the run has begun."""
        saved = saved_config(self.path) if self.config.init else None
        return with_network_of(self.config, saved.network) if saved else self.config

    def mark_done(self) -> None:
        """Note the end, which the steps alone do not show if a callback ended the run early."""
        write_atomically(self.path / _DONE_FILE, self._digest())

    def _digest(self) -> bytes:
        return hashlib.sha256((self.path / POLICY_FILE).read_bytes()).hexdigest().encode()


def plan(
    config: Source,
    out: Path,
    overrides: Overrides,
    seeds: int,
    vary: Variations,
) -> list[PlannedRun]:
    """Return the runs, seed by seed, so that a sweep cut short has a few of every setting."""
    fixed, varied = parse_overrides(overrides), _variations(vary)
    _refuse_overlaps(list(fixed), list(varied))
    count = whole_number("seeds", seeds, 1, 2**63) * math.prod(map(len, varied.values()))
    if count > MAX_RUNS:
        raise BadValue(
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
    folders = _folders([",".join(parts) for parts in words])
    # A setting keeps the folder that has its runs, under whichever spelling they were made.
    others = sorted({path.parts[-3] for path in out.glob(f"*/seed_*/{CONFIG_FILE}")} - set(folders))
    for number, (wanted, setting) in enumerate(zip(configs, settings, strict=True)):
        for other in () if (out / folders[number]).exists() else others:
            if _holds_runs_of(out / other, wanted, setting):
                folders[number] = others.pop(others.index(other))
                break
    first = configs[0].seed
    return [
        PlannedRun(
            group, row, name := f"{folder}/seed_{seed}", out / name, read(row | {"seed": seed})
        )
        for seed in range(first, first + seeds)
        for group, folder, row in zip(groups, folders, settings, strict=True)
    ]


def check_folders(runs: Sequence[PlannedRun], resume: bool) -> None:
    """Raise if a folder holds a run that is not to be resumed, or that had other settings."""
    for run in runs:
        if not resume and own_files(run.path):
            raise BadValue(
                f"{run.path} already has a run; use --resume to go on with that sweep, "
                "or another folder"
            )
        if saved := saved_config(run.path):
            for key, (old, new) in _conflicts(saved, run.config, ()).items():
                raise BadValue(
                    f"cannot resume: {run.path} has {key} = {old!r}, not {new!r}; "
                    "give the sweep's settings as they were, or another folder"
                )


def side_effects(runs: Sequence[PlannedRun], source: Source, overrides: Overrides) -> list[str]:
    """Say what the varied keys change beside themselves, in the runs that have begun or will."""
    try:
        base, than = load_config(source, overrides), "the config"
    except ValueError:  # It may need one of the varied keys.
        base, than = runs[0].config, runs[0].group
    notes = []
    for run in {run.group: run for run in runs}.values():
        saved = saved_config(run.path) if "init" in run.setting else None
        config = saved or run.config  # A saved one has the network that `init` brought.
        words = [
            f"{key} = {_text(new)} in place of {_text(old)}"
            for key, (old, new) in conflicts(base, config, ()).items()
            if key != "seed" and not _among(key, run.setting)
        ]
        if words:
            changes = ", ".join(words)
            notes.append(f"Beside what is varied, {run.group} differs from {than}: {changes}.")
    return notes


def _holds_runs_of(folder: Path, config: Config, varied: Iterable[str]) -> bool:
    saved = load_config(min(folder.glob(f"seed_*/{CONFIG_FILE}")))
    return not _conflicts(saved, config, varied).keys() - {"seed"}


def _conflicts(saved: Config, given: Config, varied: Iterable[str]) -> dict[str, tuple[Any, Any]]:
    found = conflicts(saved, given, (*MEANS, *["network."] * bool(given.init)))  # `init` brings it.
    return found | {k: both for k, both in conflicts(saved, given, ()).items() if _among(k, varied)}


def _among(key: str, tables: Iterable[str]) -> bool:
    return any(f"{key}.".startswith(f"{table}.") for table in tables)


def _variations(vary: Variations) -> dict[str, list[Any]]:
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        pairs = [_parse(text) for text in ([vary] if isinstance(vary, str) else vary)]
    found: dict[str, list[Any]] = {}
    for key, values in pairs:
        if not isinstance(key, str) or not isinstance(values, list | tuple | range | np.ndarray):
            raise BadType(f"vary needs a list of values for {brief(key)}, not {brief(values)}")
        if (key := plain_key(key)) in found:
            raise BadValue(f"{key} is varied twice; give all its values at once")
        if not 1 <= len(values) <= MAX_RUNS:
            raise BadValue(f"{key} must have 1 to {MAX_RUNS:,} values, not {len(values):,}")
        found[key] = [_plain(value) for value in values]
    return found


def _parse(text: str) -> tuple[str, list[Any]]:
    """Read `key=a,b`. A comma inside brackets, braces or quotes belongs to a value."""
    key, rest = split_setting(text) if "=" in str(text)[1:] else ("", "")
    if not rest:
        raise BadValue(f"what to vary must look like key=value,value, not {brief(text)}")
    values, depth = [""], 0
    for token in _QUOTED_OR_ONE.findall(rest):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return key, [parse_value(value.strip()) for value in values]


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
        raise BadValue("seed cannot be varied; give --seeds, and --set seed=N for the first")
    for number, key in enumerate(varied):
        for earlier in (*fixed, *varied[:number]):
            if _among(earlier, [key]):
                raise BadValue(f"varying {key} would undo the setting {earlier}; leave one out")


def _refuse_incomparable(groups: list[str], configs: list[Config]) -> None:
    seen: dict[str, str] = {}
    for group, config in zip(groups, configs, strict=True):
        if config.game_rules != configs[0].game_rules:
            raise BadValue(
                f"{groups[0]} and {group} have different rules, so their runs could not be "
                "compared; make one sweep for each set of rules"
            )
        if config.eval.against != configs[0].eval.against:
            raise BadValue("eval.against cannot be varied: all runs must meet the same opponent")
        for mark in (group, repr(config.model_dump())):
            if mark in seen:
                raise BadValue(f"{seen[mark]} and {group} are the same setting; leave one out")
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
