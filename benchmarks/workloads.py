"""What is timed: random legal play with observations, on Golf and on its peers.

Each workload sets itself up, and returns a function that does some work and says how many steps
that was and how many seconds of it count. They use only what every release offers.
"""

import itertools
import random
from collections.abc import Callable
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np

import golf_agents
from golf_env import golf_v0

Workload = Callable[[], tuple[int, float]]
SEAT_ENV = "golf_agents:Golf-v0"

clock = perf_counter  # `against.py` counts processor time instead.


def rate(workload: Workload, seconds: float) -> float:
    """Repeat a workload for about this long, and return its steps a second."""
    steps, counted, end = 0, 0.0, clock() + seconds
    while not steps or clock() < end:
        done, took = workload()
        steps, counted = steps + done, counted + took
    return steps / counted


def aec_loop(env: Any) -> Workload:
    """The loop from PettingZoo's documentation, for a whole game."""
    env.reset(seed=0)

    def play() -> tuple[int, float]:
        steps, start = 0, clock()
        env.reset()
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(env.action_space(agent).sample(observation["action_mask"]))
                steps += 1
        return steps, clock() - start

    return play


def pettingzoo_leduc() -> Workload:
    from pettingzoo.classic.rlcard_envs import leduc_holdem

    return aec_loop(leduc_holdem.env())


def openspiel_leduc() -> Workload:
    import pyspiel

    game, rng = pyspiel.load_game("leduc_poker"), random.Random(0)

    def play() -> tuple[int, float]:
        steps, start = 0, clock()
        for _ in range(100):
            state = game.new_initial_state()
            while not state.is_terminal():
                if not state.is_chance_node():
                    state.observation_tensor()
                    steps += 1
                state.apply_action(rng.choice(state.legal_actions()))
        return steps, clock() - start

    return play


def pgx_game(name: str, tables: int) -> Workload:
    import pgx

    return in_jax(pgx.make(name), tables)


def golf_in_jax(tables: int) -> Workload:
    from golf_env import jax_v0

    return in_jax(jax_v0.env(), tables)


def in_jax(env: Any, tables: int) -> Workload:
    """Only the compiled step is timed, as for `batch`."""
    import jax
    from pgx.experimental import auto_reset

    rng = np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    keys = jax.random.split(jax.random.PRNGKey(0), tables)
    state = jax.jit(jax.vmap(env.init))(keys)

    def play() -> tuple[int, float]:
        nonlocal state
        actions = jax.device_put(random_actions(rng, np.asarray(state.legal_action_mask)))
        start = clock()
        state = jax.block_until_ready(step(state, actions, keys))
        return tables, clock() - start

    return play


def pgx_with_mlp(name: str, tables: int) -> Workload:
    """Each step is chosen by an MLP with as many weights as `ppo`, all in one compiled call."""
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make(name), np.random.default_rng(0)
    sizes = env.observation_shape[0], 256, 216, env.num_actions
    layers = [rng.normal(size=shape).astype(np.float32) for shape in itertools.pairwise(sizes)]
    keys = jax.random.split(jax.random.PRNGKey(0), tables)
    state = jax.jit(jax.vmap(env.init))(keys)

    @jax.jit
    def step(state: Any, layers: Any, keys: Any) -> Any:
        hidden = state.observation.astype(jnp.float32)
        for matrix in layers[:-1]:
            hidden = jax.nn.relu(hidden @ matrix)
        actions = jnp.where(state.legal_action_mask, hidden @ layers[-1], -jnp.inf).argmax(axis=1)
        return jax.vmap(auto_reset(env.step, env.init))(state, actions, keys)

    layers = jax.device_put(layers)

    def play() -> tuple[int, float]:
        nonlocal state
        start = clock()
        state = jax.block_until_ready(step(state, layers, keys))
        return tables, clock() - start

    return play


