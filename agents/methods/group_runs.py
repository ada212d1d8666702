"""Finds the runs of each group, and what keeps them from being independent seeds of one method."""

import glob
import hashlib
import itertools
import os
import re
import tomllib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from golf_agents.models.checkpoints import differences
from golf_agents.players.base import Agent, is_transferred
from golf_agents.players.loading import AgentLike, is_built_in, load_each, parse_name
from golf_agents.run_folders import CHECKPOINT_FOLDER, POLICY_FILE
from golf_env import Rules
from golf_env.core import plain_rules, resolve_rules
from golf_env.support import BadType, BadValue, brief, changed_keys, concerning, flatten, read_text

MAX_RUNS = 1000

_CONFIG_FILE = "config.toml"
# The keys of a config in which the runs of one method may differ. `init` is looked at apart.
_NOT_THE_METHOD = {"version", "seed", "init", "device", "threads", "save_every", "callbacks"}
_NOT_THE_METHOD |= {"eval", "rllib"}


@dataclass(frozen=True)
class Member:
    """A run in a group.

    Attributes:
        agent: Its player.
        given: What the caller gave for it.
        file: Its checkpoint's path, if it was given by one.
        config: The flattened config of the run's folder that this file is in, or nothing.
    """

    agent: Agent
    given: AgentLike
    file: Path | None
    config: dict[str, Any]

    def marks(self, rules: Rules) -> set[Hashable]:
        """Return things of which two runs that are not one and the same share none."""
        marks: set[Hashable] = {self.given if isinstance(self.given, str) else id(self.given)}
        if checkpoint := self.agent.checkpoint_for(rules):
            # Copies may differ in their headers, and a saved state has the optimizer's tensors too.
            weights = (a for name, a in sorted(checkpoint.tensors.items()) if "/" not in name)
            marks.add(hashlib.sha256(b"".join(array.tobytes() for array in weights)).digest())
        return marks | ({self.agent.sha256} - {None})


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
    return [name.at(match) for match in found]


def find_groups(groups: Mapping[str, AgentLike]) -> dict[str, list[Member]]:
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
        for rule in differences(ours, theirs):
            raise BadValue(
                f"runs with different rules cannot be compared: {first} has "
                f"{rule}={getattr(ours, rule)}, and {second} has {getattr(theirs, rule)}"
            )
    members = map(_member, agents, everyone)
    return {name: list(itertools.islice(members, len(runs))) for name, runs in given.items()}


def refuse_repeats(group: str, members: Sequence[Member], rules: Rules) -> None:
    """Raise if a group counts one training run twice, which would narrow its intervals."""
    seen: dict[Hashable, Member] = {}
    for member in members:
        reasons = dict.fromkeys(member.marks(rules), "are the same agent, or have the same weights")
        if member.file and member.config:
            reasons[_run_folder(member.file)] = "are checkpoints of one run"
        for mark, reason in reasons.items():
            if (earlier := seen.setdefault(mark, member)) is not member:
                raise BadValue(
                    f"in the group {brief(group)}, {earlier.agent.name} and {member.agent.name} "
                    f"{reason}; give one agent for each training seed"
                )


def caveats(group: str, members: Sequence[Member], rules: Rules) -> Iterator[str]:
    """Say what the runs' folders tell against taking them for finished seeds of one method."""
    known = [member for member in members if member.config]
    by_seed: dict[str, Member] = {}
    for member in known:
        name, config = member.agent.name, member.config
        checkpoint, planned = member.agent.checkpoint_for(rules), config.get("steps")
        latest = member.file and member.file.parent.name != CHECKPOINT_FOLDER
        if latest and checkpoint and isinstance(planned, int) and checkpoint.header.steps < planned:
            yield f"{name} is unfinished: it has {checkpoint.header.steps:,} of {planned:,} steps."
        if (twin := by_seed.setdefault(str(config.get("seed")), member)) is not member:
            yield (
                f"{twin.agent.name} and {name} were trained from the same seed, so the intervals "
                f"of {group} may be too narrow."
            )
    keys = {
        key
        for one, other in itertools.pairwise(member.config for member in known)
        for key, values in changed_keys(one, other).items()
        if any(values) and key.partition(".")[0] not in _NOT_THE_METHOD
    }
    # The runs of a method all begin afresh, all from one agent, or each from one of its own.
    starts = [str(member.config.get("init", "")) for member in known]
    own_starts = len(set(starts)) == len(starts) and all(s and not is_built_in(s) for s in starts)
    if len(set(starts)) > 1 and not own_starts:
        keys.add("init")
    if keys:
        yield f"The runs of {group} differ in more than their seed: in {', '.join(sorted(keys))}."
    for member, start in zip(known, starts, strict=True):
        for parent in known if start else ():
            if parent is not member and parent.file and _leads_into(start, parent.file):
                yield (
                    f"{member.agent.name} began from {parent.agent.name}, so they are not "
                    f"independent, and the intervals of {group} may be too narrow."
                )


def _leads_into(start: str, file: Path) -> bool:
    """Tell whether an `init` names a file's run. Nothing says from where its path counted."""
    path = parse_name(start).path
    folder = _run_folder(path) if path.suffix == ".safetensors" else path
    end = folder.resolve().parts if folder.exists() else folder.parts
    return not is_built_in(start) and _run_folder(file).parts[-len(end) :] == end


def _in_natural_order(path: str) -> list[str]:
    """Put seed_2 before seed_10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path)]


def _member(agent: Agent, given: AgentLike) -> Member:
    if not (isinstance(given, str | os.PathLike) and agent.sha256):
        return Member(agent, given, None, {})
    file = parse_name(given).path
    file = (file / POLICY_FILE if file.is_dir() else file).resolve()
    ours = file.name in (POLICY_FILE, "state.safetensors") or file.parent.name == CHECKPOINT_FOLDER
    if not (ours and (path := _run_folder(file) / _CONFIG_FILE).is_file()):
        return Member(agent, given, file, {})
    with concerning(path):
        config = tomllib.loads(read_text(path, 2**20))
        # A rule that is newer than the run takes its default.
        config["rules"] = plain_rules(resolve_rules(None, config.get("rules", {})))
    return Member(agent, given, file, flatten(config))


def _run_folder(file: Path) -> Path:
    return file.parents[file.parent.name == CHECKPOINT_FOLDER]
