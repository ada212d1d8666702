"""What keeps the runs of a group from being finished, independent seeds of one method."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from golf_agents.methods.group_runs import Member
from golf_agents.players.loading.loader import is_built_in, parse_name
from golf_agents.run_folders import (
    CHECKPOINT_FOLDER,
    fingerprints,
    fingerprints_differ,
    has_ended,
    read_sources,
    source_copies,
    source_difference,
    versions_seen,
)
from golf_env import Rules
from golf_env.support import BadValue, brief, changed_keys

# The keys of a config in which the runs of one method may differ. `init` is looked at apart.
_NOT_THE_METHOD = {"seed", "init", "device", "threads", "save_every", "callbacks", "eval", "rllib"}
# Sections whose keys are the user's. Elsewhere, a key that a config lacks is one that it never had.
_FREE_KEYS = ("options.", "network.options.", "opponents.bots.", "rules.card_values.")


def refuse_repeats(group: str, members: Sequence[Member], rules: Rules) -> None:
    """Raise if a group counts one training run twice, which would narrow its intervals."""
    seen: dict[Hashable, Member] = {}
    for member in members:
        reasons = dict.fromkeys(member.marks(rules), "are the same agent, or have the same weights")
        if member.folder:
            reasons[member.folder] = "are checkpoints of one run"
        if member.sb3_training and member.sb3_training.start_time:
            reasons[member.sb3_training] = "are checkpoints of one run"
        for mark, reason in reasons.items():
            if (earlier := seen.setdefault(mark, member)) is not member:
                raise BadValue(
                    f"in the group {brief(group)}, {earlier.agent.name} and {member.agent.name} "
                    f"{reason}; give one agent for each training seed"
                )


def mixtures(group: str, members: Sequence[Member], rules: Rules) -> list[str]:
    """Say what the runs' files tell against taking them for finished seeds of one method."""
    known = [member for member in members if member.folder]
    return [
        *_unfinished(known, rules),
        *_other_methods(group, known),
        *_edited(group, known),
        *_dependent(group, members),
    ]


def _unfinished(members: Sequence[Member], rules: Rules) -> Iterator[str]:
    """A run that was stopped on purpose is finished, and so is a checkpoint that someone picked."""
    for member in members:
        checkpoint, planned = member.agent.checkpoint_for(rules), member.config.get("steps")
        latest = member.file and member.file.parent.name != CHECKPOINT_FOLDER
        if not latest or (member.folder and has_ended(member.folder)):
            continue
        if checkpoint and isinstance(planned, int) and checkpoint.header.steps < planned:
            done = f"{checkpoint.header.steps:,} of {planned:,} steps"
            yield f"{member.agent.name} is unfinished: it has {done}."


def _dependent(group: str, members: Sequence[Member]) -> Iterator[str]:
    too_narrow = f"so the intervals of {group} may be too narrow."
    by_seed: dict[str, Member] = {}
    for member in members:
        if member.seed is None:
            continue
        earlier = by_seed.setdefault(member.seed, member)
        if earlier is not member:
            names = f"{earlier.agent.name} and {member.agent.name}"
            yield f"{names} were trained from the same seed, {too_narrow}"
    for member in members:
        start = str(member.config.get("init", ""))
        for parent in members if start else ():
            if parent is not member and parent.folder and _leads_into(start, parent.folder):
                yield f"{member.agent.name} began from {parent.agent.name}, {too_narrow}"


def _other_methods(group: str, members: Sequence[Member]) -> Iterator[str]:
    keys = {
        key
        for one, other in itertools.pairwise(member.config for member in members)
        for key, values in changed_keys(one, other).items()
        if None not in values or key.startswith(_FREE_KEYS)
        if key.partition(".")[0] not in _NOT_THE_METHOD
    }
    # The runs of a method all begin afresh, all from one agent, or each from one of its own.
    starts = [str(member.config.get("init", "")) for member in members]
    own_starts = len(set(starts)) == len(starts) and all(s and not is_built_in(s) for s in starts)
    if len(set(starts)) > 1 and not own_starts:
        keys.add("init")
    if keys:
        yield f"The runs of {group} differ in more than their seed: in {', '.join(sorted(keys))}."


def _edited(group: str, members: Sequence[Member]) -> Iterator[str]:
    folders = [member.folder for member in members if member.folder]
    if len(folders) < 2:
        return
    differ = f"The runs of {group} differ in more than their seed: in their code"
    copies = [path for folder in folders for path in source_copies(folder).values()]
    for old, new in itertools.pairwise(copies):
        if difference := source_difference(read_sources(old), read_sources(new)):
            yield f"{differ}. From {old} to {new}, {difference}."
            return
    if fingerprints_differ(fingerprints(x for folder in folders for x in versions_seen(folder))):
        yield f"{differ}."


def _leads_into(start: str, run: Path) -> bool:
    """Tell whether an `init` names a run. Nothing says from where its path counted."""
    folder = parse_name(start).path
    if folder.suffix == ".safetensors":
        folder = folder.parent.parent if folder.parent.name == CHECKPOINT_FOLDER else folder.parent
    end = folder.resolve().parts if folder.exists() else folder.parts
    return not is_built_in(start) and run.parts[-len(end) :] == end
