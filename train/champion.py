"""Trains a champion's value network by self-play.

Each position's target is the result of one turn of search from it. That is an exact expectation
over the next card, so the targets hold no luck.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from golf_agents.compiled import POINTS_PER_OUTPUT, SCORE, USUAL_VARIANCE, VALUE_SIZE
from golf_agents.models import (
    ValueNetwork,
    evaluate_successors,
    margins_of,
    value_layer_sizes,
    variance_of,
)
from golf_env import DOWN
from golf_env.engine import StepResult, Tables
from golf_env.kernel import DRAW, FIRST_SLOT, HOLD_DISCARD, HOLD_STOCK, MARGIN_REWARD
from golf_env.support import Array, run_all
from golf_train.config import Config
from golf_train.ppo.networks import (
    export_optimizer,
    export_weights,
    import_optimizer,
    import_weights,
    torch_threads,
)
from golf_train.runs.episodes import Episodes, episode_figures
from golf_train.runs.run import Run

_VARIANCE_WEIGHT = 0.3
_RANDOM_MOVES = 0.02
_MEAN_STALL = 12  # turns for each player


class Batch(NamedTuple):
    """Positions as the network sees them, and what it should say. Seats count from the mover."""

    inputs: torch.Tensor
    amounts: torch.Tensor
    corrections: torch.Tensor  # to the scores that are expected as the grids lie
    variances: torch.Tensor


class ValueModel(nn.Module):
    """The network of `golf_agents.compiled.layers`, in torch."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        for name, (outputs, inputs) in value_layer_sizes(config.network, config.game_rules).items():
            layer = nn.Linear(inputs, outputs)
            deviation = {"hidden0": 0.1, "outputs": 0.01}.get(name, (2 / inputs) ** 0.5)
            nn.init.normal_(layer.weight, std=deviation)
            nn.init.zeros_(layer.bias)
            self.add_module(name, layer)

    def loss(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the loss to minimise, and the scores' mean squared error in points."""
        first, *others = self.children()
        assert isinstance(first, nn.Linear)
        used = batch.amounts != 0
        counts = used.sum(dim=1)
        x = first.bias + nn.functional.embedding_bag(
            batch.inputs[used].long(),
            first.weight.T.contiguous(),
            offsets=counts.cumsum(0) - counts,
            mode="sum",
            per_sample_weights=batch.amounts[used],
        )
        for layer in others:
            x = layer(x.relu())
        players = x.shape[1] - 1
        misses = x[:, :players] * POINTS_PER_OUTPUT - batch.corrections
        squares = (misses - misses.mean(dim=1, keepdim=True)).square().sum(dim=1)
        # The variance is about the network's own mean, so it includes the miss.
        variances = (batch.variances + squares.detach() * 2 / (players - 1)) / USUAL_VARIANCE
        deviance = variances * (-x[:, players]).exp() + x[:, players]
        error = squares.mean() / players
        return error + _VARIANCE_WEIGHT * deviance.mean(), error.detach()


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config, settings = run.config, run.config.champion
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
            games = SelfPlay(config, rng)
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
                run.logs.advance(steps)
            figures = {"train/value_loss": float(torch.stack(errors).mean())}
            figures["train/learning_rate"] = rate
            figures |= episode_figures(games.episodes.take_sums())
            run.save(steps, export_weights(parameters), export_optimizer(optimizer), figures)


class SelfPlay:
    """Tables at which the network plays every seat, with enough noise to see odd positions."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        count = config.champion.tables
        self._tables = Tables(config.episode, np.arange(count), int(rng.integers(2**63)))
        self.episodes = Episodes(self._tables)
        self._stall = np.zeros(count)
        self._blind = np.zeros(count, np.bool_)  # The top discard was just replaced blind,
        self._luck = np.zeros((0, VALUE_SIZE))  # and was worth this much more than expected.
        self._begin(self._tables.everyone)

    def collect(self, network: ValueNetwork, device: str) -> Batch:
        """Play on, and return what the search found in each position."""
        steps = [self._step(network) for _ in range(self._config.champion.rollout_steps)]
        positions = np.concatenate([seen for seen, _ in steps], dtype=self._tables.public.dtype)
        values = np.concatenate([found for _, found in steps])
        inputs, amounts, scores = network.describe(positions)
        players = self._tables.rules.num_players
        seats = (positions["to_move"][:, None] + np.arange(players)) % players
        corrections = np.take_along_axis(values, SCORE + seats, axis=1) - scores
        targets = [a.astype(np.float32) for a in (corrections, variance_of(values, players))]
        return Batch(*[torch.as_tensor(a, device=device) for a in (inputs, amounts, *targets)])

    def _begin(self, index: Array) -> None:
        # In some rounds nobody goes out for a while. Without those, the network would never see a
        # thin or reshuffled stock, and a patient opponent could lead it there.
        self._tables.begin(index)
        turns = self._rng.exponential(_MEAN_STALL * self._tables.rules.num_players, index.size)
        self._stall[index] = turns * (self._rng.random(index.size) < self._config.champion.stalls)

    def _step(self, network: ValueNetwork) -> tuple[Array, Array]:
        tables, rules, threads = self._tables, self._tables.rules, self._config.threads
        public, rows = tables.public.copy(), tables.everyone
        parts: dict[int, Array] = {}

        def search(part: Array) -> None:
            parts[part[0]] = network.evaluate_actions(rules, public[part], tables.hands[part])

        run_all(search, np.array_split(rows, min(threads, rows.size)), threads)
        values = np.concatenate([parts[first] for first in sorted(parts)])
        margins = margins_of(values, rules.num_players)[rows, :, public["to_move"]]
        if not np.isfinite(margins).any(axis=1).all():
            raise FloatingPointError("the network rates no move")
        best = values[rows, np.nanargmax(margins, axis=1)]

        holding = np.isin(public["phase"], (HOLD_STOCK, HOLD_DISCARD))
        # What holds once a blind-replaced card is known, less its luck, is what held before.
        unturned = public[self._blind]
        everyone, top = np.arange(len(unturned)), unturned["pile_size"] - 1
        unturned["unseen"][everyone, unturned["pile"][everyone, top]] += 1
        unturned["pile"][everyone, top] = DOWN
        positions = np.concatenate([public[~holding], unturned], dtype=public.dtype)
        targets = np.concatenate([best[~holding], best[self._blind] - self._luck])

        face_down = public["face_down"][rows, public["to_move"]].astype(np.int64) << FIRST_SLOT
        actions = self._explore(margins, face_down, public["turns"])
        hands, result = tables.hands.copy(), StepResult.empty(rows.size, rules.num_players)
        tables.play(rows, actions, MARGIN_REWARD, result)
        self.episodes.add_for_all(result)
        self._blind = holding & (face_down >> actions & 1 == 1) & ~result.round_ended
        self._blind &= tables.public["phase"] == DRAW
        index = self._blind.nonzero()[0]
        state, after = (public, hands, index, actions[index]), tables.public[index]
        by_card, expected = evaluate_successors(rules, *state, network.evaluate_positions)
        each = np.arange(index.size)
        self._luck = by_card[each, after["pile"][each, after["pile_size"] - 1]] - expected
        self._begin(result.terminated.nonzero()[0])
        return positions, targets

    def _explore(self, margins: Array, face_down: Array, turns: Array) -> Array:
        wild = self._rng.random(len(margins)) < _RANDOM_MOVES
        noise = np.where(wild, 100.0, min(self._config.champion.temperature, 1e300))[:, None]
        going_out = face_down[:, None] == 1 << np.arange(margins.shape[1])
        appeal = margins + noise * self._rng.gumbel(size=margins.shape)
        appeal -= 1e6 * going_out * (turns < self._stall)[:, None]
        return np.asarray(np.nanargmax(appeal, axis=1))
