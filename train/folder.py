"""A run's folder: who may write to it, and which config it belongs to."""

import json
from pathlib import Path
from typing import Any

import tomli_w

from golf_agents.evaluation.result import versions
from golf_agents.loading import CHECKPOINT_FOLDER, POLICY_FILE
from golf_env.files import write_atomically
from golf_train.config import Config, load_config

CONFIG_FILE = "config.toml"
VERSIONS_FILE = "versions.json"
STATE_FILE = "state.safetensors"
HISTORY_FILE = "progress.csv"
CURVE_FILE = "learning_curve.png"
TENSORBOARD_FOLDER = "tensorboard"

# All that a run writes. Nothing else in its folder is ever touched.
_OWN_FILES = (
    STATE_FILE,
    POLICY_FILE,
    HISTORY_FILE,
    CURVE_FILE,
    f"{CHECKPOINT_FOLDER}/step_*.safetensors",
    f"{TENSORBOARD_FOLDER}/events.out.tfevents.*",
    VERSIONS_FILE,
    CONFIG_FILE,
)
_MAY_CHANGE = ("steps", "device", "threads", "save_every", "eval.", "rllib.")
_LIBRARIES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "pettingzoo")


def lock(folder: Path) -> Any:
    """Create the folder, and take a lock that ends with this process, however that ends."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    held = FileLock(folder / ".lock", timeout=0)
    try:
        held.acquire()
    except Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    return held


def check(folder: Path, config: Config, resume: bool, overwrite: bool) -> None:
    """Raise unless this config may start, or go on, in this folder."""
    if resume and overwrite:
        raise ValueError("give either --resume or --overwrite, not both")
    if not resume:
        if (found := _own_files(folder)) and not overwrite:
            raise ValueError(
                f"{folder} already has {found[0].relative_to(folder)}; "
                "use --resume to go on with that run, --overwrite to replace it, or another folder"
            )
        return
    if not (folder / CONFIG_FILE).is_file():
        raise ValueError(f"there is no run to resume in {folder}: it has no {CONFIG_FILE}")
    if (folder / POLICY_FILE).exists() and not (folder / STATE_FILE).exists():
        raise ValueError(f"cannot resume: {folder} has a policy, but its {STATE_FILE} is gone")
    saved, given = _flat(load_config(folder / CONFIG_FILE).model_dump()), _flat(config.model_dump())
    for key in sorted(saved.keys() | given.keys()):
        if saved.get(key) != given.get(key) and not key.startswith(_MAY_CHANGE):
            raise ValueError(
                f"cannot resume: the run has {key} = {saved.get(key)!r}, not {given.get(key)!r}; "
                f"to go on as it was, give {folder / CONFIG_FILE} as the config"
            )


def prepare(folder: Path, config: Config, resume: bool) -> None:
    """Clear out an old run unless it is resumed, and write down the config and the versions."""
    for path in (*folder.glob(".*.partial"), *folder.glob(f"{CHECKPOINT_FOLDER}/.*.partial")):
        path.unlink()
    for path in () if resume else _own_files(folder):
        path.unlink()
    (folder / CHECKPOINT_FOLDER).mkdir(exist_ok=True)
    write_atomically(folder / CONFIG_FILE, tomli_w.dumps(config.model_dump()).encode())

    # A run that is resumed after an upgrade keeps every set of versions that it has seen.
    path = folder / VERSIONS_FILE
    try:
        seen = list(json.loads(path.read_bytes())) if path.exists() else []
    except (TypeError, ValueError):
        raise ValueError(f"{path} is damaged; delete it to go on") from None
    now = versions([*_LIBRARIES, *["ray"] * (config.algorithm == "rllib")])
    if now not in seen:
        write_atomically(path, json.dumps([*seen, now], indent=2).encode())


def _own_files(folder: Path) -> list[Path]:
    return [path for pattern in _OWN_FILES for path in sorted(folder.glob(pattern))]


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
