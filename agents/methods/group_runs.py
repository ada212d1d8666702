"""Finds the runs of each group, and reads what their folders say about them."""

import glob
import hashlib
import itertools
import json
import os
import re
import zipfile
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.models.checkpoints import Checkpoint, differences
from golf_agents.players.base import Agent, is_transferred
from golf_agents.players.loading.loader import AgentLike, load_each, parse_name
from golf_agents.run_folders import CONFIG_FILE, POLICY_FILE, folder_of, read_settings
from golf_env import Rules
from golf_env.core import plain_rules, resolve_rules
from golf_env.support import BadType, BadValue, brief, concerning, flatten

MAX_RUNS = 1000


class SB3Training(NamedTuple):
    """What the file of a Stable-Baselines3 model says of its training.

    Attributes:
        seed: The model's, if it was given one.
        start_time: When its last call of `learn` began, or 0 if there was none.
    """

    seed: int | str | None
    start_time: float


@dataclass(frozen=True)
class Member:
    """A run in a group.

    Attributes:
        agent: Its player.
        given: What the caller gave for it.
        file: Its checkpoint's path, if that lies in a run's folder.
        folder: That folder.
        config: That run's config, flattened.
        sb3_training: What its file says, if it is a Stable-Baselines3 model.
    """

    agent: Agent
    given: AgentLike
    file: Path | None = None
    folder: Path | None = None
    config: dict[str, Any] = field(default_factory=dict)
    sb3_training: SB3Training | None = None

    @property
    def seed(self) -> str | None:
        """Its training seed as a text, if its files have one."""
        seed = self.sb3_training.seed if self.sb3_training else self.config.get("seed")
        return None if seed is None else str(seed)

    def marks(self, rules: Rules) -> set[Hashable]:
        """Return things of which two runs that are not one and the same share none."""
        marks: set[Hashable] = {self.given if isinstance(self.given, str) else id(self.given)}
        if checkpoint := self.agent.checkpoint_for(rules):
            marks.add(weights_digest(checkpoint))
        return marks | ({self.agent.sha256} - {None})


def weights_digest(checkpoint: Checkpoint) -> bytes:
    """Hash the weights alone, without the header, or the optimizer's tensors in a saved state."""
    weights = (array for name, array in sorted(checkpoint.tensors.items()) if "/" not in name)
    return hashlib.sha256(b"".join(array.tobytes() for array in weights)).digest()


def expand(group: str, runs: AgentLike) -> list[AgentLike]:
    """Return the agents that a run, a pattern of paths, or a collection of those stands for."""
    if isinstance(runs, list | tuple | Iterator):
        return [agent for run in runs for agent in expand(group, run)]
    if not isinstance(runs, str | os.PathLike):
        return [runs]
    path = os.path.expanduser((name := parse_name(runs)).source)
    if os.path.exists(path) or not re.search(r"[*?[]", path):
        return [runs]
    if not (found := sorted(glob.glob(path, recursive=True), key=_in_natural_order)):
        raise BadValue(f"the group {brief(group)} has no runs: no file matches {brief(path)}")
    if code := [match for match in found if match.endswith(".py") and os.path.isfile(match)]:
        raise BadValue(f"{brief(path)} matches {code[0]}, which is no run; narrow the pattern")
    # A match is a path, even if a built-in agent has the same name.
    return [name.at(parse_name(Path(match)).text) for match in found]


def members_of(groups: Mapping[str, AgentLike]) -> dict[str, list[Member]]:
    """Load the runs of each group, which must all be for one kind of table."""
    if not isinstance(groups, Mapping) or not all(isinstance(name, str) for name in groups):
        raise BadType(f"groups must be a dict from names to runs, not {brief(groups)}")
    given = {name: expand(name, runs) for name, runs in groups.items()}
    if empty := [name for name, runs in given.items() if not runs]:
        raise BadValue(f"the group {brief(empty[0])} has no runs")
    everyone = [run for runs in given.values() for run in runs]
    if not 1 <= len(everyone) <= MAX_RUNS:
        raise BadValue(f"groups must have 1 to {MAX_RUNS:,} runs in all, not {len(everyone):,}")
    agents = load_each(everyone)
    trained = [(a.name, a.rules) for a in agents if a.rules and not is_transferred(a)]
    for (first, ours), (second, theirs) in itertools.pairwise(trained):
        if names := differences(ours, theirs):
            rule = names[0]
            raise BadValue(
                f"runs with different rules cannot be compared: {first} has "
                f"{rule}={getattr(ours, rule)}, and {second} has {getattr(theirs, rule)}"
            )
    members = map(_member, agents, everyone)
    return {name: list(itertools.islice(members, len(runs))) for name, runs in given.items()}


def _in_natural_order(path: str) -> list[str]:
    """Put seed_2 before seed_10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path)]


def _member(agent: Agent, given: AgentLike) -> Member:
    """Look for the run's folder. An agent that is already loaded has its path as its name."""
    is_path = isinstance(given, str | os.PathLike)
    file = parse_name(given if is_path else agent.name).path
    file = (file / POLICY_FILE if os.path.isdir(file) else file).resolve()
    if agent.sha256 and (training := _sb3_training(file)):
        return Member(agent, given, sb3_training=training)
    if not (agent.sha256 and os.path.isfile(file) and (folder := folder_of(file))):
        return Member(agent, given)
    if not is_path and hashlib.sha256(file.read_bytes()).hexdigest() != agent.sha256:
        return Member(agent, given)
    config = read_settings(folder / CONFIG_FILE)
    with concerning(folder / CONFIG_FILE):  # A rule that the file lacks takes its default.
        config["rules"] = plain_rules(resolve_rules(None, config.get("rules", {})))
    return Member(agent, given, file, folder, flatten(config))


def _sb3_training(file: Path) -> SB3Training | None:
    """Read the entry `data` of a model's `.zip` file, which is JSON."""
    for path in (file, Path(f"{file}.zip")):
        with suppress(OSError, KeyError, ValueError, zipfile.BadZipFile):
            with zipfile.ZipFile(path) as archive:
                data = json.loads(archive.read("data"))
            seed = data["seed"]
            if isinstance(seed, dict):  # A NumPy integer is pickled, and that text stands for it.
                seed = seed[":serialized:"]
            return SB3Training(seed, data["start_time"] or 0)
    return None
