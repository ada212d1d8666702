"""The runs of a sweep: their settings, names and folders. What can be refused is refused here."""

import hashlib
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from golf_agents.methods import MAX_RUNS
from golf_agents.run_folders import CONFIG_FILE, POLICY_FILE, STATE_FILE, Overrides, parse_overrides
from golf_env.support import BadValue, whole_number, write_atomically
from golf_train.config import (
    Config,
    Source,
    changed,
    is_among,
    load_config,
    never_read,
    refuse_never_read,
    saved_config,
)
from golf_train.runs.folder import MEANS, conflicts, own_files
from golf_train.runs.setup import resolve
from golf_train.sweeps.variations import Variations, read_variations, value_text

BASE = "base"  # the name of the one group of a sweep that varies nothing
_DONE_FILE = ".done"
_LONGEST_FOLDER = 100


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """One run of a sweep. Its name is its folder's path inside the sweep's."""

    group: str
    arm: str | None
    setting: dict[str, Any]  # its arm's changes, and the value of each varied key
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
    config: Source,
    out: Path,
    overrides: Overrides,
    seeds: int,
    vary: Variations,
    arms: Mapping[str, Mapping[str, Any]],
) -> list[PlannedRun]:
    """Return the runs, seed by seed, so that a sweep cut short has a few of every setting."""
    fixed, varied = parse_overrides(overrides), read_variations(vary)
    _refuse_overlaps(list(fixed), varied, arms)
    count = whole_number("seeds", seeds, 1, 2**63) * math.prod(map(len, varied.values()))
    count *= len(arms) or 1
    if count > MAX_RUNS:
        raise BadValue(
            f"this sweep has {count:,} runs, and the limit is {MAX_RUNS:,}; "
            "give fewer seeds, arms or values"
        )
    names, settings, words = zip(*_settings(arms, varied), strict=True)

    configs = [load_config(config, _after(fixed, setting)) for setting in settings]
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

    configs = [
        _resolved(config, out / folder) for config, folder in zip(configs, folders, strict=True)
    ]
    configs = _with_keys_to_check(configs, [out / folder for folder in folders], settings)
    runs = []
    for seed in range(configs[0].seed, configs[0].seed + seeds):
        for number, group in enumerate(groups):
            name, seeded = (
                f"{folders[number]}/seed_{seed}",
                changed(configs[number], {"seed": seed}),
            )
            runs.append(
                PlannedRun(group, names[number], settings[number], name, out / name, seeded)
            )
    return runs


def _settings(
    arms: Mapping[str, Mapping[str, Any]], varied: Mapping[str, list[Any]]
) -> Iterator[tuple[str | None, dict[str, Any], list[str]]]:
    """Cross the arms with the varied values. Yield each arm, its changes and its words."""
    for arm in arms or [None]:
        for values in itertools.product(*varied.values()):
            row = dict(zip(varied, values, strict=True))
            words = [f"{key}={value_text(value)}" for key, value in row.items()]
            if arm is None:
                yield None, row, words or [BASE]
            else:
                yield arm, {**arms[arm], **row}, [arm, *words]


def _after(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Return both sets of changes, in the order in which a setting's own count last."""
    return {key: value for key, value in shared.items() if key not in own} | dict(own)


def _saved_run(setting_folder: Path) -> Path | None:
    """Return the folder of one of a setting's runs that has a save, if any has."""
    return min((path.parent for path in setting_folder.glob(f"seed_*/{STATE_FILE}")), default=None)


def _resolved(config: Config, setting_folder: Path) -> Config:
    with suppress(BadValue):  # An `init` that cannot be loaded fails its own runs, and no others.
        return resolve(config, _saved_run(setting_folder), {})[0]
    return config


def _with_keys_to_check(
    configs: list[Config], folders: list[Path], settings: Sequence[Mapping[str, Any]]
) -> list[Config]:
    """Refuse keys that nothing reads. One that all settings share need matter only to some.

    Return the configs with the chosen keys that each run must read. A sweep that has begun goes
    on with the shared keys that it has.
    """
    alike = len({config.algorithm for config in configs}) == 1
    begun = any(map(_saved_run, folders))
    unused = [never_read(config).keys() for config in configs]
    checked = []
    for config, setting, own_unused in zip(configs, settings, unused, strict=True):
        keys = set()
        for key in config.chosen_keys:
            unused_by_all = all(key in others for others in unused)
            shared_and_due = unused_by_all or (alike and key not in own_unused)
            if is_among(key, setting) or (shared_and_due and not begun):
                keys.add(key)
        checked.append(config.with_chosen_keys(frozenset(keys)))
        refuse_never_read(checked[-1])
    return checked


def check_folders(runs: Sequence[PlannedRun], resume: bool) -> None:
    """Raise if a folder holds a run that is not to be resumed, or that had other settings."""
    for run in runs:
        if not resume and own_files(run.path):
            raise BadValue(
                f"{run.path} already has a run; use --resume to go on with that sweep, "
                "or another folder"
            )
        saved = saved_config(run.path)
        if saved and (found := conflicts(saved, run.config, _free_keys(run.config))):
            key, (old, new) = next(iter(found.items()))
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
        # The network that a shared `init` brings is no varied key's doing.
        brought = ("network.",) if base.init and "init" not in run.setting else ()
        words = [
            f"{key} = {value_text(new)} in place of {value_text(old)}"
            for key, (old, new) in conflicts(base, run.config, brought).items()
            if key != "seed" and not is_among(key, run.setting)
        ]
        if words:
            changes = ", ".join(words)
            notes.append(f"Beside what is varied, {run.group} differs from {than}: {changes}.")
    return notes


def _holds_runs_of(folder: Path, config: Config, varied: Iterable[str]) -> bool:
    saved = load_config(min(folder.glob(f"seed_*/{CONFIG_FILE}")))
    in_varied = any(is_among(key, varied) for key in conflicts(saved, config, ()))
    return not (in_varied or conflicts(saved, config, (*_free_keys(config), "seed")))


def _free_keys(config: Config) -> tuple[str, ...]:
    """Return the keys in which a saved run may differ. With `init`, that decides the network."""
    return (*MEANS, "network.") if config.init else MEANS


def _refuse_overlaps(
    fixed: list[str], varied: Mapping[str, list[Any]], arms: Mapping[str, Mapping[str, Any]]
) -> None:
    of_arms = [key for changes in arms.values() for key in changes]
    if "seed" in (*varied, *of_arms):
        raise BadValue("seed cannot be varied; give --seeds, and --set seed=N for the first")
    taken = [*fixed, *of_arms]
    for key, values in varied.items():
        named = {name for value in values for name in parse_overrides({key: value})}
        if undone := [earlier for earlier in taken if is_among(earlier, named)]:
            raise BadValue(f"varying {key} would undo the setting {undone[0]}; leave one out")
        taken += named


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
