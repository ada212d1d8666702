"""What a Stable-Baselines3 model trained on, so that it gets the same in play.

Its spaces record the rules. It may have trained under `VecNormalize` and `VecFrameStack`, and must
otherwise have seen the observations as they come. Its last ones in training show whether it did.

SB3's `load(path, env)` and `set_env` drop those, but keep `_last_original_obs`. An on-policy
algorithm sets that only under a `VecNormalize`, while DQN and QR-DQN set it in any case.

A `model` here is the attributes of a live model, or those that its file holds.
"""

import os
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from golf_env import Rules
from golf_env.envs import marked_rules
from golf_env.support import Array, BadValue, brief, failing_as

_GIVE_STATISTICS = (
    "give vec_normalize=FILE, the statistics that VecNormalize.save wrote (at the command line, "
    "sb3:model.zip:vec_normalize=FILE)"
)
_ENOUGH_FOR_STATISTICS = 1000  # observations


class Normaliser(NamedTuple):
    """The statistics of a `VecNormalize`, frozen."""

    mean: Array
    deviation: Array
    limit: float

    def apply(self, observations: Array) -> Array:
        """Return what the wrapper would make of these observations."""
        scaled: Array = (observations - self.mean) / self.deviation
        return scaled.clip(-self.limit, self.limit).astype(np.float32)


class LastObservations(NamedTuple):
    """A model's last observations in training, where it still has them.

    Attributes:
        shown: As the model got them.
        original: Before any `VecNormalize`.
        normalised: Whether it is to get normalised observations in play.
        given: Whether the user gave those statistics.
        trusted: Whether the user has said to play whatever they show.
    """

    shown: Array | None
    original: Array | None
    normalised: bool
    given: bool
    trusted: bool

    def checked(self, name: str, are_true: Callable[[Array], bool]) -> Array | None:
        """Raise if play would show the model something else. Return true observations, if any."""
        shown, original = (
            seen if seen is not None and are_true(seen) else None
            for seen in (self.shown, self.original)
        )
        true = original if shown is None else shown
        if self.trusted:
            return true
        if self.normalised and self.given and shown is not None:
            raise BadValue(f"{name} was trained without VecNormalize; leave out vec_normalize")
        changed = self.shown is not None and shown is None
        if not self.normalised and changed and original is not None:
            raise BadValue(
                f"{name} was trained on observations that a wrapper had changed, most likely "
                f"VecNormalize; {_GIVE_STATISTICS}"
            )
        if true is None and (self.original if self.normalised else self.shown) is not None:
            raise BadValue(
                f"{name} was trained on observations that a wrapper had changed, or under other "
                "rules: its last ones do not fit their own cards. Apply that wrapper in a function "
                "for from_policy, or give ignore_wrappers=True to measure the model without it"
            )
        return true


def model_inputs(
    name: str, model: Mapping[str, Any], vec_normalize: Any, ignore_wrappers: bool
) -> tuple[tuple[Normaliser, ...], LastObservations]:
    """Return the normalisers to apply in turn, and what is left to check once rules are known."""
    shown, original = model.get("_last_obs"), model.get("_last_original_obs")
    env: Any = model.get("env")
    steps, given = model.get("num_timesteps", 0), vec_normalize is not None
    wrappers = _given(name, vec_normalize, model) if given else _vec_normalizes(env)
    if steps and shown is None:  # It has not stepped its present environment.
        if original is None and not given:
            wrappers = []
        if not ignore_wrappers:
            _check_reloaded(name, model, wrappers, given)
    wrappers = [wrapper for wrapper in wrappers if wrapper.norm_obs]
    saw_these_statistics = not given and shown is not None
    if wrappers and saw_these_statistics:
        original = vars(wrappers[0]).get("old_obs", original)
    if not ignore_wrappers:
        if not saw_these_statistics:
            _check_statistics(name, wrappers, steps)
        if _is_wrapped(env, gymnasium.ActionWrapper):
            raise BadValue(
                f"{name} was trained under an ActionWrapper, and would play without it. Apply it "
                "in a function for from_policy, or give ignore_wrappers=True if it leaves legal "
                "actions as they are"
            )
    normalisers = tuple(
        Normaliser(moments.mean.copy(), np.sqrt(moments.var + wrapper.epsilon), wrapper.clip_obs)
        for wrapper in wrappers
        for moments in _moments(wrapper)
    )
    last = _vectors(shown), _vectors(original)
    return normalisers, LastObservations(*last, bool(wrappers), given, ignore_wrappers)


def _check_reloaded(name: str, model: Mapping[str, Any], wrappers: list[Any], given: bool) -> None:
    """Raise unless a model without its last observations had just these `VecNormalize` wrappers.

    `given` says that the user named them, or said that there were none.
    """
    has_original = model.get("_last_original_obs") is not None
    is_off_policy = "buffer_size" in model
    if has_original and not is_off_policy and not wrappers:
        raise BadValue(
            f"{name} was trained under VecNormalize; {_GIVE_STATISTICS}, or ignore_wrappers=True "
            "if it had norm_obs=False"
        )
    if not has_original and any(wrapper.norm_obs for wrapper in wrappers):
        raise BadValue(f"{name} was trained without VecNormalize; leave out vec_normalize")
    may_have_had_wrapper = is_off_policy or _is_wrapped(
        model.get("env"), gymnasium.ObservationWrapper
    )
    if may_have_had_wrapper and not given and not wrappers:
        raise BadValue(
            f"{name} does not show whether it was trained under VecNormalize or another "
            "wrapper, as SB3's load(path, env) and set_env drop its last observations. Load it "
            f"without env, or {_GIVE_STATISTICS}, or vec_normalize=False if it had no wrapper"
        )


