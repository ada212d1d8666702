"""Finds the settings of a sweep that ended with the same weights, and the keys that did nothing."""

from collections.abc import Sequence

from golf_agents.methods import weights_digest
from golf_agents.models import Checkpoint
from golf_agents.run_folders import POLICY_FILE, parse_overrides
from golf_train.config import is_among
from golf_train.runs.folder import conflicts
from golf_train.sweeps.plan import PlannedRun


def identical_settings(runs: Sequence[PlannedRun]) -> list[list[str]]:
    """Return each set of groups whose finished runs have the same weights for every seed."""
    digests: dict[str, list[bytes]] = {}
    for run in runs:
        policy = Checkpoint.load(run.path / POLICY_FILE)
        digests.setdefault(run.group, []).append(weights_digest(policy))
    groups: dict[tuple[bytes, ...], list[str]] = {}
    for group, by_seed in digests.items():
        groups.setdefault(tuple(by_seed), []).append(group)
    return [same for same in groups.values() if len(same) > 1]


def no_effect_sentence(groups: Sequence[str], runs: Sequence[PlannedRun]) -> str:
    """Name the keys in which groups with the same weights were set apart."""
    first, *others = (next(run for run in runs if run.group == group) for group in groups)
    named = {key for run in (first, *others) for key in parse_overrides(run.setting)}
    differing = {key for run in others for key in conflicts(first.config, run.config, ())}
    keys = sorted(key for key in differing if is_among(key, named)) or sorted(named)
    return (
        f"{' and '.join(keys)} had no effect: {' and '.join(groups)} ended with the same weights "
        "for every seed, so they are not compared."
    )
