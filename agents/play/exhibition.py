"""One game at one table, played a move at a time by agents and perhaps a person."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

import numpy as np

from golf_agents.play.turns import choices_of, gather_actions
from golf_agents.players.base import Agent, CheckedAgent, check_agents
from golf_env import Record, Rules, View
from golf_env.engine import Game
from golf_env.kernel import REFUSED
from golf_env.recording import record_game, walk
from golf_env.rendering import PERSON


class Exhibition:
    """A game, with an agent in each seat that a person does not have."""

    def __init__(self, game: Game, agents: Mapping[int, Agent], seed: int) -> None:
        check_agents(agents.values(), game.rules)
        self._game, self._given, self._rng = game, agents, np.random.default_rng(seed)
        seeds = self._rng.integers(2**63, size=game.rules.num_players)
        self.agents = {
            seat: agent.in_person().seeded(int(seeds[seat])) for seat, agent in agents.items()
        }
        names = [agents[s].name if s in agents else PERSON for s in range(game.rules.num_players)]
        alike = Counter(names)
        self.names = [
            f"{name} #{seat + 1}" if alike[name] > 1 else name for seat, name in enumerate(names)
        ]

    @classmethod
    def deal(cls, rules: Rules, agents: Mapping[int, Agent], seed: int) -> Self:
        """Begin the first game of a seed."""
        game = Game(rules, seed)
        game.begin()
        return cls(game, agents, seed)

    @classmethod
    def resume(cls, record: Record, agents: Mapping[int, Agent], seed: int) -> Self:
        """Go on from a record. Agents with memory are shown their earlier decisions first."""
        games = walk(record, seed)
        table = cls(next(games), agents, seed)
        for _ in record.actions:
            agent = table.agents.get(table.to_move)
            if agent is not None and (agent.remembers or agent.one_game_at_a_time):
                # The record's move is played, so the agent's own need not fit the ones before.
                choices_of(agent, table._game.tables, table._game.tables.everyone, None)
            next(games)
        return table

    def rematch(self) -> Self:
        """Begin another game of the same players, with other cards."""
        return self.deal(self._game.rules, self._given, int(self._rng.integers(2**63)))

    @property
    def to_move(self) -> int:
        """The seat that decides next."""
        return self._game.to_move

    @property
    def over(self) -> bool:
        """Whether the last round has been scored."""
        return self._game.to_move < 0

    @property
    def record(self) -> Record:
        """The game so far."""
        return record_game(self._game, self.names)

    def view(self, seat: int) -> View:
        """Return what a seat knows."""
        return self._game.view(seat)

    def ask(self) -> int:
        """Return the action of the agent that is to move."""
        tables, mover = self._game.tables, np.array([self.to_move])
        return int(gather_actions(tables, tables.everyone, mover, self.agents, None)[0])

    def probabilities(self) -> list[float] | None:
        """Return the chance of each action by the mover's policy, if it is one without memory."""
        agent, tables = self.agents[self.to_move], self._game.tables
        if isinstance(agent, CheckedAgent) and not agent.remembers:
            # It may be no policy. One that fails here fails again in `ask`, which reports it.
            with suppress(Exception, SystemExit):
                return list(agent.probabilities(tables.decisions(tables.everyone))[0].tolist())
        return None

    def play(self, action: int) -> None:
        """Play an action, or raise `IllegalAction`."""
        if self._game.play(action) == REFUSED:
            raise self._game.refusal(action)
