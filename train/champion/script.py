"""The champion's training loop: practise, then fit the network to what the search found."""

from collections import deque

import numpy as np
import torch

from golf_agents.models import SHARED
from golf_agents.players import saved_arrays, starting_champion
from golf_train.champion.loss import Batch, value_loss
from golf_train.champion.practice import Practice
from golf_train.champion.random_rules import RandomRulesPractice
from golf_train.champion.response import ResponsePlay
from golf_train.champion.self_play import SelfPractice
from golf_train.config import Config
from golf_train.runs.run import Run


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config, settings = run.config, run.config.champion
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters(), fused=True))

    for segment in run.segments():
        games = _practice(run, segment.rng)
        replay: deque[Batch] = deque(maxlen=settings.memory)
        while run.steps < segment.end:
            replay.append(games.practise(saved_arrays(run.network), run.device))

            rate = _learning_rate(config, run.steps)
            optimizer.param_groups[0]["lr"] = rate
            batch = Batch.joined(replay)
            for _ in range(settings.updates):
                rows = torch.as_tensor(segment.rng.integers(len(batch[0]), size=settings.minibatch))
                loss, error = value_loss(run.network, Batch(*[part[rows] for part in batch]))
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimizer.step()
                run.log(**{"train/value_loss": error, "train/learning_rate": rate})

            run.check_finite()  # The compiled search must never get a NaN.
            run.add_steps(settings.tables * settings.rollout_steps)
        segment.episodes.update(games.take_sums())


def _learning_rate(config: Config, steps: int) -> float:
    settings = config.champion
    rates = settings.learning_rate, settings.final_learning_rate
    rate = float(np.interp(steps, (0, config.steps), rates))
    # Adam's first steps are at the full rate for every weight, which would undo much of `init`.
    played = (steps + settings.tables * settings.rollout_steps) / config.steps
    return rate * played / settings.warm_up if played < settings.warm_up else rate


def _practice(run: Run, rng: np.random.Generator) -> Practice | RandomRulesPractice:
    """Return new tables: for self-play, or for a best response to the config's bots."""
    config = run.config
    if config.network.kind == SHARED:
        return RandomRulesPractice(config, rng)
    if not config.responds_to:
        return SelfPractice(config, rng)
    guide = starting_champion(run.agents[config.init], config.game_rules)
    bots = {name: run.agents[name] for name in config.responds_to}
    return ResponsePlay(config, rng, bots, guide.network)
