"""Writing to a run's folder: who may, which config it belongs to, and what it replaces."""

import json
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from golf_agents.evaluation import versions
from golf_agents.players import AgentLike, agent_files
from golf_agents.run_folders import (
    CHECKPOINT_FOLDER,
    CONFIG_FILE,
    DONE_FILE,
    LOG_FILES,
    POLICY_FILE,
    STATE_FILE,
    VERSIONS_FILE,
    based_on,
    has_ended,
    own_files,
    policy_digest,
    run_checkpoints,
    versions_seen,
)
from golf_env.support import (
    VERSION,
    BadValue,
    CannotLock,
    changed_keys,
    concerning,
    first_shared,
    partial_in,
    take_lock,
    write_atomically,
)
from golf_train.config import Config, saved_config

# The keys that say how a run is carried out. They leave the runs of a sweep's group alike.
MEANS = ("device", "threads", "callbacks", "rllib.")
_MAY_CHANGE = (*MEANS, "steps", "save_every", "eval.")
_LIBRARIES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "pettingzoo")


def lock(folder: Path) -> Any:
    """Create the folder, and take a lock that ends with this process, however that ends."""
    if folder.exists() and not folder.is_dir():
        raise BadValue(f"{folder} is a file; a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = take_lock(folder / ".lock")
    except CannotLock:
        raise BadValue(
            f"{folder} is on a file system that cannot lock files; give --out on a local disk, or "
            "mount that one with flock"
        ) from None
    if held is None:
        raise BadValue(f"another process is training in {folder}")
    return held


def check(folder: Path, config: Config, resume: bool, overwrite: bool) -> None:
    """Raise unless this config may start, or go on, in this folder."""
    if resume and overwrite:
        raise BadValue("give either --resume or --overwrite, not both")
    if not resume:
        if (found := own_files(folder)) and not overwrite:
            raise BadValue(
                f"{folder} already has {found[0].relative_to(folder)}; "
                "use --resume to go on with that run, --overwrite to replace it, or another folder"
            )
        return
    saved = saved_config(folder)
    if saved is None:
        raise BadValue(f"there is no run to resume in {folder}: it has no {CONFIG_FILE}")
    if (folder / POLICY_FILE).exists() and not (folder / STATE_FILE).exists():
        raise BadValue(f"cannot resume: {folder} has a policy, but its {STATE_FILE} is gone")
    if len(run_checkpoints(folder)) > 1 and not (folder / STATE_FILE).exists():
        raise BadValue(f"cannot resume: {folder} has checkpoints, but its {STATE_FILE} is gone")
    if problem := conflict(saved, config):
        raise BadValue(f"{problem}; to go on as it was, give {folder / CONFIG_FILE} as the config")


def conflicts(old: Config, new: Config, free: tuple[str, ...]) -> dict[str, tuple[Any, Any]]:
    """Return both values of each key in which configs differ, unless it begins as a free one."""
    changed = changed_keys(old.model_dump(), new.model_dump())
    return {key: both for key, both in changed.items() if not key.startswith(free)}


def conflict(saved: Config, config: Config) -> str | None:
    """Say in what a config differs too much from that of a run to go on with it, if it does."""
    found = conflicts(saved, config, _MAY_CHANGE)
    if not found:
        return None
    key, (old, new) = next(iter(found.items()))
    return f"cannot resume: the run has {key} = {old!r}, not {new!r}"


def check_inputs(
    folder: Path, config_file: Path | None, agents: Iterable[AgentLike], resume: bool
) -> None:
    """Raise if the run would replace or remove a file that it reads."""
    inputs = [path for agent in agents for path in agent_files(agent)]
    if resume:  # It keeps its checkpoints, and is meant to be given its own config.
        outputs = [folder / POLICY_FILE, folder / STATE_FILE]
    else:
        inputs, outputs = [*inputs, *filter(None, [config_file])], own_files(folder)
    if shared := first_shared(inputs, outputs):
        raise BadValue(
            f"the run in {folder} would write over its own input {shared}; "
            "choose another folder, or use a copy of that file"
        )


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder for a new run's first save, which then takes the old run's place.

    If the block fails, the old run stays whole.
    """
    with partial_in(folder) as staging:
        try:
            staging.mkdir()
            yield staging
        except OSError as error:
            problem = f"cannot write the new run ({error.strerror}), so the old one stays"
            raise OSError(error.errno, problem, os.fspath(folder)) from error
        cleared = False
        try:
            _clear(folder)
            cleared = True
            _move_run(staging, folder)
        except KeyboardInterrupt:  # Half of each run would be of no use.
            if not cleared:
                _clear(folder)
            _move_run(staging, folder)
            raise


def _move_run(source: Path, folder: Path) -> None:
    """Move a run's files. The state comes last, so that it is never there without the rest."""
    (folder / CHECKPOINT_FOLDER).mkdir(exist_ok=True)
    for path in reversed(own_files(source)):
        target = folder / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)


def _clear(folder: Path) -> None:
    (folder / DONE_FILE).unlink(missing_ok=True)
    for path in own_files(folder):
        try:
            path.unlink()
        except OSError as error:
            if not any(map(path.match, LOG_FILES)):
                raise
            warnings.warn(f"cannot remove the old log {path}: {error.strerror}", stacklevel=2)


def prepare(folder: Path, config: Config) -> None:
    """Write down a run's config and the versions that train it, unless they stand there."""
    (folder / CHECKPOINT_FOLDER).mkdir(exist_ok=True)
    seen = versions_seen(folder)
    saved = saved_config(folder)
    if saved != config:
        heading = {"version": VERSION}
        origin = config.based_on if saved is None else based_on(folder)
        if origin is not None:
            heading["based_on"] = origin
        with concerning("the config cannot be saved"):
            text = tomli_w.dumps(heading | config.model_dump()).encode()
        write_atomically(folder / CONFIG_FILE, text)

    # A run that is resumed after an upgrade keeps every set of versions that it has seen.
    libraries = [*_LIBRARIES, "ray"] if config.algorithm == "rllib" else _LIBRARIES
    now = versions(libraries)
    if now not in seen:
        write_atomically(folder / VERSIONS_FILE, json.dumps([*seen, now], indent=2).encode())


def mark_ended(folder: Path) -> None:
    """Note that a run has come to its end, which its steps do not show if it was stopped."""
    if not has_ended(folder):
        write_atomically(folder / DONE_FILE, policy_digest(folder))
