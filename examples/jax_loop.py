"""An actor and a critic in JAX, which step a `BatchEnv` from inside `jax.jit` and `lax.scan`."""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

import golf_agents
from golf_env import golf_v0

TABLES, ROLLOUT, WIDTH, RATE, LAMBDA, ENTROPY = 128, 4, 128, 2e-3, 0.6, 0.03
batch = golf_v0.BatchEnv(TABLES, seed=0, num_rounds=1, remove_luck=True)


def as_arrays(step: golf_v0.Step) -> tuple:
    movers = step.to_move.astype(np.int32)  # JAX has 32 bits by default.
    return step.observation, step.action_mask, movers, step.rewards, step.terminated


def network(weights: list, observations, masks):
    hidden = jax.nn.relu(observations @ weights[0] + weights[1])
    outputs = hidden @ weights[2]
    return jax.nn.log_softmax(jnp.where(masks, outputs[..., 1:], -1e8)), outputs[..., 0]


def play(weights: list, now: tuple, key):
    """Take one step at every table."""
    log_probs, values = network(weights, *now[:2])
    actions = jax.random.categorical(key, log_probs)
    # The batch has state, so each call must happen once and in order: no `pure_callback`.
    shapes = tuple(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in now)
    then = io_callback(
        lambda a: as_arrays(batch.step(np.asarray(a))), shapes, actions, ordered=True
    )
    reward = then[3][jnp.arange(TABLES), now[2]]
    # What follows is worth as much to the same mover, and its negative if the other one is next.
    sign = jnp.where(then[2] == now[2], 1.0, -1.0) * ~then[4]
    return then, (now[0], now[1], actions, values, reward, sign)


def look_back(later, step: tuple):
    value, reward, sign = step
    target = reward + sign * later
    return LAMBDA * target + (1 - LAMBDA) * value, target


def loss(weights: list, observations, masks, actions, targets):
    log_probs, values = network(weights, observations, masks)
    chosen = jnp.take_along_axis(log_probs, actions[..., None], axis=-1)[..., 0]
    advantages = jax.lax.stop_gradient(targets - values)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=-1)
    return ((targets - values) ** 2 / 2 - chosen * advantages - ENTROPY * entropy).mean()


@jax.jit
def update(weights: list, squares: list, now: tuple, key, rate):
    """Play a rollout, and take one step of RMSprop."""
    keys = jax.random.split(key, ROLLOUT)
    now, (*moves, values, rewards, signs) = jax.lax.scan(lambda *x: play(weights, *x), now, keys)
    last = network(weights, *now[:2])[1]
    _, targets = jax.lax.scan(look_back, last, (values, rewards, signs), reverse=True)
    gradients = jax.grad(loss)(weights, *moves, targets)
    squares = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g**2, squares, gradients)
    weights = jax.tree.map(
        lambda w, g, s: w - rate * g / (s**0.5 + 1e-5), weights, gradients, squares
    )
    return weights, squares, now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    key, now = jax.random.key(0), as_arrays(batch.reset())
    first = 0.1 * jax.random.normal(key, (batch.observation_size, WIDTH))
    weights = [first, jnp.zeros(WIDTH), jnp.zeros((WIDTH, 1 + batch.rules.num_actions))]
    squares = [jnp.full_like(w, 1e-4) for w in weights]
    for done in range(0, args.steps, TABLES * ROLLOUT):
        rate, (key, own) = RATE * (1 - done / args.steps), jax.random.split(key)
        weights, squares, now = update(weights, squares, now, own, rate)

    trained = [np.asarray(w) for w in weights]

    def jax_loop(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        # In NumPy, as JAX would compile anew for each size of batch.
        outputs = np.maximum(observations @ trained[0] + trained[1], 0) @ trained[2]
        return np.where(masks, outputs[:, 1:], -np.inf).argmax(axis=1)

    agent = golf_agents.from_policy(jax_loop, single_round=True)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
