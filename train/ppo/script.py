"""Self-play PPO: the run collects each rollout, and Stable-Baselines3's update learns from it.

The loss is not in this file. It is in `train` of sb3-contrib's `MaskablePPO`, to which the classes
below present our network and rollouts. To read the loss or to change it, copy `examples/ppo.py`,
which writes it out and makes the same update.
"""

from collections.abc import Iterator
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from golf_train.algorithms import Rollout, Run, make_optimizer, masked_log_softmax, resumable


@resumable
def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    ppo = run.config.ppo
    optimizer = run.keep("optimizer", make_optimizer(run.network, ppo))

    # The model has no environment, and builds nothing: only its `train` is used.
    model: Any = MaskablePPO(
        "MlpPolicy",
        None,  # type: ignore[arg-type]
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        vf_coef=ppo.value_weight,
        max_grad_norm=ppo.max_grad_norm,
        device=run.device,
        _init_setup_model=False,
    )
    model.policy = Policy(run, optimizer)
    model.action_space = None
    model.clip_range = lambda _: ppo.clip_range
    model.lr_schedule = lambda _: anneal(run, ppo.learning_rate, ppo.final_learning_rate)
    model.set_logger(Logger(None, []))

    for rollout in run.self_play(scale_by_stakes=True):
        model.ent_coef = anneal(run, ppo.entropy, ppo.final_entropy)
        model.rollout_buffer = Minibatches(rollout)
        if len(rollout) > 1:  # A single advantage cannot be normalised.
            model.train()  # the clipped loss, the value loss and the entropy bonus

        figures = model.logger.name_to_value
        run.log(**{name: value for name, value in figures.items() if name != "train/n_updates"})


def anneal(run: Run, start: float, end: float) -> float:
    """Return a value that goes linearly from `start` to `end` over the run."""
    return start + (end - start) * run.progress


class Policy(torch.nn.Module):
    """The run's network and its optimizer, as SB3's update uses a policy."""

    def __init__(self, run: Run, optimizer: torch.optim.Optimizer) -> None:
        super().__init__()
        self.run, self.network, self.optimizer = run, run.network, optimizer

    def set_training_mode(self, mode: bool) -> None:
        """Switch dropout and batch norm."""
        self.train(mode)

    def evaluate_actions(
        self, inputs: Any, actions: torch.Tensor, action_masks: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return the values, log-probabilities and entropies that the loss is computed from."""
        logits, values = self.run.forward(inputs)
        log_probs = masked_log_softmax(logits, action_masks)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy


class Minibatches:
    """A rollout with its advantages, as SB3's update reads its buffer."""

    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout
        self.advantages = rollout.advantages()  # GAE, along each seat's own decisions
        self.targets = self.advantages + rollout.value
        # SB3 logs the explained variance of these two.
        self.values = rollout.value.cpu().numpy()
        self.returns = self.targets.cpu().numpy()

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        """Yield the decisions in a random order, in equal parts of about this size."""
        rollout, count = self.rollout, len(self.rollout)
        parts = max(1, min(round(count / batch_size), count // 2))
        for rows in torch.randperm(count).to(rollout.action.device).tensor_split(parts):
            yield MaskableRolloutBufferSamples(
                observations=rollout.inputs(rows),  # type: ignore[arg-type]
                actions=rollout.action[rows],
                old_values=rollout.value[rows],
                old_log_prob=rollout.log_prob[rows],
                advantages=self.advantages[rows],
                returns=self.targets[rows],
                action_masks=rollout.action_mask[rows],
            )
