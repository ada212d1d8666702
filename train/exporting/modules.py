"""A trained policy as a torch module, and as the policy of a stock `MaskablePPO`.

Exported `.zip` files name the classes here, so they must stay importable by this path.
"""

import copy
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from golf_agents import Agent
from golf_agents.models import Header
from golf_agents.players import TIE, own_module, picklable
from golf_env import Rules
from golf_env.core import game_features, observation_size
from golf_train.networks import masked, torch_module

# A trained policy only needs nudging: SB3's defaults, which are for starting afresh, would undo it.
_FINE_TUNING = {"learning_rate": 3e-5, "n_epochs": 1, "gamma": 1.0, "gae_lambda": 0.7}
_ROLLOUT, _MINIBATCH, _FEWEST_STEPS = 8192, 1024, 16


class PolicyModule(nn.Module):
    """A policy network that takes the environment's observations and masks as they come.

    Attributes:
        rules: The rules that it is for.
        observation: The kind that it takes.
        network: The trained network.
    """

    shown: torch.Tensor
    _own: Header | None = None  # that of the checkpoint, if the network is a user's

    def __init__(self, agent: Agent, rules: Rules) -> None:
        super().__init__()
        checkpoint = agent.checkpoint_for(rules)
        assert checkpoint is not None
        self.rules, self.observation = rules, checkpoint.header.observation
        if (module := own_module(agent)) is not None:
            self.network, self._own = copy.deepcopy(module), checkpoint.header
        else:
            self.network = torch_module(checkpoint)
        shown = torch.ones(observation_size(rules, self.observation))
        if checkpoint.header.episode_rounds == 1:  # It never saw the totals or the rounds left.
            shown[game_features(rules, self.observation)] = 0
        self.register_buffer("shown", shown)
        self.eval()

    def __getstate__(self) -> dict[str, Any]:
        network = picklable(self.network, self._own) if self._own else self.network
        return vars(self) | {"_modules": {"network": network}}

    def forward(
        self, observation: torch.Tensor, action_mask: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits of shape (N, A) and values of shape (N,)."""
        logits, value = self.network(observation * self.shown)[:2]
        return masked(logits, action_mask), value


class _Heads(nn.Module):
    """Stands where SB3 has its hidden layers, and gives the logits and values themselves."""

    def __init__(self, module: PolicyModule) -> None:
        super().__init__()
        self.module = module

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, values = self.module(observations)
        return logits, values[:, None]

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self.forward(observations)[1]


class TrainedPolicy(MaskableActorCriticPolicy):
    """SB3's own policy, around a copy of a `PolicyModule`."""

    def __init__(self, *args: Any, module: PolicyModule, **kwargs: Any) -> None:
        self._start = (module,)  # In a tuple, it is not one of this policy's own modules.
        super().__init__(*args, **kwargs)

    @property
    def golf_rules(self) -> Rules:
        """The rules that it is for, by which `from_sb3` and `sb3:` go."""
        return self._start[0].rules

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = _Heads(copy.deepcopy(*self._start))  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"module": self._start[0]}

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> torch.Tensor:
        distribution: Any = self.get_distribution(observation, action_masks)
        logits: torch.Tensor = distribution.distribution.logits
        best = (logits >= logits.amax(dim=1, keepdim=True) - TIE).byte().argmax(dim=1)
        return best if deterministic else distribution.sample()


def sb3_model(module: PolicyModule, env: Any, settings: dict[str, Any]) -> MaskablePPO:
    """Return a `MaskablePPO` that starts from a module."""
    tables = getattr(env, "num_envs", 1)
    steps = settings.get("n_steps", max(_ROLLOUT // tables, _FEWEST_STEPS))
    minibatches = max(steps * tables // _MINIBATCH, 1)
    sizes = {"n_steps": steps, "batch_size": -(-steps * tables // minibatches)}
    policy = {"policy_kwargs": settings.get("policy_kwargs", {}) | {"module": module}}
    arguments: dict[str, Any] = {"device": "cpu", **_FINE_TUNING, **sizes, **settings, **policy}
    return MaskablePPO(TrainedPolicy, env, **arguments)
