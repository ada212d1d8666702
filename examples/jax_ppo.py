"""Self-play PPO that is jitted whole, and trains several seeds at once under `vmap`."""

import argparse
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

import golf_agents
from golf_env import jax_v0

TABLES, ROLLOUT, MINIBATCHES, EPOCHS, HIDDEN = 512, 16, 16, 2, (128, 64)
RATE, LAMBDA, CLIP, ENTROPY = 3e-3, 0.65, 0.2, 0.025

env = jax_v0.env(num_rounds=1)  # Rounds are independent, so one teaches most of the game.
step_all = jax.vmap(jax_v0.auto_reset(env.step, env.init))


class Decision(NamedTuple):
    observation: jax.Array
    mask: jax.Array
    action: jax.Array
    log_prob: jax.Array
    value: jax.Array


# Orthogonal weights need a QR decomposition. Batched ones can deadlock XLA's threads on a processor
# with few cores, so the seeds take turns here.
@jax.custom_batching.sequential_vmap
def new_weights(key) -> list:
    sizes = (*env.observation_shape, *HIDDEN, 1 + env.num_actions)
    gains, weights = [2**0.5] * len(HIDDEN) + [0.01], []
    for number, own in enumerate(jax.random.split(key, len(gains))):
        matrix = jax.nn.initializers.orthogonal(gains[number])(own, sizes[number : number + 2])
        weights.append((matrix, jnp.zeros(sizes[number + 1])))
    return weights


def network(weights: list, observations, masks):
    """Return the log-probabilities and the values."""
    hidden = observations
    for matrix, bias in weights[:-1]:
        hidden = jax.nn.relu(hidden @ matrix + bias)
    outputs = hidden @ weights[-1][0] + weights[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, outputs[..., 1:], -1e8)), outputs[..., 0]


def of_action(by_action, actions):
    return jnp.take_along_axis(by_action, actions[:, None], axis=1)[:, 0]


def play(weights: list, state: jax_v0.State, key):
    """Take one step at every table."""
    action_key, cards_key = jax.random.split(key)
    log_probs, values = network(weights, state.observation, state.legal_action_mask)
    actions = jax.random.categorical(action_key, log_probs)
    after = step_all(state, actions, jax.random.split(cards_key, TABLES))
    reward = of_action(after.rewards, state.current_player)
    # What follows is worth as much to the same mover, and its negative if the other one is next.
    sign = jnp.where(after.current_player == state.current_player, 1.0, -1.0) * ~after.terminated
    chosen = of_action(log_probs, actions)
    decision = Decision(state.observation, state.legal_action_mask, actions, chosen, values)
    return after, (decision, reward, sign)


def look_back(later, step: tuple):
    """One step of the lambda-return, from the end of a rollout towards its start."""
    value, reward, sign = step
    target = reward + sign * later
    return LAMBDA * target + (1 - LAMBDA) * value, target


def loss(weights: list, old: Decision, targets):
    log_probs, values = network(weights, old.observation, old.mask)
    advantages = jax.nn.standardize(targets - old.value)
    ratio = jnp.exp(of_action(log_probs, old.action) - old.log_prob)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    return ((targets - values) ** 2 / 2 - gain - ENTROPY * entropy).mean()


def train(key, rollouts: int) -> list:
    """Train one seed, and return its weights."""
    rate = optax.linear_schedule(RATE, 0, rollouts * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(rate, eps=1e-5))

    def learn(experience: tuple, learner: tuple, rows):
        weights, moments = learner
        gradients = jax.grad(loss)(weights, *jax.tree.map(lambda x: x[rows], experience))
        updates, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(weights, updates), moments), None

    def iterate(carry: tuple, key):
        learner, state = carry
        play_key, order_key = jax.random.split(key)
        keys = jax.random.split(play_key, ROLLOUT)
        state, (decisions, rewards, signs) = jax.lax.scan(partial(play, learner[0]), state, keys)
        last = network(learner[0], state.observation, state.legal_action_mask)[1]
        _, targets = jax.lax.scan(look_back, last, (decisions.value, rewards, signs), reverse=True)

        experience = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), (decisions, targets))
        rows = jnp.tile(jnp.arange(TABLES * ROLLOUT), (EPOCHS, 1))
        rows = jax.random.permutation(order_key, rows, axis=1, independent=True)
        minibatches = rows.reshape(EPOCHS * MINIBATCHES, -1)
        learner, _ = jax.lax.scan(partial(learn, experience), learner, minibatches)
        return (learner, state), None

    weights_key, deal_key, key = jax.random.split(key, 3)
    weights, state = (
        new_weights(weights_key),
        jax.vmap(env.init)(jax.random.split(deal_key, TABLES)),
    )
    start = (weights, optimizer.init(weights)), state
    ((weights, _), _), _ = jax.lax.scan(iterate, start, jax.random.split(key, rollouts))
    return weights


@jax.jit
def best_actions(weights: list, observations, masks):
    return network(weights, observations, masks)[0].argmax(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8_000_000, help="for each seed")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", type=int, default=2000, help="for each seed, in the comparison")
    args = parser.parse_args()

    train_all = jax.jit(jax.vmap(partial(train, rollouts=max(args.steps // TABLES // ROLLOUT, 1))))
    trained = train_all(jax.random.split(jax.random.key(0), args.seeds))
    runs = []
    for seed in range(args.seeds):
        policy = partial(best_actions, jax.tree.map(lambda x, seed=seed: x[seed], trained))
        runs.append(golf_agents.from_policy(policy, single_round=True, name=f"seed {seed}"))
    print(golf_agents.compare_groups({"jax_ppo": runs}, "greedy", args.games, luck=False))


if __name__ == "__main__":
    main()
