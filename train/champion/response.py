"""Practice in one seat against frozen agents, which trains a best response to them.

One turn of search only ever asks about positions that the searcher's own action has just made.
The network learns those alone, so it knows which seat is its own, and plays as any champion does.
Such a position's target is what the search finds at the learner's next decision, after the
opponents have played as they really do, less the luck of the cards that came in between.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from golf_agents import Agent
from golf_agents.models import (
    ValueNetwork,
    by_card,
    covers_blind,
    holding,
    margins_of,
    successors_of,
    variance_of,
)
from golf_agents.play import gather_actions, play_actions
from golf_agents.players import CheckedAgent
from golf_env import Decisions
from golf_env.engine import StepResult, ValueFunction, margins
from golf_env.kernel import PUBLIC, margin
from golf_env.support import Array
from golf_train.champion.loss import Batch
from golf_train.champion.practice import Practice, training_batch, unturned
from golf_train.config import Config

_LEARNER = -1


class ResponsePlay(Practice):
    """Tables at which the network has one seat, and the config's `opponents.bots` the others.

    `guide` is a network from self-play. It measures the luck in the opponents' turns.
    """

    def __init__(
        self,
        config: Config,
        rng: np.random.Generator,
        bots: Mapping[str, Agent],
        guide: ValueNetwork,
    ) -> None:
        super().__init__(config, rng)
        self._guide, shape = guide, (config.champion.tables, config.game_rules.num_players)
        self._bots = dict(enumerate(bot.seeded(int(rng.integers(2**63))) for bot in bots.values()))
        self._weights = np.array([config.opponents.bots[name] for name in bots])
        self._seated = np.zeros(shape, np.int64)  # a bot's number, or the learner
        self._made = np.zeros(shape[0], PUBLIC)  # The position that the learner made last:
        self._waiting = np.zeros(shape[0], np.bool_)  # whether it waits for its target,
        self._luck = np.zeros(shape)  # the luck since,
        self._blind = np.zeros(shape[0], np.bool_)  # whether it came of a blind cover,
        self._blind_luck = np.zeros(shape)  # and the luck of the card which that uncovered.
        self._found: list[tuple[Array, Array]] = []
        self._begin(self._tables.everyone)
        self._draw_stalls(self._tables.everyone)

    def collect(self, network: ValueNetwork, device: str) -> Batch:
        """Play on, and return the positions that the learner made, with what came of them."""
        rules, self._found = self._tables.rules, []
        for _ in range(self._config.champion.rollout_steps):
            self._step(network)
        while not any(len(made) for made, _ in self._found):  # The rollout is shorter than a turn.
            self._step(network)
        positions = np.concatenate([made for made, _ in self._found], dtype=PUBLIC)
        targets = np.concatenate([found for _, found in self._found])
        scores = targets / margin(1, 0, rules.num_players)
        # Targets without luck say nothing of the variance, so the guide's is kept.
        at = Decisions(rules, positions, np.zeros(len(positions), np.int8))
        variances = variance_of(self._guide.evaluate_positions(at), rules.num_players)
        return training_batch(network, positions, scores, variances, device)

    def _begin(self, index: Array) -> None:
        self._tables.begin(index)
        players, shares = self._tables.rules.num_players, self._weights / self._weights.sum()
        self._seated[index] = self._rng.choice(len(shares), (index.size, players), p=shares)
        self._seated[index, self._rng.integers(players, size=index.size)] = _LEARNER

    def _step(self, network: ValueNetwork) -> None:
        tables = self._tables
        movers = self._seated[tables.everyone, tables.public["to_move"]]
        result = StepResult.empty(len(movers), tables.rules.num_players)
        actions = gather_actions(tables, tables.everyone, movers, self._bots, None)
        for number, bot in self._bots.items():
            index = (movers == number).nonzero()[0]
            value = partial(by_card, partial(self._guess, bot))
            self._luck[index] += self._play(index, actions[index], result, value)
        ended = result.round_ended.nonzero()[0]
        self._settle(ended, margins(result.round_scores[ended]))
        if (own := (movers == _LEARNER).nonzero()[0]).size:
            self._move(network, own, result)

        rewards, scores = (array[self._seated == _LEARNER] for array in result[:2])
        self.episodes.add(rewards, scores, result.round_ended, result.terminated)
        self._draw_stalls(result.round_ended.nonzero()[0])
        self._begin(result.terminated.nonzero()[0])

    def _move(self, network: ValueNetwork, own: Array, result: StepResult) -> None:
        public, players = self._tables.public, self._tables.rules.num_players
        best, actions = self._search(network, own)
        self._settle(own, margins_of(best, players))
        self._blind[own] = blind = covers_blind(public[own], actions)
        value = partial(by_card, network.margins)
        self._blind_luck[own[blind]] = self._play(own[blind], actions[blind], result, value)
        self._play(own[~blind], actions[~blind], result, None)
        made = own[~result.round_ended[own] & ~holding(public)[own]]
        self._made[made], self._waiting[made], self._luck[made] = public[made], True, 0

    def _play(
        self, index: Array, actions: Array, result: StepResult, value: ValueFunction | None
    ) -> Array | float:
        """Play at some tables, fill in their rows of `result`, and return the luck."""
        part, luck = play_actions(self._tables, index, actions, value=value)
        for whole, rows in zip(result, part, strict=True):
            whole[index] = rows
        return 0.0 if luck is None else luck

    def _settle(self, index: Array, found: Array) -> None:
        """Give the positions that wait at these tables their targets, from the margins found."""
        waiting = self._waiting[index]
        index, targets = index[waiting], found[waiting] - self._luck[index[waiting]]
        blind = self._blind[index]
        before = unturned(self._made[index[blind]]), targets[blind] - self._blind_luck[index[blind]]
        self._found += [(self._made[index], targets), before]
        self._waiting[index] = False

    def _guess(self, bot: Agent, at: Decisions) -> Array:
        """Value positions by the guide, once the bot has used any card in its hand.

        So a card with which this bot goes wrong counts as luck, and a target holds the mean of its
        errors over all cards. Only the project's own agents are sure to be unchanged by questions
        about cards that never came; for any other, the guide assumes the best use of the card.
        """
        rows = holding(at.public).nonzero()[0]
        if rows.size and isinstance(bot, CheckedAgent) and bot.thread_safe and not bot.remembers:
            actions = bot.choose(held := at.take(rows))
            after = successors_of(held, actions)
            at.public[rows] = after.positions.public[after.rows.searchsorted(np.arange(rows.size))]
            blind = rows[covers_blind(held.public, actions)]
            at.public[blind] = unturned(at.public[blind])
        return self._guide.margins(at)
