"""A run's folder: who may write to it, and which config it belongs to."""

import json
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from golf_agents.evaluation import versions
from golf_agents.players import (
    CHECKPOINT_FOLDER,
    POLICY_FILE,
    AgentLike,
    agent_paths,
    run_checkpoints,
)
from golf_env.support import (
    BadValue,
    changed_keys,
    concerning,
    first_shared,
    same_file,
    write_atomically,
)
from golf_train.config import (
    FIRST_VERSION,
    Config,
    Source,
    load_as_of,
    load_config,
    read_config,
    stated_version,
    with_network_of,
)
from golf_train.overrides import Overrides

CONFIG_FILE = "config.toml"
VERSIONS_FILE = "versions.json"
STATE_FILE = "state.safetensors"
HISTORY_FILE = "progress.csv"
CURVE_FILE = "learning_curve.png"
TENSORBOARD_FOLDER = "tensorboard"

_LOGS = (HISTORY_FILE, CURVE_FILE, f"{TENSORBOARD_FOLDER}/events.out.tfevents.*")
# All that a run writes. Nothing else in its folder is ever touched.
_OWN_FILES = (
    STATE_FILE,
    POLICY_FILE,
    *_LOGS,
    f"{CHECKPOINT_FOLDER}/step_*.safetensors",
    VERSIONS_FILE,
    CONFIG_FILE,
)
# The keys that say how a run is carried out. They leave the runs of a sweep's group alike.
MEANS = ("device", "threads", "callbacks", "rllib.")
_MAY_CHANGE = (*MEANS, "steps", "save_every", "eval.")
_LIBRARIES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "pettingzoo")


def lock(folder: Path) -> Any:
    """Create the folder, and take a lock that ends with this process, however that ends."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise BadValue(f"{folder} is a file; a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    held = FileLock(folder / ".lock", timeout=0)
    try:
        held.acquire()
    except Timeout:
        raise BadValue(f"another process is training in {folder}") from None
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
    if not (folder / CONFIG_FILE).is_file():
        raise BadValue(f"there is no run to resume in {folder}: it has no {CONFIG_FILE}")
    if (folder / POLICY_FILE).exists() and not (folder / STATE_FILE).exists():
        raise BadValue(f"cannot resume: {folder} has a policy, but its {STATE_FILE} is gone")
    if len(run_checkpoints(folder)) > 1 and not (folder / STATE_FILE).exists():
        raise BadValue(f"cannot resume: {folder} has checkpoints, but its {STATE_FILE} is gone")
    if problem := conflict(load_config(folder / CONFIG_FILE), config):
        raise BadValue(f"{problem}; to go on as it was, give {folder / CONFIG_FILE} as the config")


def saved_config(folder: Path) -> Config | None:
    """Return the config of the run in a folder, if there is one."""
    return load_config(folder / CONFIG_FILE) if (folder / CONFIG_FILE).is_file() else None


def begun_by(folder: Path) -> str:
    """Return the release that began a run. Up to 0.2.0, only its list of versions said so."""
    if version := stated_version(read_config(folder / CONFIG_FILE)):
        return str(version)
    first = next(iter(_versions_seen(folder)), {})
    return FIRST_VERSION if first.get("six-card-golf") == FIRST_VERSION else "0.2.0"


def as_begun(folder: Path, source: Source, overrides: Overrides) -> Config:
    """Read a config as it was read when the run in a folder began."""
    config = load_as_of(begun_by(folder), source, overrides)
    saved = load_config(folder / CONFIG_FILE)
    return with_network_of(config, saved.network) if config.init else config


def conflicts(old: Config, new: Config, free: tuple[str, ...]) -> dict[str, tuple[Any, Any]]:
    """Return both values of each key in which configs differ, unless it begins as a free one."""
    changed = changed_keys(old.model_dump(), new.model_dump())
    return {key: both for key, both in changed.items() if not key.startswith(free)}


def conflict(saved: Config, config: Config) -> str | None:
    """Say in what a config differs too much from that of a run to go on with it, if it does."""
    for key, (old, new) in conflicts(saved, config, _MAY_CHANGE).items():
        return f"cannot resume: the run has {key} = {old!r}, not {new!r}"
    return None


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


def prepare(folder: Path, config: Config, resume: bool, version: str) -> None:
    """Clear out an old run unless it is resumed, and write down the config and the versions."""
    for path in (*folder.glob(".*.partial"), *folder.glob(f"{CHECKPOINT_FOLDER}/.*.partial")):
        path.unlink()
    for path in () if resume else own_files(folder):
        try:
            path.unlink()
        except OSError as error:
            if not any(map(path.match, _LOGS)):
                raise
            warnings.warn(f"cannot remove the old log {path}: {error.strerror}", stacklevel=2)
    (folder / CHECKPOINT_FOLDER).mkdir(exist_ok=True)
    if not resume or load_config(folder / CONFIG_FILE) != config:
        with concerning("the config cannot be saved"):
            text = tomli_w.dumps({"version": version} | config.model_dump()).encode()
        write_atomically(folder / CONFIG_FILE, text)

    # A run that is resumed after an upgrade keeps every set of versions that it has seen.
    seen = _versions_seen(folder)
    now = versions([*_LIBRARIES, *["ray"] * (config.algorithm == "rllib")])
    if now not in seen:
        write_atomically(folder / VERSIONS_FILE, json.dumps([*seen, now], indent=2).encode())


def _versions_seen(folder: Path) -> list[dict[str, str]]:
    path = folder / VERSIONS_FILE
    try:
        return list(map(dict, json.loads(path.read_bytes()))) if path.exists() else []
    except (TypeError, ValueError):
        raise BadValue(f"{path} is damaged; delete it to go on") from None


def own_files(folder: Path) -> list[Path]:
    """Return the files of the run that is in a folder."""
    return [path for pattern in _OWN_FILES for path in sorted(folder.glob(pattern))]


def owns(folder: Path, path: Path) -> bool:
    """Tell whether a path is one that a run in this folder has written, or may write."""
    real = Path(os.path.realpath(path))
    return first_shared([path], own_files(folder)) is not None or any(
        real.match(pattern) and same_file(real.parents[pattern.count("/")], folder)
        for pattern in _OWN_FILES
    )


def agent_files(agent: AgentLike) -> list[Path]:
    """Return the files behind an agent. A run's folder stands for all of that run's files."""
    return [
        file
        for path in agent_paths(agent)
        for file in (own_files(path) if path.is_dir() else [path])
    ]