def trained_rules(model: Mapping[str, Any]) -> Rules | None:
    """Return the rules of a model's latest training, if they are known.

    A model keeps the spaces of its first environment, so one that it has stepped since comes first.
    """
    if model.get("_last_obs") is not None and (rules := environment_rules(model)):
        return rules
    return marked_rules(model["observation_space"], model["action_space"])


def environment_rules(model: Mapping[str, Any]) -> Rules | None:
    """Return the rules of a live model's environment, if it tells them."""
    if (env := model.get("env")) is None:
        return None
    rules = marked_rules(env.observation_space, env.action_space)
    if rules is None and _is_open(env):  # A wrapper has replaced both spaces.
        with suppress(AttributeError):  # SuperSuit's environments lack `has_attr` itself.
            rules = env.get_attr("rules", 0)[0] if env.has_attr("rules") else None
    return rules if isinstance(rules, Rules) else None


def vector_space(space: Any) -> Any:
    """Return the space of the observation vector, which the AEC environment puts in a `Dict`."""
    if isinstance(space, gymnasium.spaces.Dict) and set(space) == {"observation", "action_mask"}:
        return space["observation"]
    return space


def stacked_frames(space: Any) -> int:
    """Return how many observations a `VecFrameStack` put into this space, or 1.

    That wrapper repeats each feature's bounds. Under any rules, `totals` has the highest, and is
    followed by just two features with a bound of 1.
    """
    if not isinstance(space, gymnasium.spaces.Box) or len(space.shape) != 1:
        return 1
    after_totals = space.high[np.flatnonzero(space.high == space.high.max())[-1] + 1 :]
    return max(int(np.cumprod(after_totals == 1).sum()) // 2, 1)


def statistics_file(vec_normalize: Any) -> Path | None:
    """Return the path that a `vec_normalize` option names, if it names one."""
    named = isinstance(vec_normalize, str | os.PathLike)
    return Path(vec_normalize).expanduser() if named else None


def _is_open(env: Any) -> bool:
    """Tell whether there is an environment that can still be asked."""
    return env is not None and not getattr(env.unwrapped, "closed", False)


def _is_wrapped(env: Any, wrapper: type) -> bool:
    """Tell whether any table of a vector environment has a Gymnasium wrapper of this class."""
    return _is_open(env) and any(env.env_is_wrapped(wrapper))


def _vectors(observations: Any) -> Array | None:
    """Copy a batch of observations, or the vectors in the AEC environment's dicts."""
    if isinstance(observations, Mapping):
        observations = observations.get("observation")
    return None if observations is None else np.array(observations)


def _vec_normalizes(env: Any) -> list[Any]:
    """Return an environment's `VecNormalize` wrappers, from the inside out."""
    from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

    if not isinstance(env, VecEnvWrapper):
        return []
    inner = _vec_normalizes(env.venv)
    return [*inner, env] if isinstance(env, VecNormalize) else inner


def _moments(wrapper: Any) -> list[Any]:
    """Return the running statistics of a `VecNormalize`: for a `Dict`, those of each key."""
    moments = wrapper.obs_rms
    return list(moments.values()) if isinstance(moments, dict) else [moments]


def _check_statistics(name: str, wrappers: list[Any], steps: int) -> None:
    """Raise if a `VecNormalize` has seen too little to be the one that the model trained under."""
    counts = [round(moments.count) for wrapper in wrappers for moments in _moments(wrapper)]
    if counts and min(counts) < min(steps, _ENOUGH_FOR_STATISTICS):
        raise BadValue(
            f"{name} was trained for {steps:,} steps, but its VecNormalize is a new one that has "
            f"seen {min(counts):,}; {_GIVE_STATISTICS}"
        )


def _given(name: str, vec_normalize: Any, model: Mapping[str, Any]) -> list[Any]:
    """Return a list of the wrapper that the user gave, which is empty for `False`."""
    from stable_baselines3.common.vec_env import VecNormalize

    if vec_normalize is False:
        return []
    wrapper = vec_normalize
    if path := statistics_file(vec_normalize):
        with failing_as(f"{name}: cannot read the VecNormalize statistics in {str(path)!r}:"):
            wrapper = pickle.loads(path.read_bytes())
    if not isinstance(wrapper, VecNormalize):
        raise BadValue(
            "vec_normalize must be a VecNormalize, a file that its save method wrote, or False, "
            f"not {brief(vec_normalize)}"
        )
    space, theirs = (
        vector_space(model["observation_space"]),
        vector_space(wrapper.observation_space),
    )
    frames = stacked_frames(space)  # The statistics may be those from before the stacking.
    if theirs.shape != space.shape and (frames == 1 or theirs.shape != (space.shape[0] // frames,)):
        raise BadValue(
            f"{name} takes observations of shape {space.shape}, but the statistics of "
            f"vec_normalize are for {theirs.shape}; give those of the same run"
        )
    return [wrapper]
