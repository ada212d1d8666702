"""The champion's training loop: practise, then fit the network to what the search found."""

import warnings
from collections import deque
from collections.abc import Callable

import numpy as np
import torch

from golf_agents.models import ValueNetwork
from golf_agents.play import load_judge
from golf_agents.players import Optimal
from golf_train.champion.model import Batch, ValueModel
from golf_train.champion.practice import Practice
from golf_train.champion.response import ResponsePlay
from golf_train.champion.self_play import SelfPlay
from golf_train.optimizers import export_optimizer, import_optimizer
from golf_train.ppo.networks import export_weights, import_weights, torch_threads
from golf_train.runs.episodes import episode_figures
from golf_train.runs.run import Run


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config, settings = run.config, run.config.champion
    practice = _practice(run)
    with torch_threads(config.threads):
        torch.manual_seed(config.seed)
        model = ValueModel(config).to(run.device)
        parameters = dict(model.named_parameters())
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        import_weights(parameters, run.weights)
        import_optimizer(optimizer, run.optimizer)

        while not run.finished:
            budget, rng = run.next_segment()
            steps, errors = run.steps, []
            games = practice(rng)
            memory: deque[Batch] = deque(maxlen=settings.memory)
            while steps < run.steps + budget:
                network = ValueNetwork(
                    config.network, config.game_rules, export_weights(parameters)
                )
                memory.append(games.collect(network, run.device))
                rate = run.schedule(settings.learning_rate, settings.final_learning_rate, steps)
                optimizer.param_groups[0]["lr"] = rate
                batch = [torch.cat(parts) for parts in zip(*memory, strict=True)]
                for _ in range(settings.updates):
                    rows = torch.as_tensor(rng.integers(len(batch[0]), size=settings.minibatch))
                    loss, error = model.loss(Batch(*[part[rows] for part in batch]))
                    optimizer.zero_grad()
                    loss.backward()  # type: ignore[no-untyped-call]
                    optimizer.step()
                    errors.append(error)
                run.check_finite(export_weights(parameters).values())
                steps += settings.tables * settings.rollout_steps
                run.logs.bar.move(steps)
            figures = {"train/value_loss": float(torch.stack(errors).mean())}
            figures["train/learning_rate"] = rate
            figures |= episode_figures(games.episodes.take_sums())
            run.save(steps, export_weights(parameters), export_optimizer(optimizer), figures)


def _practice(run: Run) -> Callable[[np.random.Generator], Practice]:
    """Return what sets up a segment's tables: for self-play, unless only bots are to be played."""
    config = run.config
    if config.init and not config.opponents.recent + config.opponents.older:
        guide = load_judge(run.named_agent(config.init)).for_margin(config.game_rules)
        assert not isinstance(guide, Optimal)  # `init` has weights.
        return lambda rng: ResponsePlay(config, rng, run.bots, guide.network)
    if run.bots:
        warnings.warn(
            "this champion trains by self-play; to train it against opponents.bots instead, give "
            "a champion as init, and set opponents.recent and opponents.older to 0",
            stacklevel=1,
        )
    return lambda rng: SelfPlay(config, rng)
