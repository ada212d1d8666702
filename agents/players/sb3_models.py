"""Makes an agent of a stock Stable-Baselines3 model."""

import copy
import hashlib
import inspect
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import check_fit
from golf_agents.models.sb3_inputs import (
    Normaliser,
    model_inputs,
    open_env,
    stacked_frames,
    statistics_file,
)
from golf_agents.players.adapters import policy_inputs
from golf_agents.players.base import Agent
from golf_agents.players.memory import RememberingAgent
from golf_agents.players.names import AgentName
from golf_agents.players.policy import pick_actions
from golf_env import Decisions, Rules
from golf_env.core import OBSERVATIONS, game_features, observation_kind, observation_size
from golf_env.support import Array, BadType, BadValue, brief, failing_as, flag, require_extra

_RATERS = ("q_net", "quantile_net", "get_distribution", "action_net")


class SB3Agent(RememberingAgent):
    """Plays the legal action that a model rates highest, whether or not it trained with masks."""

    normalisers: tuple[Normaliser, ...] = ()
    frames = 1  # observations in the stack of a VecFrameStack
    can_transfer = True
    _tied = False  # whether it plays under no other rules than its own

    def __init__(
        self, policy: Any, last_seen: object, name: str, single_round: bool | None = None
    ) -> None:
        super().__init__(0)
        self.policy, self.name, self.single_round = policy, name, single_round
        self.last_seen = last_seen.copy() if isinstance(last_seen, np.ndarray) else None
        self.rules = getattr(policy, "golf_rules", None)  # which an exported policy has
        self._tied = self.rules is not None

    @property
    def can_sample(self) -> bool:  # type: ignore[override]
        """Whether the model's ratings are the logits of a policy."""
        return hasattr(self.policy, "get_distribution")

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        """Whether the model is recurrent, or sees a stack of observations."""
        return hasattr(self.policy, "lstm_actor") or self.frames > 1

    def check(self, rules: Rules) -> None:
        """Raise unless the model's spaces fit these rules."""
        if self._tied and self.rules and not self.transfer:
            check_fit(self.name, self.rules, rules)
        size = observation_size(rules, self._observation(rules))
        if any(n.mean.size not in (size, size * self.frames) for n in self.normalisers):
            raise BadValue(f"{self.name} has the statistics of another run's VecNormalize")

    def _observation(self, rules: Rules) -> str:
        shape = self.policy.observation_space.shape
        actions = getattr(self.policy.action_space, "n", None)
        kind = observation_kind(rules, shape[0] / self.frames) if len(shape or ()) == 1 else None
        if kind and actions == rules.num_actions:
            return kind
        sizes = " or ".join(f"{observation_size(rules, kind)} ({kind})" for kind in OBSERVATIONS)
        raise BadValue(
            f"{self.name} has the wrong observation size for this table: it takes shape {shape} "
            f"and has {actions} actions, but {rules.num_players} players under these rules have "
            f"{sizes} features and {rules.num_actions} actions"
        )

    def _knows_one_round(self, rules: Rules) -> bool:
        if self.single_round is not None:
            return self.single_round
        # Only in a game of one round are the totals and the rounds left all zero.
        if self.last_seen is None:
            return False
        latest = self.last_seen[:, -observation_size(rules, kind := self._observation(rules)) :]
        return not latest[:, game_features(rules, kind)].any()

    def _choose(self, decisions: Decisions) -> Array:
        ratings = self._ratings(decisions)
        return pick_actions(self, ratings, decisions.action_masks(), self.sample, tie=0.0)

    def _ratings(self, decisions: Decisions) -> Array:
        import torch

        inputs, single_round = self._inputs(decisions), self._knows_one_round(decisions.rules)
        memories = self._recall(decisions, dict, single_round) if self.remembers else []
        if self.frames > 1:  # The newest comes last, and a game begins with zeros before it.
            blank = np.zeros(inputs.shape[1] * self.frames, np.float32)
            stacks = np.stack([memory.get("stack", blank) for memory in memories])
            inputs = np.concatenate([stacks[:, inputs.shape[1] :], inputs], axis=1)
            for memory, stack in zip(memories, inputs, strict=True):
                memory["stack"] = stack.copy()
            inputs = self._normalised(inputs)
        with torch.no_grad():
            tensor = torch.as_tensor(inputs, device=self.policy.device)
            ratings: Array = self._evaluate(tensor, memories).cpu().numpy()
        if memories:
            self._keep(decisions, memories)
        return ratings

    def _logits_of(self, decisions: Decisions) -> Array:
        self._require_actor_critic()
        return self._ratings(decisions)

    def _values_of(self, decisions: Decisions) -> Array:
        import torch

        self._require_actor_critic()
        with torch.no_grad():
            values = self.policy.predict_values(torch.as_tensor(self._inputs(decisions)))
        return np.asarray(values[:, 0].numpy())

    def _require_actor_critic(self) -> None:
        if not self.can_sample or self.remembers:  # To ask one with memory would move that on.
            raise BadValue(
                f"only a trained policy has probabilities and values, and only without memory; "
                f"{self.name} is another kind of model"
            )

    def _inputs(self, decisions: Decisions) -> Array:
        seen = self._observation(decisions.rules), self._knows_one_round(decisions.rules)
        return self._normalised(policy_inputs(decisions, *seen))

    def _normalised(self, inputs: Array) -> Array:
        """Apply the statistics that are for this width: a stack's, or one observation's."""
        for normaliser in self.normalisers:
            if normaliser.mean.size == inputs.shape[1]:
                inputs = normaliser.apply(inputs)
        return inputs

    def _evaluate(self, observations: Any, memories: list[dict[str, Any]]) -> Any:
        import torch

        policy = self.policy
        if lstm := getattr(policy, "lstm_actor", None):
            blank = observations.new_zeros(2, lstm.num_layers, lstm.hidden_size)
            states = torch.stack([memory.get("lstm", blank) for memory in memories], dim=2)
            starts = observations.new_zeros(len(memories))
            distribution, states = policy.get_distribution(observations, tuple(states), starts)
            for memory, state in zip(memories, torch.stack(states).unbind(dim=2), strict=True):
                memory["lstm"] = state.clone()
            return distribution.distribution.logits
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
        model: An `A2C`, `PPO`, `MaskablePPO`, `TRPO`, `DQN`, `QRDQN`, `ARS` or `RecurrentPPO`,
            trained on `Golf-v0` or a `GolfVecEnv`, perhaps under `VecFrameStack`.
        name: How results call it.
        single_round: It was trained with `num_rounds=1`: hide the totals and the rounds left.
            By default, this is told from the last observations that it trained on.
        vec_normalize: The `VecNormalize` that it trained under, or the path to which that was
            saved (a pickle), or `False` if it saw the observations as they come. By default, it
            is taken from the model's environment.
    """
    policy = getattr(model, "policy", None)
    if not hasattr(policy, "set_training_mode"):
        raise BadType(f"model must be a Stable-Baselines3 model, not {brief(model)}")
    _check_kind(name, policy)
    return _agent(_frozen(policy), vars(model), name, single_round, vec_normalize)


def load_sb3(
    given: AgentName, seed: int, single_round: bool | None = None, vec_normalize: Any = None
) -> Agent:
    """Load a model's `.zip` file. It holds pickles, so this can run code from it."""
    require_extra("train", "an sb3: model")
    from stable_baselines3.common.save_util import load_from_zip_file

    path, name = given.path, given.text
    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    if not path.is_file():
        raise BadValue(f"{name}: there is no file {str(path)!r}")
    if not zipfile.is_zipfile(path):
        raise BadValue(f"{name}: not a Stable-Baselines3 .zip file, or a truncated one")
    with failing_as(f"{name}: not a usable Stable-Baselines3 model:"):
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
    _check_kind(name, policy)
    agent = _agent(policy, data, name, single_round, vec_normalize)
    files = [path, *filter(None, [statistics_file(vec_normalize)])]
    agent.sha256 = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return agent.seeded(seed)


def _check_kind(name: str, policy: Any) -> None:
    if not any(hasattr(policy, part) for part in _RATERS):
        raise BadValue(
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
    agent.normalisers, agent.frames = normalisers, stacked_frames(policy.observation_space)
    if (env := open_env(model)) is not None and env.has_attr("rules"):
        trained = env.get_attr("rules", 0)[0]
        agent.rules = trained if isinstance(trained, Rules) else agent.rules
    return agent
