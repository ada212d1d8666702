"""Makes an agent of a stock Stable-Baselines3 model."""

import hashlib
import inspect
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from golf_agents.adapters import policy_inputs
from golf_agents.base import Agent
from golf_env import Decisions, Rules
from golf_env.arguments import brief, flag
from golf_env.extras import require_extra
from golf_env.kernel.state import Array
from golf_env.layout import OBSERVATIONS, game_features, observation_size


class SB3Agent(Agent):
    """Plays the legal action that a model rates highest, whether or not it trained with masks."""

    def __init__(
        self, policy: Any, last_seen: object, name: str, single_round: bool | None = None
    ) -> None:
        super().__init__(0)
        self.policy, self.name, self.single_round = policy, name, single_round
        self.last_seen = last_seen.copy() if isinstance(last_seen, np.ndarray) else None

    def check(self, rules: Rules) -> None:
        """Raise unless the model's spaces fit these rules."""
        self._observation(rules)

    def _observation(self, rules: Rules) -> str:
        shape = self.policy.observation_space.shape
        actions = getattr(self.policy.action_space, "n", None)
        sizes = {kind: observation_size(rules, kind) for kind in OBSERVATIONS}
        for kind, size in sizes.items():
            if shape == (size,) and actions == rules.num_actions:
                return kind
        raise ValueError(
            f"{self.name} has the wrong observation size for this table: it takes shape {shape} "
            f"and has {actions} actions, but {rules.num_players} players under these rules have "
            f"{sizes['full']} (full) or {sizes['raw']} (raw) features "
            f"and {rules.num_actions} actions"
        )

    def _knows_one_round(self, rules: Rules) -> bool:
        if self.single_round is not None:
            return self.single_round
        # Only in a game of one round are the totals and the rounds left all zero.
        return self.last_seen is not None and not self.last_seen[:, game_features(rules)].any()

    def choose(self, decisions: Decisions) -> Array:
        """Return the best legal action at each table."""
        import torch

        rules = decisions.rules
        inputs = policy_inputs(decisions, self._observation(rules), self._knows_one_round(rules))
        with torch.no_grad():
            tensor = torch.as_tensor(inputs, device=self.policy.device)
            if hasattr(self.policy, "q_net"):
                ratings = self.policy.q_net(tensor)
            else:
                ratings = self.policy.get_distribution(tensor).distribution.logits
        actions: Array = np.where(decisions.action_masks(), ratings.cpu().numpy(), -np.inf)
        return np.asarray(actions.argmax(axis=1))


def from_sb3(model: Any, name: str = "sb3", *, single_round: bool | None = None) -> Agent:
    """Make an agent of a `MaskablePPO`, `PPO`, `A2C` or `DQN` model, frozen as it is now.

    Args:
        model: Trained on `Golf-v0` or a `GolfVecEnv`, with the observations as they come.
        name: How results call it.
        single_round: It was trained with `num_rounds=1`: hide the totals and the rounds left.
            By default, this is told from the last observations that it trained on.
    """
    if single_round is not None:
        single_round = flag("single_round", single_round)
    policy = getattr(model, "policy", None)
    if not hasattr(policy, "get_distribution") and not hasattr(policy, "q_net"):
        raise TypeError(f"model must be a Stable-Baselines3 model, not {brief(model)}")
    frozen = type(model.policy)(**model.policy._get_constructor_parameters() | {"lr_schedule": abs})
    frozen.load_state_dict(model.policy.state_dict())
    frozen.set_training_mode(False)
    return SB3Agent(frozen, model._last_obs, name, single_round)


def load_sb3(path: Path, name: str) -> Agent:
    """Load a model's `.zip` file. It holds pickles, so this can run code from it."""
    require_extra("train", "an sb3: model")
    from stable_baselines3.common.save_util import load_from_zip_file

    if not path.is_file() and path.with_name(f"{path.name}.zip").is_file():
        path = path.with_name(f"{path.name}.zip")
    if not path.is_file():
        raise ValueError(f"{name}: there is no file {str(path)!r}")
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{name}: not a Stable-Baselines3 .zip file, or a truncated one")
    try:
        skip = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0)
        data, weights, _ = load_from_zip_file(path, device="cpu", custom_objects=skip)
        assert data is not None, "it has no data"
        build, arguments = data["policy_class"], dict(data["policy_kwargs"])
        if "use_sde" not in inspect.signature(build).parameters:
            arguments.pop("use_sde", None)
        policy = build(data["observation_space"], data["action_space"], abs, **arguments)
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise ValueError(f"{name}: not a usable Stable-Baselines3 model: {error!r}") from error
    policy.set_training_mode(False)
    agent = SB3Agent(policy, data.get("_last_obs"), name)
    agent.sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return agent
