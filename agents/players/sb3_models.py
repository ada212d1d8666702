"""Makes an agent of a stock Stable-Baselines3 model."""

import copy
import hashlib
import inspect
import math
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from golf_agents.players.adapters import policy_inputs
from golf_agents.players.base import Agent, CheckedAgent, refuse_unless_finite
from golf_agents.players.sb3_inputs import (
    NO_FRAME_STACKS,
    Normaliser,
    model_inputs,
    statistics_file,
)
from golf_env import Decisions, Rules
from golf_env.core import OBSERVATIONS, game_features, observation_size
from golf_env.support import Array, brief, flag, require_extra

_RATERS = ("q_net", "quantile_net", "get_distribution", "action_net")


class SB3Agent(CheckedAgent):
    """Plays the legal action that a model rates highest, whether or not it trained with masks."""

    normalisers: tuple[Normaliser, ...] = ()
    sample = False

    def __init__(
        self, policy: Any, last_seen: object, name: str, single_round: bool | None = None
    ) -> None:
        super().__init__(0)
        self.policy, self.name, self.single_round = policy, name, single_round
        self.last_seen = last_seen.copy() if isinstance(last_seen, np.ndarray) else None

    @property
    def can_sample(self) -> bool:
        """Whether the model's ratings are the logits of a policy."""
        return hasattr(self.policy, "get_distribution")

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
        features = math.prod(shape or ())
        if any(features > size and features % size == 0 for size in sizes.values()):
            raise ValueError(
                f"{self.name} has the wrong observation size: its shape, {shape}, is that of "
                f"stacked observations. {NO_FRAME_STACKS}"
            )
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

    def _choose(self, decisions: Decisions) -> Array:
        import torch

        rules = decisions.rules
        inputs = policy_inputs(decisions, self._observation(rules), self._knows_one_round(rules))
        for normaliser in self.normalisers:
            inputs = normaliser.apply(inputs)
        with torch.no_grad():
            ratings = (
                self._evaluate(torch.as_tensor(inputs, device=self.policy.device)).cpu().numpy()
            )
        ratings = np.where(decisions.action_masks(), ratings, -np.inf)
        refuse_unless_finite(self.name, ratings.max(axis=1))
        if self.sample:
            ratings = ratings + self.rng.gumbel(size=ratings.shape)
        return np.asarray(ratings.argmax(axis=1))

    def _evaluate(self, observations: Any) -> Any:
        policy = self.policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observations)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(observations).mean(dim=1)
        if hasattr(policy, "get_distribution"):
            return policy.get_distribution(observations).distribution.logits
        return policy.action_net(policy.extract_features(observations, policy.features_extractor))


def from_sb3(
    model: Any, name: str = "sb3", *, single_round: bool | None = None, vec_normalize: Any = None
) -> Agent:
    """Make an agent of a Stable-Baselines3 or sb3-contrib model, frozen as it is now.

    Args:
        model: An `A2C`, `PPO`, `MaskablePPO`, `TRPO`, `DQN`, `QRDQN` or `ARS`, trained on
            `Golf-v0` or a `GolfVecEnv`.
        name: How results call it.
        single_round: It was trained with `num_rounds=1`: hide the totals and the rounds left.
            By default, this is told from the last observations that it trained on.
        vec_normalize: The `VecNormalize` that it trained under, or the path to which that was
            saved (a pickle), or `False` if it saw the observations as they come. By default, it
            is taken from the model's environment.
    """
    policy = getattr(model, "policy", None)
    if not hasattr(policy, "set_training_mode"):
        raise TypeError(f"model must be a Stable-Baselines3 model, not {brief(model)}")
    _check_kind(name, policy)
    return _agent(_frozen(policy), vars(model), name, single_round, vec_normalize)


def load_sb3(
    path: Path, name: str, single_round: bool | None = None, vec_normalize: Any = None
) -> Agent:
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
        parameters = inspect.signature(build).parameters
        if "use_sde" not in parameters:
            arguments.pop("use_sde", None)
        schedule = [] if "n_delta" in data else [abs]  # ARS's policies take no learning rate.
        policy = build(data["observation_space"], data["action_space"], *schedule, **arguments)
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise ValueError(f"{name}: not a usable Stable-Baselines3 model: {error!r}") from error
    _check_kind(name, policy)
    agent = _agent(policy, data, name, single_round, vec_normalize)
    files = [path, *filter(None, [statistics_file(vec_normalize)])]
    agent.sha256 = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return agent


def _check_kind(name: str, policy: Any) -> None:
    if hasattr(policy, "lstm_actor"):
        raise ValueError(
            f"{name} is a recurrent model, and agents with memory are not supported; "
            "train one without, such as MaskablePPO"
        )
    if not any(hasattr(policy, part) for part in _RATERS):
        raise ValueError(
            f"{name} has a {type(policy).__name__}, which gives no rating for each action; "
            "wrap it with from_policy"
        )


def _frozen(policy: Any) -> Any:
    """Copy a policy. Building a new one would lose whatever its constructor is not told again."""
    import torch

    last_distribution = getattr(getattr(policy, "action_dist", None), "distribution", None)
    optimizer = getattr(policy, "optimizer", None)
    copies: dict[int, Any] = {id(last_distribution): None, id(optimizer): None}
    for module in policy.modules():
        for value in vars(module).values():
            if torch.is_tensor(value) and not value.is_leaf:  # torch will not copy those itself.
                copies[id(value)] = value.detach().clone()
    return copy.deepcopy(policy, copies).cpu()


def _agent(
    policy: Any, model: Mapping[str, Any], name: str, single_round: bool | None, vec_normalize: Any
) -> SB3Agent:
    """Make the agent, given the attributes of a live model or those that its file holds."""
    if single_round is not None:
        single_round = flag("single_round", single_round)
    policy.set_training_mode(False)
    normalisers, last_seen = model_inputs(name, model, vec_normalize)
    if single_round is None and last_seen is None and model.get("num_timesteps"):
        warnings.warn(
            f"{name} does not show whether it trained on single rounds, and plays as if on whole "
            "games; give single_round=True or single_round=False",
            stacklevel=3,
        )
    agent = SB3Agent(policy, last_seen, name, single_round)
    agent.normalisers = normalisers
    return agent
