"""Keeps a sweep from pooling runs from before and after an edit of the user's code."""

from collections.abc import Mapping, Sequence
from typing import Any

from golf_agents.run_folders import STATE_FILE, algorithms_seen, is_edited, read_state
from golf_env.support import BadValue
from golf_train.runs.own_code import OwnCode
from golf_train.sweeps.plan import PlannedRun


def check_edits(
    runs: Sequence[PlannedRun], code: Mapping[str, Any] | None, accepted: bool
) -> list[str]:
    """Raise if a network, a potential or an algorithm is not the one that the runs trained with.

    Args:
        code: The keywords `network`, `shaping` and `algorithm` of `train`, if more is to be
            trained. Without them, the runs are compared only with each other.
        accepted: Whether an edit of the algorithm is meant. Then there is a note for it.
    """
    forms: dict[str, set[str]] = {}
    for run in runs:
        config, state = run.config, run.path / STATE_FILE
        if not (config.is_own or config.network.is_own or config.shaping) or not state.exists():
            continue
        seen = forms.setdefault(config.algorithm, set())
        seen.update(algorithms_seen(run.path))
        if code is not None:
            now = OwnCode.of(config, code["network"], code["shaping"], (), code["algorithm"])
            now.check_unchanged(read_state(run.path), state)
            seen.update(now.versions.values())
    edited = [name for name, seen in forms.items() if is_edited(seen)]
    if edited and not accepted:
        raise BadValue(
            f"the algorithm {edited[0]} has been edited since runs of this sweep trained with it; "
            "use another folder, or if its results stay the same, add --accept-edits "
            "(accept_edits=True)"
        )
    return [f"The algorithm {name} was edited while the sweep was under way." for name in edited]
