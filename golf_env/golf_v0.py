"""Version 0 of the Golf environments. Its play and its observations never change."""

from typing import Unpack

from golf_env.core.observation import observation_layout
from golf_env.core.view import View
from golf_env.engine.decisions import Decisions
from golf_env.engine.determinization import determinize
from golf_env.envs.aec import GolfEnv
from golf_env.envs.batch import BatchEnv, Step
from golf_env.envs.parallel import GolfParallelEnv
from golf_env.envs.settings import EnvSettings
from golf_env.envs.transitions import Transitions, seat_transitions
from golf_env.recording.records import Record, replay_game
from golf_env.support import Array, check_type, seed_or_random, whole_number

__all__ = [
    "BatchEnv",
    "Step",
    "Transitions",
    "env",
    "from_view",
    "observation_layout",
    "observe",
    "parallel_env",
    "raw_env",
    "replay",
    "seat_transitions",
]

env = raw_env = GolfEnv  # It makes its own checks, so it needs no wrappers.
parallel_env = GolfParallelEnv


def observe(view: View, observation: str = "full") -> Array:
    """Return the observation that the environment gives for this view."""
    vector: Array = Decisions.of(view).observe(observation)[0]
    return vector


def from_view(view: View, seed: int | None = None, **settings: Unpack[EnvSettings]) -> GolfEnv:
    """Return an environment that is ready to step from this view.

    Its hidden cards are drawn uniformly from all that the view's seat cannot rule out.
    """
    game = determinize(view, seed_or_random(seed))
    environment = GolfEnv(rules=game.rules, **settings)
    environment.take_over(game)
    return environment


def replay(
    record: Record,
    moves: int | None = None,
    seed: int | None = None,
    **settings: Unpack[EnvSettings],
) -> GolfEnv:
    """Return an environment at the end of a record, or after its first `moves` actions.

    Every action and score is checked. Play can go on from there: with the record's remaining
    decks, and with any other shuffle drawn from `seed`.
    """
    check_type("record", record, Record, "a golf_env.Record")
    if moves is not None:
        moves = whole_number("moves", moves, 0, len(record.actions))
    environment = GolfEnv(rules=record.rules, **settings)
    environment.take_over(replay_game(record, moves, seed_or_random(seed)))
    return environment
