"""The agent of every trained policy, whatever format its model has.

`PolicyAgent` observes, hides the totals, asks its model, remembers and picks. A `PolicyModel` only
says what it takes, and turns that into outputs.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from golf_agents.models.checkpoints import Checkpoint
from golf_agents.models.compiled_policy import CompiledPolicy
from golf_agents.models.own_network import class_of
from golf_agents.players.base import Agent, CheckedAgent, refuse_unless_finite
from golf_agents.players.memory import Memory
from golf_env import Decisions, Rules
from golf_env.core import game_features, observation_size
from golf_env.support import Array, BadValue

if TYPE_CHECKING:
    import torch

# Logits this close count as tied, and the lower action wins. Symmetric slots tie exactly, and
# the rounding of a matrix product, which depends on the batch's size, must not pick among them.
TIE = 1e-3


def pick_actions(agent: Agent, logits: Array, masks: Array, sample: bool, tie: float) -> Array:
    """Return the best legal actions, or samples from the logits' softmax."""
    if sample:
        logits = logits + agent.rng.gumbel(size=logits.shape)
    logits = np.where(masks, logits, -np.inf)
    refuse_unless_finite(agent.name, best := logits.max(axis=1, keepdims=True))
    return np.asarray((logits >= best - tie).argmax(axis=1))