def envpool_leduc(tables: int) -> Workload:
    import envpool

    env = envpool.make_gymnasium("LeducHoldem-v1", num_envs=tables, num_threads=1, seed=0)
    rng, info = np.random.default_rng(0), env.reset()[1]

    def play() -> tuple[int, float]:
        nonlocal info
        actions = random_actions(rng, info["legal_action_mask"])
        start = clock()
        info = env.step(actions)[-1]
        return tables, clock() - start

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
        before = clock()
        actions = agent.act_batch(env)
        start = before if choosing else clock()
        env.step(actions)
        return tables, clock() - start

    return play


def imagining(positions: int, copies: int) -> Workload:
    """`BatchEnv.from_decisions` in the middle of play. It counts the tables that it makes."""
    env, agent = golf_v0.BatchEnv(positions, seed=0), golf_agents.load("random", seed=0)
    env.reset()
    for _ in range(100):
        env.step(agent.act_batch(env))
    decisions = env.decisions()

    def make() -> tuple[int, float]:
        start = clock()
        return len(golf_v0.BatchEnv.from_decisions(decisions, copies)), clock() - start

    return make


def filling(tables: int) -> Workload:
    """The limit: writing as many bytes as the observations have, and nothing else."""
    observations = golf_v0.BatchEnv(tables, seed=0).reset().observation.view(np.uint8)

    def play() -> tuple[int, float]:
        start = clock()
        observations.fill(0)
        return tables, clock() - start

    return play


def gymnasium_loop(name: str, **settings: Any) -> Workload:
    """A whole episode, with its reset and the choice of actions. Opponents' moves are no steps."""
    env, rng = gymnasium.make(name, **settings), random.Random(0)
    every_action = range(env.action_space.n)
    env.reset(seed=0)

    def play() -> tuple[int, float]:
        steps, over, start = 0, False, clock()
        _, info = env.reset()
        while not over:
            legal = info["action_mask"].nonzero()[0].tolist() if info else every_action
            _, _, terminated, truncated, info = env.step(rng.choice(legal))
            steps, over = steps + 1, terminated or truncated
        return steps, clock() - start

    return play


def gymnasium_vector(tables: int, **settings: Any) -> Workload:
    """The vector form against `greedy`. Its masks come in the step's `info`."""
    env = gymnasium.make_vec(SEAT_ENV, tables, **settings)
    env.reset(seed=0)
    return _masked_steps(env, tables, None)


def sb3_vector(tables: int, **settings: Any) -> Workload:
    """`GolfVecEnv` against `greedy`, with its masks fetched as `MaskablePPO` fetches them."""
    from sb3_contrib.common.maskable.utils import get_action_masks

    from golf_train.sb3 import GolfVecEnv

    env = GolfVecEnv(tables, seed=0, **settings)
    env.reset()
    return _masked_steps(env, tables, get_action_masks)


def _masked_steps(env: Any, tables: int, fetch_masks: Callable[[Any], Any] | None) -> Workload:
    rng = np.random.default_rng(0)

    def play() -> tuple[int, float]:
        actions = random_actions(rng, env.action_masks())
        start = clock()
        env.step(actions)
        if fetch_masks:
            fetch_masks(env)
        return tables, clock() - start

    for _ in range(300):  # until games end at every step
        play()
    return play


def champion(tables: int) -> Workload:
    """The champion's decisions in its own games, which is the search that grading needs too."""
    env, agent = golf_v0.BatchEnv(tables, seed=0), golf_agents.load("champion-v0")
    env.reset()

    def play() -> tuple[int, float]:
        seconds = 0.0
        for _ in range(2):  # Drawing and placing alternate.
            start = clock()
            actions = agent.act_batch(env)
            seconds += clock() - start
            env.step(actions)
        return 2 * tables, seconds

    for _ in range(20):  # until the tables are out of step
        play()
    return play


def match(games: int, **options: Any) -> Workload:
    """Whole games between two `greedy` agents. A step here is a game."""

    def play() -> tuple[int, float]:
        agents = [golf_agents.load("greedy"), golf_agents.load("greedy")]
        start = clock()
        played = golf_agents.evaluate(agents, games, **options).games
        return played, clock() - start

    return play
