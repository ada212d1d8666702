"""`to_jax`: a trained policy as a JAX function, by one more backend of the built-in networks."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.options import rules_for
from golf_agents.models.backend import Backend
from golf_agents.models.policy_network import forward, values_of
from golf_agents.players.loading.loader import AgentLike, load
from golf_env import Rules
from golf_env.core import RuleFields, game_features, observation_size
from golf_env.support import BadType, BadValue, require_extra

_FORBIDDEN = -1e8  # as a logit; minus infinity would make an entropy NaN


def to_jax(
    agent: AgentLike, rules: Rules | None = None, **rule_fields: Unpack[RuleFields]
) -> Callable[[Any, Any], tuple[Any, Any]]:
    """Return a trained policy as a pure function: `(observations, masks) -> (logits, values)`.

    It takes one observation or a batch of any shape, as the environments give them. Illegal actions
    get a logit of -1e8.

    Args:
        agent: Anything that `load` takes, if it is a policy with a built-in network.
        rules: With its fields, picks among a shipped agent's weights. By default, two players.
    """
    player = load(agent)
    checkpoint = player.checkpoint_for(rules_for([player], None, rules, rule_fields))
    if checkpoint is None or checkpoint.header.network.kind not in ("relations", "slots", "mlp"):
        raise BadValue(f"to_jax takes a policy with a built-in network, and {player.name} is none")
    require_extra("jax", "to_jax")
    import jax.numpy as jnp

    from golf_env.jax_v0 import usual_promotion

    actions = checkpoint.rules.num_actions
    header, backend = checkpoint.header, _backend()
    shape = header.network, checkpoint.rules, header.observation
    weights = {name: array.astype(np.float32) for name, array in checkpoint.tensors.items()}
    shown = np.ones(observation_size(checkpoint.rules, header.observation), np.float32)
    if header.episode_rounds == 1:  # It has never seen the totals or the rounds left change.
        shown[game_features(checkpoint.rules, header.observation)] = 0

    @usual_promotion()
    def policy(observations: Any, masks: Any) -> tuple[Any, Any]:
        if isinstance(observations, Mapping):
            raise BadType(
                "the policy takes arrays, not the AEC environment's dict; give its two parts, as "
                'in policy(seen["observation"], seen["action_mask"])'
            )
        if np.shape(observations)[-1:] != shown.shape:
            raise BadValue(
                f"{player.name} takes {header.observation} observations of size {shown.size}, not "
                f"the shape {np.shape(observations)}; give to_jax the environment's rules, as in "
                "to_jax(agent, env.rules)"
            )
        if np.shape(masks)[-1:] != (actions,):
            raise BadValue(
                f"{player.name} takes masks of size {actions}, not the shape {np.shape(masks)}"
            )
        batch = np.shape(observations)[:-1]
        if 0 in batch:  # The networks infer sizes in their reshapes, which takes a row.
            return jnp.zeros((*batch, actions), jnp.float32), jnp.zeros(batch, jnp.float32)
        inputs = jnp.asarray(observations, jnp.float32).reshape(-1, shown.size) * shown
        logits = forward(backend, *shape, weights, inputs)[0].reshape(*batch, actions)
        values = values_of(backend, *shape, weights, inputs).reshape(batch)
        return jnp.where(masks, logits, _FORBIDDEN), values

    return policy


def _backend() -> Backend:
    import jax
    import jax.numpy as jnp

    return Backend(
        linear=lambda inputs, weight, bias: inputs @ weight.T + bias,
        relu=jax.nn.relu,
        tanh=jnp.tanh,
        columns=lambda x, index: x[:, index],
        join=jnp.concatenate,
        transpose=jnp.transpose,
        largest=jnp.max,
        maximum=jnp.maximum,
        dot=lambda x, y: (x * y).sum(2).T,
        constant=lambda array, like: jnp.asarray(array),
    )