class PolicyModel(ABC):
    """A trained policy in one format. Copies of an agent share it, so it keeps nothing of a game.

    Attributes:
        name: How its errors call it.
        rules: The rules that it was trained on, if they are known.
        sha256: The hash of the files that it came from, if any.
        checkpoint: Its weights, if it is one of our checkpoints.
        module: The user's own torch network, if the checkpoint is of one.
        gives_logits: Whether its outputs are a policy's logits, and not Q-values or actions.
        gives_actions: Whether its outputs are the actions themselves.
        tie: How close to the best a rating must be to count as tied with it.
        first_state: What a seat remembers when a game begins, or `None` if it has no memory.
        thread_safe, worker_safe: As for an `Agent`.
    """

    name: str
    rules: Rules | None = None
    sha256: str | None = None
    checkpoint: Checkpoint | None = None
    module: Any = None
    gives_logits = True
    gives_actions = False
    tie = 0.0
    first_state: Any = None
    thread_safe = False
    worker_safe = False

    @abstractmethod
    def observation(self, rules: Rules) -> str:
        """Return the kind of observation that it takes."""

    @abstractmethod
    def is_single_round(self, rules: Rules) -> bool | None:
        """Tell whether it trained with `num_rounds=1`. `None` means that the user must say."""

    @abstractmethod
    def forward(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return a rating of each action as (N, A), or with `gives_actions` the N actions."""

    def forward_any(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Do as `forward`, for observations that the caller may have made or changed."""
        return self.forward(rules, observations, masks)

    def forward_with_states(
        self, rules: Rules, observations: Array, masks: Array, states: list[Any]
    ) -> tuple[Array, list[Any]]:
        """Do as `forward` for a model with memory, and also return each row's next state."""
        raise NotImplementedError

    def values(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the critic's estimates as (N,), for a model that `gives_logits`."""
        raise NotImplementedError

    def compiled(self) -> CompiledPolicy | None:
        """Return the network, if it is a built-in one."""
        return None

    def check(self, rules: Rules, transfer: bool) -> None:  # noqa: B027
        """Raise if it cannot play under these rules. With `transfer`, only the shapes must fit."""

    def check_default_rules(self, rules: Rules, changed: Collection[str]) -> None:  # noqa: B027
        """Raise if it would play under these rules only had the user chosen them.

        `changed` names the rules that the user did choose.
        """

    def how_to_state_single_round(self) -> str:
        """Return what the user must write, if `is_single_round` is `None`."""
        return "give single_round=True if it did, or else single_round=False"


class PolicyAgent(CheckedAgent):
    """Plays the legal action that a model rates highest, or samples from its policy."""

    def __init__(
        self, model: PolicyModel, name: str, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self.model, self.name, self.sample = model, name, sample
        self.rules, self.sha256 = model.rules, model.sha256
        self.thread_safe, self.worker_safe = model.thread_safe, model.worker_safe
        self.can_sample, self.can_transfer = model.gives_logits, not model.gives_actions
        self.remembers = model.first_state is not None
        self.memory = Memory()

    def seeded(self, seed: int) -> Self:
        """Return a copy that remembers nothing yet, and whose randomness starts from this seed."""
        agent = super().seeded(seed)
        agent.memory = Memory()
        return agent

    def check(self, rules: Rules) -> None:
        """Raise unless the model fits these rules, and would see what it saw in training."""
        self.model.check(rules, self.transfer)
        if rules.num_rounds > 1 and self.model.is_single_round(rules) is None:
            raise BadValue(
                f"{self.name} does not show whether it trained on single rounds (num_rounds=1), "
                "in which case longer games must hide the totals and the rounds left from it; "
                + self.model.how_to_state_single_round()
            )

    def checkpoint_for(self, rules: Rules) -> Checkpoint | None:
        """Return the model's checkpoint, if it has one."""
        if self.model.checkpoint is not None:
            self.check(rules)
        return self.model.checkpoint

    def compiled_policy(self, rules: Rules) -> CompiledPolicy | None:
        """Return the model's network, if it is a built-in one and is not transferred."""
        self.check(rules)
        return None if self.transfer else self.model.compiled()

    def logits(self, observations: Array) -> Array:
        """Return the unmasked logits for observations under the model's own rules, as they come."""
        self._require_actor_critic()
        if (rules := self.rules) is None:
            raise BadValue(f"{self.name} has no rules of its own; ask for its probabilities")
        kind = self.model.observation(rules)
        size, shape = observation_size(rules, kind), np.shape(observations)
        if shape[1:] != (size,):
            raise BadValue(
                f"{self.name} is for another kind of table or observation: it takes "
                f"{kind} observations of shape (N, {size}), not {shape}"
            )
        masks = np.ones((len(observations), rules.num_actions), np.bool_)
        if not len(masks):
            return np.empty(masks.shape, np.float32)
        return self.model.forward_any(rules, observations, masks)

    def _choose(self, decisions: Decisions) -> Array:
        rules, model = decisions.rules, self.model
        observations, masks = self._observe(decisions), decisions.action_masks()
        if model.first_state is None:
            outputs = model.forward(rules, observations, masks)
        else:
            single_round = bool(model.is_single_round(rules))
            states = self.memory.recall(decisions, lambda: model.first_state, single_round)
            outputs, states = model.forward_with_states(rules, observations, masks, states)
            self.memory.keep(decisions, states)
        if model.gives_actions:
            return outputs
        return pick_actions(self, outputs, masks, self.sample, model.tie)

    def _logits_of(self, decisions: Decisions) -> Array:
        self._require_actor_critic()
        observations = self._observe(decisions)
        return self.model.forward(decisions.rules, observations, decisions.action_masks())

    def _values_of(self, decisions: Decisions) -> Array:
        self._require_actor_critic()
        observations = self._observe(decisions)
        return self.model.values(decisions.rules, observations, decisions.action_masks())

    def _observe(self, decisions: Decisions) -> Array:
        """Return the observations. To a model of single rounds, every round looks like one."""
        rules = decisions.rules
        observations = decisions.observe(kind := self.model.observation(rules))
        if rules.num_rounds > 1 and self.model.is_single_round(rules):
            observations[:, game_features(rules, kind)] = 0
        return observations

    def _require_actor_critic(self) -> None:
        if not self.model.gives_logits:
            raise BadValue(f"only a trained policy has probabilities and values, not {self.name}")
        if self.model.first_state is not None:
            raise BadValue(
                f"{self.name} has memory, so one position alone does not fix its outputs"
            )


def own_module(agent: Agent) -> "torch.nn.Module | None":
    """Return the user's own torch network that an agent plays with, or `None`."""
    return agent.model.module if isinstance(agent, PolicyAgent) else None


def network_class(agent: Agent) -> type | None:
    """Return the class of that network, or `None`."""
    module = own_module(agent)
    return None if module is None else class_of(module)


def check_default_rules(agents: Iterable[Agent], rules: Rules, changed: Collection[str]) -> None:
    """Let each policy refuse the rules that the user left alone: all but those in `changed`."""
    for agent in agents:
        if isinstance(agent, PolicyAgent) and not agent.transfer:
            agent.model.check_default_rules(rules, changed)
