"""Trains a sweep's runs on a Ray cluster, whose nodes need share no disk.

A task trains in a temporary folder of its node, from a copy of the run's last save, and sends each
new save back. So the sweep's folder is written by one process alone, and always can be resumed.
"""

import tempfile
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import ray
from ray.exceptions import NodeDiedError, ObjectLostError, RayError, WorkerCrashedError

from golf_agents import Agent, load
from golf_agents.players import NeedsNetwork, is_built_in
from golf_agents.run_folders import POLICY_FILE, SOURCE_FOLDER, STATE_FILE, own_files, read_state
from golf_env.support import BadValue, describe, write_atomically
from golf_train.config import Config
from golf_train.rllib.cluster import ray_session
from golf_train.runs.own_code import own_class
from golf_train.runs.sources import keep_sources
from golf_train.sweeps.edits import own_code_of
from golf_train.sweeps.local import Ending, attempt
from golf_train.sweeps.plan import PlannedRun

# The contents of a run's files, by their paths inside its folder.
Files: TypeAlias = dict[str, bytes]
Stamps: TypeAlias = dict[Path, tuple[int, int, int]]

_TRIES = 3
_POLL_SECONDS = 1


def train_on_ray(
    runs: Sequence[PlannedRun], keywords: Mapping[str, Any], count: int | None, address: str
) -> Generator[tuple[PlannedRun, Ending], None, None]:
    """Yield each run as it ends, with `count` under way at a time, or as many as there are CPUs."""
    with ray_session(address, 0, "ray"):
        _check_resources(runs)
        waiting, tries = deque(runs), Counter[str]()
        busy: dict[Any, PlannedRun] = {}
        try:
            while waiting or busy:
                if waiting and len(busy) < (count or ray.cluster_resources().get("CPU") or 1):
                    run = waiting.popleft()
                    try:
                        busy[_submit(run, keywords)] = run
                    except (OSError, TypeError, ValueError) as error:
                        yield run, Ending(str(error))
                    continue
                for task in ray.wait(list(busy), timeout=_POLL_SECONDS)[0]:
                    run = busy[task]
                    try:
                        message = ray.get(next(task))
                        if not isinstance(message, Ending):
                            _write(run.path, message)
                            continue
                    except (NodeDiedError, ObjectLostError, WorkerCrashedError):
                        tries[run.name] += 1
                        if tries[run.name] < _TRIES:
                            waiting.appendleft(busy.pop(task))
                            continue
                        message = Ending(f"its process or its node was lost {_TRIES} times")
                    except (OSError, RayError) as error:
                        ray.cancel(task, force=True)
                        message = Ending(describe(getattr(error, "cause", error)))
                    yield busy.pop(task), message
        finally:
            for task in busy:
                ray.cancel(task, force=True)


def _check_resources(runs: Sequence[PlannedRun]) -> None:
    """Raise for what no node has: Ray would wait for it for ever."""
    if not _most("CPU"):
        raise BadValue("the Ray cluster has no CPUs; add a node that has")
    if any(run.config.device == "cuda" for run in runs) and not _most("GPU"):
        raise BadValue('device is "cuda", but the Ray cluster has no GPU; use "cpu"')


def _most(resource: str) -> float:
    return float(max(node["Resources"].get(resource, 0) for node in ray.nodes() if node["Alive"]))


def _submit(run: PlannedRun, keywords: Mapping[str, Any]) -> Any:
    config = run.config
    agents = _from_files(config, keywords["network"])
    # The copy is made here, as a node gets a script's functions without the script's file.
    code = own_code_of(config, keywords)
    goes_on = code.resumable and (run.path / STATE_FILE).exists()
    keep_sources(run.path, read_state(run.path).header.steps if goes_on else 0, code.sources)
    task = ray.remote(
        num_cpus=min(config.threads, _most("CPU")),
        num_gpus=int(config.device != "cpu" and _most("GPU") > 0),
        max_retries=0,  # Ray would begin again from the save that it was first given.
    )(_train)
    return task.remote(config, _read(run.path, {}), {**keywords, "agents": agents})


def _from_files(config: Config, network: Any) -> dict[str, Agent]:
    """Load the agents that a config names by their paths, which lead nowhere on another node."""
    agents = {}
    for name in (config.init, config.eval.against, *config.opponents.bots):
        if name and not is_built_in(name):
            try:
                agents[name] = load(name)
            except NeedsNetwork:
                if not config.network.is_own:
                    raise
                agents[name] = load(name, network=own_class(config, network))
    return {name: agent for name, agent in agents.items() if agent.sha256}


def _train(config: Config, files: Files, keywords: Mapping[str, Any]) -> Iterator[Files | Ending]:
    with tempfile.TemporaryDirectory(prefix="golf-run-") as name:
        _write(folder := Path(name), files)
        sent: Stamps = {}
        _read(folder, sent)
        endings: list[Ending] = []
        trainer = threading.Thread(
            target=lambda: endings.append(attempt(config, folder, keywords)), daemon=True
        )
        trainer.start()
        while trainer.is_alive():
            trainer.join(_POLL_SECONDS)
            yield _read(folder, sent)
        yield _read(folder, sent)
        yield endings[0]


def _read(folder: Path, seen: Stamps) -> Files:
    """Return the files that have changed since they were last seen, in the order to write them.

    A save writes the checkpoint, the state and the policy in turn. They are read the other way
    round, so that even during a save each comes with all that it rests on.
    """
    files: Files = {}

    def take(path: Path) -> None:
        with suppress(FileNotFoundError):
            status = path.stat()
            if seen.get(path) != (stamp := (status.st_ino, status.st_mtime_ns, status.st_size)):
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
                seen[path] = stamp

    take(folder / POLICY_FILE)
    take(folder / STATE_FILE)
    for path in own_files(folder):
        if path.relative_to(folder).parts[0] not in (POLICY_FILE, STATE_FILE, SOURCE_FOLDER):
            take(path)
    return dict(reversed(files.items()))


def _write(folder: Path, files: Files) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, data)
