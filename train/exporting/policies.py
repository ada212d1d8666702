"""`to_torch`, `to_sb3` and `export`. Torch is imported only when one of them is called."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from golf_agents import Agent, load
from golf_agents.evaluation import rules_for
from golf_agents.players import AgentLike, agent_files, is_transferred
from golf_env import Rules
from golf_env.core import RuleFields, observation_size
from golf_env.support import (
    BadType,
    BadValue,
    StrPath,
    brief,
    first_shared,
    require_extra,
    write_atomically,
)

if TYPE_CHECKING:
    from sb3_contrib import MaskablePPO

    from golf_train.exporting.modules import PolicyModule

_EXTRAS = {".onnx": "export", ".pt2": "train", ".zip": "train"}


def to_torch(agent: AgentLike, rules: Rules | None = None) -> PolicyModule:
    """Return a copy of a trained policy: `module(observation, action_mask) -> (logits, value)`.

    It takes observations as the environment gives them. Illegal actions get a logit of -1e8.

    Args:
        agent: Anything that `load` takes, if it is a policy that `golf train` made.
        rules: Picks among a shipped agent's weights. By default, the agent's own, or two players.
    """
    player = load(agent)
    rules = rules_for([player], None, rules, {})
    _check_is_network(player, rules)
    require_extra("train", "to_torch")
    from golf_train.exporting.modules import PolicyModule

    return PolicyModule(player, rules)


def to_sb3(agent: AgentLike, env: Any, **settings: Any) -> MaskablePPO:
    """Return a `MaskablePPO` that plays as a trained policy does, and can go on learning.

    Args:
        agent: Anything that `to_torch` takes.
        env: `Golf-v0`, a `GolfVecEnv` or another `VecEnv` of Golf, with the observations unchanged.
        settings: Arguments of `MaskablePPO`. The defaults suit a policy that is already good.
    """
    require_extra("train", "to_sb3")
    from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

    from golf_train.exporting.modules import sb3_model

    try:
        is_vector = isinstance(env, VecEnv)
        rules = env.get_attr("rules")[0] if is_vector else env.get_wrapper_attr("rules")
    except AttributeError:
        raise BadType(f"env must be a Golf-v0 or a VecEnv of Golf, not {brief(env)}") from None
    module = to_torch(agent, rules)
    shape = (observation_size(rules, module.observation),)
    if env.observation_space.shape != shape:
        raise BadValue(
            f"the policy takes {module.observation} observations of shape {shape}, "
            f"but env gives {env.observation_space.shape}"
        )
    if is_vector and getattr(unwrap_vec_normalize(env), "norm_obs", False):
        raise BadValue("the policy takes observations as they come; use norm_obs=False")
    return sb3_model(module, env, settings)


def export(
    agent: AgentLike, path: StrPath, rules: Rules | None = None, **rule_fields: Unpack[RuleFields]
) -> Path:
    """Write a trained policy as `.onnx`, `.pt2` or an SB3 `.zip`, by the file's ending.

    The file is written only once it has been read back and has given the agent's logits. `rules`
    or its fields pick among a shipped agent's weights.
    """
    path = Path(path)
    if (ending := path.suffix.lower()) not in _EXTRAS:
        raise BadValue(f"{path} must end in .onnx, .pt2 or .zip, which decides the format")
    if source := first_shared(agent_files(agent), [path]):
        raise BadValue(f"writing {path} would replace the input {source}; choose another name")
    player = load(agent)
    rules = rules_for([player], None, rules, rule_fields)
    _check_is_network(player, rules)
    require_extra(_EXTRAS[ending], f"exporting to {ending}")
    from golf_train.exporting.formats import serialise

    write_atomically(path, serialise(to_torch(player, rules), player.name, ending))
    return path


def _check_is_network(agent: Agent, rules: Rules) -> None:
    if is_transferred(agent):
        raise BadValue(f"{agent.name}: an export has its own rules; give transfer when you load it")
    checkpoint = agent.checkpoint_for(rules)
    if checkpoint and agent.remembers:
        raise BadValue(f"{agent.name} has memory, and no exported form carries a state")
    if checkpoint is None or checkpoint.header.network.is_champion:
        raise BadValue(
            f"only networks can be exported, and only those from golf train, such as ppo; "
            f"{agent.name} {'is not one' if checkpoint is None else 'plays by search'}. "
            "To clone its play, see golf dataset"
        )
