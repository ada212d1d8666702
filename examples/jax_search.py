"""Tree search with mctx on top of a trained policy, graded beside that policy alone."""

import argparse

import jax
import jax.numpy as jnp
import mctx

import golf_agents
from golf_env import View, jax_v0

POLICY = "ppo-v0"
SIMULATIONS = 8  # in each tree; enough to try every legal action
TRUST = 40  # logits for a unit of value, which is ten points

env = jax_v0.env(num_rounds=1)
policy = golf_agents.to_jax(POLICY)


def expand(_, key, actions, states: jax_v0.State):
    """Play an action in each tree. A state holds no hidden card, so `key` draws any that comes."""
    after = jax.vmap(env.step)(states, actions, jax.random.split(key, len(actions)))
    logits, values = policy(after.observation, after.legal_action_mask)
    same_mover = after.current_player == states.current_player
    node = mctx.RecurrentFnOutput(
        reward=after.rewards[jnp.arange(len(actions)), states.current_player],
        discount=jnp.where(same_mover, 1.0, -1.0) * ~after.terminated,
        prior_logits=logits,
        value=values * ~after.terminated,
    )
    return node, after


def search(state: jax_v0.State, key, trees: int):
    """Return an action. A tree keeps the cards that it has drawn, so many trees are averaged."""
    states = jax.tree.map(lambda x: jnp.broadcast_to(x, (trees, *x.shape)), state)
    logits, values = policy(states.observation, states.legal_action_mask)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
    found = mctx.gumbel_muzero_policy(
        None, key, root, expand, SIMULATIONS, ~states.legal_action_mask, max_depth=1
    )
    return (logits[0] + TRUST * found.search_tree.summary().qvalues.mean(axis=0)).argmax()


class Searcher:
    name = f"{POLICY} with search"
    remembers = False

    def __init__(self, trees: int) -> None:
        self.trees, self.key = trees, jax.random.key(0)
        self.search = jax.jit(search, static_argnames="trees")

    def act(self, view: View) -> int:
        self.key, key = jax.random.split(self.key)
        return int(self.search(env.from_view(view), key, self.trees))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=64, help="for each move")
    parser.add_argument("--rounds", type=int, default=150, help="that each agent is graded on")
    args = parser.parse_args()
    print(golf_agents.grade([Searcher(args.trees), POLICY], args.rounds, num_rounds=1).summary())


if __name__ == "__main__":
    main()
