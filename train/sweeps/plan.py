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
from golf_agents.run_folders import (
    CONFIG_FILE,
    POLICY_FILE,
    STATE_FILE,
    Overrides,
    has_ended,
    own_files,
    parse_overrides,
)
from golf_env.support import BadValue, flatten, whole_number
from golf_train.config import (
    Config,
    Source,
    changed,
    is_among,
    load_config,
    never_read,
    refuse_never_read,
    resumed_config,
    saved_config,
    shipped_name,
)
from golf_train.runs.folder import MEANS, conflicts
from golf_train.runs.own_algorithm import Algorithm, with_options
from golf_train.runs.own_code import own_algorithm
from golf_train.runs.setup import resolve
from golf_train.sweeps.variations import Variations, read_variations, value_text

BASE = "base"  # the name of the one group of a sweep that varies nothing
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
        """Whether the run came to its end, by its budget or because it was stopped on purpose."""
        return has_ended(self.path)

    @property
    def has_save(self) -> bool:
        """Whether the run has trained, and saved that."""
        return has_save(self.path)


def has_save(folder: Path) -> bool:
    """Tell whether the run in a folder has trained, and saved that."""
    return (folder / STATE_FILE).exists() or (folder / POLICY_FILE).exists()


def plan(
    config: Source,
    out: Path,
    overrides: Overrides,
    seeds: int,
    vary: Variations,
    arms: Mapping[str, Mapping[str, Any]],
    algorithm: Algorithm | str | None = None,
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

    groups = [" ".join(parts) for parts in words]
    folders = [out / name for name in _folders([",".join(parts) for parts in words])]
    changes = [_after(fixed, setting) for setting in settings]
    begun = zip(changes, map(_saved_run, folders), strict=True)
    earlier = _earlier_values(config, [(own, run) for own, run in begun if run])
    configs = [_load(config, own, earlier) for own in changes]
    complete = [_with_options(config, algorithm) for config in configs]
    _refuse_incomparable(groups, complete)
    # A setting keeps the folder that has its runs, under whichever spelling they were made.
    others = sorted(
        {path.parents[1] for path in out.glob(f"*/seed_*/{CONFIG_FILE}")} - set(folders)
    )
    for number, (wanted, setting) in enumerate(zip(complete, settings, strict=True)):
        for other in () if folders[number].exists() else others:
            if _holds_runs_of(other, wanted, setting):
                folders[number] = others.pop(others.index(other))
                break

    configs = [_resolved(*pair, algorithm) for pair in zip(configs, folders, strict=True)]
    configs = _with_keys_to_check(configs, folders, settings)
    runs, origin = [], shipped_name(config)
    for seed in range(configs[0].seed, configs[0].seed + seeds):
        for number, group in enumerate(groups):
            path = folders[number] / f"seed_{seed}"
            seeded = changed(configs[number], {"seed": seed})
            if seeded.is_own and has_save(path):  # It may have options that earlier seeds lacked.
                seeded = _with_options(seeded, algorithm, saved_config(path))
            name, seeded = f"{path.parent.name}/{path.name}", seeded.with_based_on(origin)
            runs.append(PlannedRun(group, names[number], settings[number], name, path, seeded))
    return runs


def _earlier_values(
    source: Source, begun: Iterable[tuple[Mapping[str, Any], Path]]
) -> dict[str, Any]:
    """Return the values that a shipped config had when the sweep began, where it has others now.

    Settings that have no run yet get them too, or they would differ in more than is varied.

    Args:
        begun: For each setting that has begun, its changes and the folder of one of its runs.
    """
    stored, revised = [], set[str]()
    for changes, folder in begun:
        today, resumed = load_config(source, changes), resumed_config(source, changes, folder)
        stored.append((flatten(resumed.model_dump()), parse_overrides(changes)))
        revised |= conflicts(today, resumed, ("seed", *_settled_later(today))).keys()
    earlier = {}
    for key in sorted(revised):
        values = [settings.get(key) for settings, own in stored if not is_among(key, own)]
        # Where runs disagree, an arm has changed and not the config, and `check_folders` says so.
        if values and values[0] is not None and all(value == values[0] for value in values):
            earlier[key] = values[0]
    return earlier


def _load(source: Source, changes: Mapping[str, Any], earlier: Mapping[str, Any]) -> Config:
    """Load a config with its `_earlier_values`, and with changes that count before those."""
    config, named = load_config(source, changes), parse_overrides(changes)
    kept = {key: value for key, value in earlier.items() if not is_among(key, named)}
    return changed(config, kept) if kept else config


def _settled_later(config: Config) -> tuple[str, ...]:
    """Return the keys that `resolve` fills in: from the algorithm's defaults, and from `init`."""
    return ("options.", "network.") if config.init else ("options.",)


def _with_options(
    config: Config, algorithm: Algorithm | str | None, saved: Config | None = None
) -> Config:
    """Check the options of a user's algorithm, and fill in their defaults."""
    learn = own_algorithm(config, algorithm)
    if learn is None or (saved and saved.algorithm != config.algorithm):
        return config
    return with_options(config, learn, saved)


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


def _resolved(config: Config, setting_folder: Path, algorithm: Algorithm | str | None) -> Config:
    with suppress(BadValue):  # An `init` that cannot be loaded fails its own runs, and no others.
        return resolve(config, _saved_run(setting_folder), {}, algorithm)[0]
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
        free = _free_keys(run.config)
        if not run.has_save:  # Mending what kept it from training may have changed its options.
            free += ("options.",)
        if saved and (found := conflicts(saved, run.config, free)):
            key, (old, new) = next(iter(found.items()))
            raise BadValue(
                f"cannot resume: {run.path} has {key} = {old!r}, not {new!r}; "
                "give the sweep's settings as they were, or another folder"
            )


def values_kept(
    runs: Sequence[PlannedRun], source: Source, fixed: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the `_earlier_values` that the runs which have begun keep."""
    begun = {run.group: run for run in runs if run.has_save}
    saved = [(_after(fixed, run.setting), run.path) for run in begun.values()]
    return _earlier_values(source, saved)


def side_effects(runs: Sequence[PlannedRun], source: Source, overrides: Overrides) -> list[str]:
    """Say what the varied keys change beside themselves, in the runs that have begun or will."""
    fixed = parse_overrides(overrides)
    try:
        base, than = _load(source, fixed, values_kept(runs, source, fixed)), "the config"
    except ValueError:  # It may need one of the varied keys.
        base, than = runs[0].config, runs[0].group
    notes = []
    for run in {run.group: run for run in runs}.values():
        # The algorithm's defaults, and the network of a shared `init`, are no varied key's doing.
        brought = ("network.",) if base.init and "init" not in run.setting else ()
        words = [
            f"{key} = {value_text(new)} in place of {value_text(old)}"
            for key, (old, new) in conflicts(base, run.config, ("options.", *brought)).items()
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
