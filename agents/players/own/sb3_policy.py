"""Makes an agent of a stock Stable-Baselines3 model."""

import copy
import hashlib
import inspect
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import check_policy_fit, differences, set_options
from golf_agents.models.own_network import fixed_randomness
from golf_agents.models.sb3_inputs import (
    LastObservations,
    Normaliser,
    environment_rules,
    model_inputs,
    stacked_frames,
    statistics_file,
    trained_rules,
    vector_space,
)
from golf_agents.players.base import Agent
from golf_agents.players.policy_agent import PolicyAgent, PolicyModel
from golf_env import Rules
from golf_env.core import (
    BASE_RULES,
    OBSERVATIONS,
    game_features,
    observation_kind,
    observation_size,
)
from golf_env.envs import are_true, is_parallel
from golf_env.support import (
    Array,
    BadType,
    BadValue,
    brief,
    concerning,
    failing_as,
    flag,
    require_extra,
)

_RATERS = ("q_net", "quantile_net", "get_distribution", "action_net")


class SB3Model(PolicyModel):
    """The policy of an SB3 model, whether or not it trained with masks.

    A seat's state is a dict, which gains its `stack` of frames and the state of its `lstm`.

    Attributes:
        policy: SB3's own policy object.
        last_seen: True observations from the end of its training, if it has any.
        frames: How many observations its `VecFrameStack` holds.
        rules_unknown: Neither the model nor the user has said which rules it trained under.
    """

    last_seen: Array | None = None
    normalisers: tuple[Normaliser, ...] = ()
    frames = 1
    rules_unknown = False
    worker_safe = True
    _tied = False  # whether it plays under no other rules than its own
    _unchecked: LastObservations | None = None  # Checking them takes rules, which may come later.
    _recorded_one_round: bool | None = False  # what its spaces say, or None if they do not

    def __init__(
        self,
        policy: Any,
        model: Mapping[str, Any],
        name: str,
        single_round: bool | None = None,
        vec_normalize: Any = None,
        house_rules: bool | None = None,
        ignore_wrappers: bool = False,
    ) -> None:
        """`model` has the attributes of a live model, or those that its file holds."""
        _check_kind(name, policy)
        policy.set_training_mode(False)
        self.policy, self.name = policy, name
        self.single_round = None if single_round is None else flag("single_round", single_round)
        self.frames = stacked_frames(policy.observation_space)
        spaces = model["observation_space"], model["action_space"]
        if self.first_state is not None and is_parallel(*spaces):
            raise BadValue(
                f"{name} has memory, and in parallel_env that also took in the other players' "
                "steps, which an agent is not shown; train it on Golf-v0 or a GolfVecEnv"
            )
        self._find_rules(model, house_rules is None or flag("house_rules", house_rules))
        ignore_wrappers = flag("ignore_wrappers", ignore_wrappers)
        self.normalisers, self._unchecked = model_inputs(
            name, model, vec_normalize, ignore_wrappers
        )
        if self.rules:
            self._check_inputs(self.rules)

    def _find_rules(self, model: Mapping[str, Any], may_have_house_rules: bool) -> None:
        exported = getattr(self.policy, "golf_rules", None)
        with concerning(self.name):
            trained = trained_rules(model)
            rules = trained or exported or environment_rules(model)
        if exported:  # It hides the totals from itself, if it has to.
            self.rules, self._tied = rules, True
            return
        if trained:
            self._recorded_one_round = trained.num_rounds == 1
        elif model.get("num_timesteps"):
            self._recorded_one_round = None
        if may_have_house_rules:
            self.rules, self.rules_unknown = rules, rules is None

    @property
    def gives_logits(self) -> bool:  # type: ignore[override]
        """Whether the model's ratings are the logits of a policy."""
        return hasattr(self.policy, "get_distribution")

    @property
    def first_state(self) -> dict[str, Any] | None:
        """An empty state if the model is recurrent, or sees a stack of observations."""
        return {} if hasattr(self.policy, "lstm_actor") or self.frames > 1 else None

    def check(self, rules: Rules, transfer: bool) -> None:
        """Raise unless the model fits these rules, and would see what it saw in training."""
        if self._tied and self.rules and not transfer:
            check_policy_fit(self.name, self.rules, rules)
        self._check_inputs(rules)

    def check_default_rules(self, rules: Rules, changed: Collection[str]) -> None:
        """Raise unless the rules that the user left alone are known to be the model's own."""
        if self._tied:
            return
        if self.rules_unknown:
            if set(changed) <= {"num_players", "num_rounds"}:
                raise BadValue(
                    f"{self.name} does not record the rules that it trained under. For the base "
                    "game, give house_rules=False (at the command line, "
                    "sb3:model.zip:house_rules=false); or give its rules, as in "
                    "--set rules.final_turn=true, or final_turn=True in Python"
                )
            return
        own = self.rules or BASE_RULES
        if names := [n for n in differences(own, rules) if n not in (*changed, "num_players")]:
            raise BadValue(
                f"{self.name} was trained under other rules than the other agents; choose the "
                f"rules for all, as in {set_options(own, names)}, or with rules= in Python"
            )

    def _check_inputs(self, rules: Rules) -> None:
        size = observation_size(rules, kind := self.observation(rules))
        widths = size, size * self.frames, rules.num_actions
        if any(normaliser.mean.size not in widths for normaliser in self.normalisers):
            raise BadValue(f"{self.name} has the statistics of another run's VecNormalize")
        if self._unchecked:
            self.last_seen = self._unchecked.checked(
                self.name, lambda seen: are_true(seen[:, -size:], rules, kind, bool(self.rules))
            )
            self._unchecked = None

    def observation(self, rules: Rules) -> str:
        """Return the kind of observation that the model takes, if these rules have one."""
        space, actions = self.policy.observation_space, getattr(self.policy.action_space, "n", None)
        if (shape := vector_space(space).shape) is None:
            raise BadValue(
                f"{self.name} takes {brief(space)}, which is neither the observation vector nor a "
                "Dict of observation and action_mask; wrap it with from_policy"
            )
        kind = observation_kind(rules, shape[0] / self.frames) if len(shape) == 1 else None
        if kind and actions == rules.num_actions:
            return kind
        sizes = " or ".join(f"{observation_size(rules, kind)} ({kind})" for kind in OBSERVATIONS)
        raise BadValue(
            f"{self.name} has the wrong observation size for this table: it takes shape {shape} "
            f"and has {actions} actions, but {rules.num_players} players under these rules have "
            f"{sizes} features and {rules.num_actions} actions"
        )

    def is_single_round(self, rules: Rules) -> bool | None:
        """Go by what the user said, or else by its last observations, or else by its spaces."""
        if self.single_round is not None:
            return self.single_round
        # Its spaces are those of its first environment, so what it saw last comes first.
        if self.last_seen is None:
            return self._recorded_one_round
        # Only in a game of one round are the totals and the rounds left all zero.
        latest = self.last_seen[:, -observation_size(rules, kind := self.observation(rules)) :]
        return not latest[:, game_features(rules, kind)].any()

    def forward(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the policy's logits, or its Q-values."""
        import torch

        inputs = self._tensors(self._normalised(observations), masks)
        with torch.no_grad():
            return np.asarray(_ratings(self.policy, inputs).numpy())

    def forward_with_states(
        self, rules: Rules, observations: Array, masks: Array, states: list[Any]
    ) -> tuple[Array, list[Any]]:
        """Put each observation on its seat's stack of frames, and step the LSTM if there is one."""
        import torch

        seen, states = self._normalised(observations), [dict(state) for state in states]
        if self.frames > 1:  # The newest comes last, and a game begins with zeros before it.
            blank = np.zeros(seen.shape[1] * self.frames, np.float32)
            stacks = np.stack([state.get("stack", blank) for state in states])
            stacks = np.concatenate([stacks[:, seen.shape[1] :], seen], axis=1)
            for state, stack in zip(states, stacks, strict=True):
                state["stack"] = stack.copy()
            seen = self._normalised(stacks)
        inputs = self._tensors(seen, masks)
        with torch.no_grad():
            if hasattr(self.policy, "lstm_actor"):
                return _step_lstm(self.policy, inputs, states).numpy(), states
            return _ratings(self.policy, inputs).numpy(), states

    def values(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the critic's values."""
        import torch

        inputs = self._tensors(self._normalised(observations), masks)
        with torch.no_grad():
            return np.asarray(self.policy.predict_values(inputs)[:, 0].numpy())

    def _normalised(self, inputs: Array) -> Array:
        """Apply the statistics that are for this width: a stack's, an observation's or a mask's."""
        for normaliser in self.normalisers:
            if normaliser.mean.size == inputs.shape[1]:
                inputs = normaliser.apply(inputs)
        return inputs

    def _tensors(self, inputs: Array, masks: Array) -> Any:
        """Return the policy's input: the vectors, or a dict of them and the masks."""
        import torch

        if not isinstance(self.policy.observation_space, Mapping):
            return torch.as_tensor(inputs)
        masks = self._normalised(masks.astype(np.float32))
        return {"observation": torch.as_tensor(inputs), "action_mask": torch.as_tensor(masks)}


def _ratings(policy: Any, inputs: Any) -> Any:
    """Return a tensor with the rating of each action, for a policy that is not recurrent."""
    if hasattr(policy, "q_net"):
        return policy.q_net(inputs)
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(inputs).mean(dim=1)
    if hasattr(policy, "get_distribution"):
        return policy.get_distribution(inputs).distribution.logits
    return policy.action_net(policy.extract_features(inputs, policy.features_extractor))


def _step_lstm(policy: Any, inputs: Any, states: list[dict[str, Any]]) -> Any:
    """Return a recurrent policy's logits, and write its next state into each row's dict."""
    import torch

    blank = torch.zeros(2, policy.lstm_actor.num_layers, policy.lstm_actor.hidden_size)
    before = torch.stack([state.get("lstm", blank) for state in states], dim=2)
    distribution, after = policy.get_distribution(inputs, tuple(before), torch.zeros(len(states)))
    for state, lstm in zip(states, torch.stack(after).unbind(dim=2), strict=True):
        state["lstm"] = lstm.clone()
    return distribution.distribution.logits


def from_sb3(
    model: Any,
    name: str = "sb3",
    *,
    single_round: bool | None = None,
    vec_normalize: Any = None,
    house_rules: bool | None = None,
    ignore_wrappers: bool = False,
) -> Agent:
    """Make an agent of a Stable-Baselines3 or sb3-contrib model, frozen as it is now.

    Args:
        model: An `A2C`, `PPO`, `MaskablePPO`, `TRPO`, `DQN`, `QRDQN`, `ARS` or `RecurrentPPO`,
            trained on any of our environments, perhaps under `VecFrameStack`.
        name: How results call it.
        single_round: It was trained with `num_rounds=1`: hide the totals and the rounds left.
            By default, this is told from the last observations that it trained on.
        vec_normalize: The `VecNormalize` that it trained under, or the path to which that was
            saved (a pickle), or `False` if it had none. By default, it is taken from the model's
            environment.
        house_rules: `False` says that it trained on the base game. Only a model whose spaces do
            not record its rules needs that.
        ignore_wrappers: Play although it trained under a wrapper that changes observations or
            actions, and without that wrapper.
    """
    policy = getattr(model, "policy", None)
    if not hasattr(policy, "set_training_mode"):
        raise BadType(f"model must be a Stable-Baselines3 model, not {brief(model)}")
    said = single_round, vec_normalize, house_rules, ignore_wrappers
    return PolicyAgent(SB3Model(_frozen(policy), vars(model), name, *said), name, seed=0)


def load_sb3(path: Path, name: str, seed: int, **options: Any) -> Agent:
    """Load a model's `.zip` file with the options of `from_sb3`. This can run code from it."""
    require_extra("train", "an sb3: model")
    from stable_baselines3.common.save_util import load_from_zip_file

    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    if not path.is_file():
        raise BadValue(f"{name}: there is no file {str(path)!r}")
    if not zipfile.is_zipfile(path):
        raise BadValue(f"{name}: not a Stable-Baselines3 .zip file, or a truncated one")
    # Building a policy draws its first weights, which must not steer a run that is under way.
    with fixed_randomness(0), failing_as(f"{name}: not a usable Stable-Baselines3 model:"):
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
    model = SB3Model(policy, data, name, **options)
    files = [path, *filter(None, [statistics_file(options.get("vec_normalize"))])]
    model.sha256 = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return PolicyAgent(model, name, seed=seed)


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
