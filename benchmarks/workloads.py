"""What is timed: random legal play with observations, on Golf and on its peers.

Each workload sets itself up, and returns a function that does some work and says how many steps
that was and how many seconds of it count.
"""

import random
from collections.abc import Callable
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np

import golf_agents
from golf_env import golf_v0

Workload = Callable[[], tuple[int, float]]


def aec_loop(env: Any) -> Workload:
    """The loop from PettingZoo's documentation, for a whole game."""
    env.reset(seed=0)

    def play() -> tuple[int, float]:
        steps, start = 0, perf_counter()
        env.reset()
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(env.action_space(agent).sample(observation["action_mask"]))
                steps += 1
        return steps, perf_counter() - start

    return play


def pettingzoo_leduc() -> Workload:
    from pettingzoo.classic.rlcard_envs import leduc_holdem

    return aec_loop(leduc_holdem.env())


def openspiel_leduc() -> Workload:
    import pyspiel

    game, rng = pyspiel.load_game("leduc_poker"), random.Random(0)

    def play() -> tuple[int, float]:
        steps, start = 0, perf_counter()
        for _ in range(100):
            state = game.new_initial_state()
            while not state.is_terminal():
                if not state.is_chance_node():
                    state.observation_tensor()
                    steps += 1
                state.apply_action(rng.choice(state.legal_actions()))
        return steps, perf_counter() - start

    return play


def pgx_leduc(tables: int) -> Workload:
    """Only the compiled step is timed, as for `batch`."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make("leduc_holdem"), np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    keys = jax.random.split(jax.random.PRNGKey(0), tables)
    state = jax.jit(jax.vmap(env.init))(keys)

    def play() -> tuple[int, float]:
        nonlocal state
        actions = jax.device_put(random_actions(rng, np.asarray(state.legal_action_mask)))
        start = perf_counter()
        state = jax.block_until_ready(step(state, actions, keys))
        return tables, perf_counter() - start

    return play


def random_actions(rng: np.random.Generator, masks: Any) -> Any:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=-1).astype(np.int32)


def batch(tables: int, choosing: bool = False, **settings: Any) -> Workload:
    """`BatchEnv.step`, and with `choosing` also the `random` agent that picks the actions."""
    env = golf_v0.BatchEnv(tables, seed=0, **{"copy": False, **settings})
    agent = golf_agents.load("random", seed=0)
    env.reset()
    for _ in range(min(100, 20_000_000 // tables)):  # until the tables are out of step
        env.step(agent.act_batch(env))

    def play() -> tuple[int, float]:
        before = perf_counter()
        actions = agent.act_batch(env)
        start = before if choosing else perf_counter()
        env.step(actions)
        return tables, perf_counter() - start

    return play


def filling(tables: int) -> Workload:
    """The limit: writing as many bytes as the observations have, and nothing else."""
    observations = golf_v0.BatchEnv(tables, seed=0).reset().observation.view(np.uint8)

    def play() -> tuple[int, float]:
        start = perf_counter()
        observations.fill(0)
        return tables, perf_counter() - start

    return play


def one_seat(env: Any, tables: int) -> Workload:
    """A learner's steps against `greedy`, whose own moves are not counted."""
    rng = np.random.default_rng(0)
    env.reset()

    def play() -> tuple[int, float]:
        actions = random_actions(rng, env.action_masks())
        start = perf_counter()
        result = env.step(actions)
        if isinstance(env, gymnasium.Env) and result[2]:
            env.reset()
        return tables, perf_counter() - start

    return play


def match(games: int, **options: Any) -> Workload:
    """Whole games between two `greedy` agents. A step here is a game."""

    def play() -> tuple[int, float]:
        agents = [golf_agents.load("greedy"), golf_agents.load("greedy")]
        start = perf_counter()
        played = golf_agents.evaluate(agents, games, **options).games
        return played, perf_counter() - start

    return play
