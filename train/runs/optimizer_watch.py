"""Notices an optimizer or a schedule that a user's algorithm has not handed to `run.keep`."""

from collections.abc import Mapping
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from golf_env.support import Array
from golf_train.runs.kept import bytes_of


class OptimizerWatch:
    """As a context manager, it notes every step that a torch optimizer takes in this process.

    Attributes:
        rollouts: How many the algorithm has been given.
        paused: Whether steps are not the algorithm's, as while a callback runs.
    """

    def __init__(self) -> None:
        self.rollouts, self.paused = 0, False
        self._used_after: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()

    def __enter__(self) -> Self:
        self._hook = register_optimizer_step_post_hook(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        self._hook.remove()

    def not_kept(self, kept: Mapping[str, Array], passed_before: bool) -> str:
        """Say what outlasts a rollout and is not among the saved arrays, or return `""`.

        An optimizer that is made anew for each rollout loses nothing. A single rollout cannot show
        that, so after just one it counts as lasting, unless the run has `passed_before`.
        """
        needed = 2 if passed_before else min(self.rollouts, 2)
        lasting = [x for x, rollouts in self._used_after.items() if len(rollouts) >= needed]
        if not all(_is_among(optimizer, kept) for optimizer in lasting):
            return "its optimizer"
        # Torch's schedules leave `initial_lr` in their optimizer, and save their `last_epoch`.
        groups = (optimizer.param_groups[0] for optimizer in lasting)
        scheduled = {id(group) for group in groups if "initial_lr" in group}
        outlines = (x.tobytes() for name, x in kept.items() if name.endswith("/outline"))
        if len(scheduled) > sum(outline.count(b'"last_epoch"') for outline in outlines):
            return "its learning rate schedule"
        return ""

    def _note(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        if self.rollouts and not self.paused:
            used_after = self._used_after.setdefault(optimizer, set())
            if len(used_after) < 2:
                used_after.add(self.rollouts)


def _is_among(optimizer: torch.optim.Optimizer, kept: Mapping[str, Array]) -> bool:
    """Look for the optimizer's largest tensor, as it may be kept inside something else."""
    moments = [x for state in optimizer.state.values() for x in state.values()]
    tensors = [moment for moment in moments if torch.is_tensor(moment)]
    if not tensors:
        return True
    largest = bytes_of(max(tensors, key=torch.numel).detach().cpu())
    return any(np.array_equal(largest, array) for array in kept.values())
