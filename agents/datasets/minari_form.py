"""A dataset as Minari stores it, with an episode for each seat of each game."""

import itertools
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from golf_agents.datasets import minari_process
from golf_agents.datasets.playing import Columns
from golf_agents.datasets.sizes import existing_folder
from golf_env import Rules
from golf_env.core import observation_bounds
from golf_env.support import Array, BadValue, brief, partial_in, require_extra

_ID = re.compile(r"(?:[-\w]{2,100}/)*[-\w]{1,100}-v[0-9]{1,9}")


def minari_folder(dataset_id: str) -> Path:
    """Return the folder that a new Minari dataset would have, or raise if it cannot be made."""
    require_extra("minari", "a Minari dataset")
    from minari.storage import get_dataset_path

    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id):
        raise BadValue(
            "a Minari ID is a name and a version, such as golf/champion-v0, "
            f"not {brief(dataset_id)}"
        )
    folder, namespaces = Path(get_dataset_path(dataset_id)), dataset_id.split("/")[:-1]
    if os.path.lexists(folder):
        raise BadValue(
            f"the Minari dataset {dataset_id} exists in {folder}; choose another name or version"
        )
    # Minari takes any folder that has `data` in it for a dataset, and looks no further.
    above = folder.parents[: len(namespaces)]
    if "data" in namespaces or any((up / "data").exists() for up in above):
        raise BadValue(
            f"Minari could not list {dataset_id}: a namespace cannot be a dataset, or be named data"
        )
    home = existing_folder(folder)
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise BadValue(f"cannot write {folder}: {home} must be a folder that is writable")
    return folder


def write_minari(
    dataset_id: str, about: Mapping[str, Any], round_scores: Array, pieces: Iterable[Columns]
) -> None:
    """Write pieces of whole games beside the dataset's place, and move the whole there."""
    folder = minari_folder(dataset_id)
    from minari.namespace import create_namespace, list_local_namespaces

    with partial_in(existing_folder(folder)) as partial:  # Minari passes over a hidden folder.
        partial.mkdir()
        _fill(partial / "data", dataset_id, about, round_scores, pieces)
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        partial.rename(folder)


def _fill(
    path: Path, dataset_id: str, about: Mapping[str, Any], scores: Array, pieces: Iterable[Columns]
) -> None:
    import minari
    from minari.dataset.minari_storage import MinariStorage

    rules = Rules(**about["rules"])
    keywords = about["rules"] | {name: about[name] for name in ("reward", "observation")}
    storage = MinariStorage.new(
        path,
        observation_space=gymnasium.spaces.Box(*observation_bounds(rules, about["observation"])),
        action_space=gymnasium.spaces.Discrete(rules.num_actions),
        env_spec=replace(gymnasium.spec("Golf-v0"), kwargs=keywords),
        data_format="hdf5",
    )
    storage.update_metadata(
        {
            "dataset_id": dataset_id,
            "minari_version": minari.__version__,
            "algorithm_name": " vs ".join(about["agents"]),
            "description": "The card game Golf. An episode is one seat's decisions in one game.",
            "golf": dict(about),
        }
    )
    episodes = (episode for piece in pieces for episode in _episodes(piece, rules.num_players))
    notes = (
        {"game": game, "seat": seat, "agent": about["agents"][seat], "score": int(total)}
        for (game, seat), total in np.ndenumerate(scores.sum(axis=1))
    )
    _store(path, itertools.chain(episodes, [None], notes, [None]))


def _store(path: Path, messages: Iterable[object]) -> None:
    """Send these to `minari_process`, and raise an `OSError` if it fails."""
    process = subprocess.Popen(
        [sys.executable, "-P", minari_process.__file__, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    assert process.stdin is not None
    try:
        for message in messages:
            data = pickle.dumps(message)
            try:
                process.stdin.write(data)
            except OSError:  # It has ended, and its output says why.
                break
    except BaseException:
        process.kill()
        raise
    finally:
        reason = process.communicate()[0].decode(errors="replace").strip()
    if process.returncode:
        raise OSError(reason or f"the process that wrote it ended with {process.returncode}")


def _episodes(arrays: Columns, players: int) -> Iterator[Any]:
    from minari.data_collector import EpisodeBuffer

    def with_end(name: str, rows: Array, filler: float = 0) -> Array:
        """Minari wants one observation and one info more than there are steps."""
        array = arrays[name]
        return np.concatenate([array[rows], np.full((1, *array.shape[1:]), filler, array.dtype)])

    arrays = {**arrays, "action_mask": arrays["action_mask"].view(np.int8)}  # as Golf-v0 has them
    episode = arrays["table"] * players + arrays["seat"]
    ends = np.bincount(episode - (first := int(episode.min()))).cumsum()
    fillers = {"action_mask": False, "action_values": np.nan, "intended_action": -1}
    for number, rows in enumerate(np.split(episode.argsort(kind="stable"), ends[:-1]), first):
        yield EpisodeBuffer(
            id=number,
            observations=with_end("observation", rows),
            actions=arrays["action"][rows],
            rewards=arrays["reward"][rows],
            terminations=arrays["terminated"][rows],
            truncations=np.zeros(rows.size, np.bool_),
            infos={n: with_end(n, rows, filler) for n, filler in fillers.items() if n in arrays},
        )
