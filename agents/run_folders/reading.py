"""The layout of a run's folder, and the one reader of its files."""

import hashlib
import json
import os
import tomllib
from pathlib import Path
from typing import Any

from golf_agents.models.checkpoints import Checkpoint, CheckpointError
from golf_agents.run_folders.migration import migrate_config, migrate_state
from golf_env.support import BadValue, StrPath, concerning, first_shared, read_bytes, same_file

CONFIG_FILE = "config.toml"
VERSIONS_FILE = "versions.json"
POLICY_FILE = "policy.safetensors"
STATE_FILE = "state.safetensors"
CHECKPOINT_FOLDER = "checkpoints"
HISTORY_FILE = "progress.csv"
CURVE_FILE = "learning_curve.png"
TENSORBOARD_FOLDER = "tensorboard"
SOURCE_FOLDER = "sources"
DONE_FILE = ".done"  # It holds the `policy_digest` with which the run came to its end.

LOG_FILES = (HISTORY_FILE, CURVE_FILE, f"{TENSORBOARD_FOLDER}/events.out.tfevents.*")
# All that a run writes, but for hidden files. Nothing else in its folder is ever touched.
_OWN_FILES = (
    STATE_FILE,
    POLICY_FILE,
    *LOG_FILES,
    f"{CHECKPOINT_FOLDER}/step_*.safetensors",
    f"{SOURCE_FOLDER}/step_*/**/*.py",
    VERSIONS_FILE,
    CONFIG_FILE,
)

MAX_CONFIG_BYTES = 2**20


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


def checkpoint_path(folder: Path, steps: int) -> Path:
    """Return where a run keeps its policy as it was after these steps."""
    return folder / CHECKPOINT_FOLDER / f"step_{steps:012}.safetensors"


def run_checkpoints(folder: Path) -> dict[int, Path]:
    """Return the checkpoints in a run's folder by their steps, oldest first."""
    paths = (folder / CHECKPOINT_FOLDER).glob("step_*.safetensors")
    numbered = ((path.stem.removeprefix("step_"), path) for path in paths)
    return dict(sorted((int(steps), path) for steps, path in numbered if steps.isdecimal()))


def folder_of(checkpoint: Path) -> Path | None:
    """Return the folder of the run that a checkpoint belongs to, if it still lies in one."""
    if checkpoint.parent.name == CHECKPOINT_FOLDER:
        folder = checkpoint.parent.parent
    elif checkpoint.name in (POLICY_FILE, STATE_FILE):
        folder = checkpoint.parent
    else:
        return None
    return folder if (folder / CONFIG_FILE).is_file() else None


def stored_settings(checkpoint: StrPath) -> dict[str, Any] | None:
    """Return the config of the run that a checkpoint belongs to, if it still lies in one."""
    folder = folder_of(Path(checkpoint).resolve())
    return None if folder is None else read_settings(folder / CONFIG_FILE)


def read_settings(path: Path) -> dict[str, Any]:
    """Return the settings in a config file, a run's or a user's, as this release names them."""
    begun_by = _first_release(path.parent) if path.name == CONFIG_FILE else None
    with concerning(path):
        return migrate_config(_read_toml(path), begun_by)


def based_on(folder: Path) -> str | None:
    """Return the shipped config that a run began with: `""` if none, and `None` if not recorded."""
    with concerning(folder / CONFIG_FILE):
        return _read_toml(folder / CONFIG_FILE).get("based_on")


def policy_digest(folder: Path) -> bytes:
    """Return the SHA-256 of a run's policy, in hexadecimal digits."""
    with open(folder / POLICY_FILE, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def has_ended(folder: Path) -> bool:
    """Tell whether a run came to its end, by its budget or a stop, with the policy that it has."""
    try:
        return (folder / DONE_FILE).read_bytes() == policy_digest(folder)
    except FileNotFoundError:
        return False


def read_state(folder: Path) -> Checkpoint:
    """Return a run's saved state, as this release writes one. The file stays as it is."""
    state = Checkpoint.load(folder / STATE_FILE)
    begun_by = _first_release(folder)
    with concerning(folder / STATE_FILE, CheckpointError):
        return migrate_state(state, begun_by)


def versions_seen(folder: Path) -> list[dict[str, str]]:
    """Return each set of versions that has trained a run, oldest first."""
    path = folder / VERSIONS_FILE
    if not path.exists():
        return []
    try:
        return [dict(versions) for versions in json.loads(path.read_bytes())]
    except (TypeError, ValueError):
        raise BadValue(f"{path} is damaged; delete it to go on") from None


def _read_toml(path: Path) -> dict[str, Any]:
    data = read_bytes(path, MAX_CONFIG_BYTES)
    try:
        # Windows' editors and shells write a BOM, or UTF-16.
        settings = tomllib.loads(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError:
        raise BadValue("this is not UTF-8 text; save the file as UTF-8") from None
    if not settings:
        raise BadValue("the file has no settings")
    return settings


def _first_release(folder: Path) -> str | None:
    if not (folder / STATE_FILE).exists():  # A user's folder may have files of the same names.
        return None
    seen = versions_seen(folder)
    return seen[0].get("six-card-golf") if seen else None
