"""What a Stable-Baselines3 model was shown in training, so that it gets the same in play.

A model may have trained under `VecNormalize` and `VecFrameStack`, and must otherwise have seen the
observations as they come. Its last ones in training show whether it did.
"""

import os
import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from golf_env import golf_v0
from golf_env.core import observation_kind, observation_layout
from golf_env.support import Array, BadValue, brief, failing_as

_HOW_TO_SAY = (
    "Give vec_normalize=FILE, the statistics that VecNormalize.save wrote (at the command line, "
    "sb3:model.zip:vec_normalize=FILE), or vec_normalize=False for the observations as they come; "
    "under any other wrapper, use from_policy"
)
# Under any rules, at least this many features from an observation's first 1 on are 0 or 1.
_ONE_HOT = observation_layout()["grids"].stop


class Normaliser(NamedTuple):
    """The statistics of a `VecNormalize`, frozen."""

    mean: Array
    deviation: Array
    limit: float

    @classmethod
    def of(cls, wrapper: Any) -> "Normaliser":
        """Copy the statistics as they are now."""
        moments = wrapper.obs_rms
        return cls(moments.mean.copy(), np.sqrt(moments.var + wrapper.epsilon), wrapper.clip_obs)

    def apply(self, observations: Array) -> Array:
        """Return what the wrapper would make of these observations."""
        scaled: Array = (observations - self.mean) / self.deviation
        return scaled.clip(-self.limit, self.limit).astype(np.float32)


def model_inputs(
    name: str, model: Mapping[str, Any], vec_normalize: Any
) -> tuple[tuple[Normaliser, ...], Array | None]:
    """Return the normalisers to apply in turn, and observations from training before any of them.

    `model` holds a model's attributes. Whatever they leave open is said in a warning.
    """
    from stable_baselines3.common.vec_env import VecNormalize

    shape, layers = model["observation_space"].shape, _layers(model.get("env"))
    if shape is None or len(shape) != 1:
        return (), None  # It fits no table, and `check` will say so.
    shown, original = model.get("_last_obs"), model.get("_last_original_obs")
    if vec_normalize is None:
        wrappers = [layer for layer in layers if isinstance(layer, VecNormalize) and layer.norm_obs]
        if wrappers:
            original = vars(wrappers[0]).get("old_obs", original)
        if _is_altered(original if wrappers else shown):
            raise BadValue(
                f"{name} was trained on observations that a wrapper had changed. {_HOW_TO_SAY}"
            )
        if caveat := _caveat(model, wrappers, original if wrappers else shown):
            warnings.warn(f"{name} {caveat}. {_HOW_TO_SAY}", stacklevel=4)
    else:
        wrappers = _given(name, vec_normalize, shape, stacked_frames(model["observation_space"]))
        if wrappers and shown is not None and not _is_altered(shown):
            warnings.warn(
                f"{name} gets normalised observations, but its last ones in training were not; "
                "if it trained without VecNormalize, leave out vec_normalize",
                stacklevel=4,
            )
    plain = (seen for seen in (shown, original) if seen is not None and not _is_altered(seen))
    return tuple(map(Normaliser.of, wrappers)), next(plain, None)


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


def open_env(model: Mapping[str, Any]) -> Any:
    """Return a model's environment, if it has one that can still be asked."""
    env = model.get("env")
    return None if env is None or getattr(env.unwrapped, "closed", False) else env


def _layers(env: Any) -> list[Any]:
    """Return a vector environment and its wrappers, from the inside out."""
    return [] if env is None else [*_layers(vars(env).get("venv")), env]


def _is_altered(observations: Any) -> bool:
    if observations is None:
        return False
    starts = (observations != 0).argmax(axis=1)  # past the zeros of a stack that is not yet full
    rows = (row[start : start + _ONE_HOT] for row, start in zip(observations, starts, strict=True))
    return not all(np.isin(row, (0, 1)).all() for row in rows)


def _differs_from_its_table(env: Any, observations: Array) -> bool:
    """Tell whether the first observation shows its table's cards, and yet is not the table's."""
    try:
        view, seen = env.env_method("view", indices=0)[0], observations[0]
    except RuntimeError:  # No game is under way.
        return False
    size = seen.size // stacked_frames(env.observation_space)
    if (kind := observation_kind(view.rules, size)) is None:
        return False
    true, cards = golf_v0.observe(view, kind), observation_layout(view.rules, kind)["dealer"].stop
    same = np.isclose(seen[-true.size :], true, atol=1e-3)
    return bool(same[:cards].all() and not same.all())  # With other cards, the table has moved on.


def _caveat(model: Mapping[str, Any], normalising: list[Any], seen: Array | None) -> str | None:
    """Say why the model may have seen something other than what it will be shown."""
    if (env := open_env(model)) is not None:
        if any(env.env_is_wrapped(gymnasium.ActionWrapper)):  # No observation shows this one.
            return "was trained under an ActionWrapper, and plays without it"
        if seen is not None and env.has_attr("view") and _differs_from_its_table(env, seen):
            return "was trained under a wrapper that changes observations, and plays without it"
    if not model.get("num_timesteps"):
        return None
    if any(wrapper.obs_rms.count < 1 for wrapper in normalising):
        return "is under a VecNormalize that has no statistics yet"
    if not normalising and model.get("_last_obs") is None:
        return "does not show whether it was trained under VecNormalize, and plays as if it was not"
    return None


def _given(name: str, vec_normalize: Any, shape: tuple[int, ...], frames: int) -> list[Any]:
    """Return the wrapper that the user gave, in a list, unless it leaves observations alone."""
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
    single = (shape[0] // frames,)  # The statistics may be those from before the stacking.
    if wrapper.observation_space.shape not in (shape, single):
        raise BadValue(
            f"{name} takes observations of shape {shape}, but the statistics of vec_normalize are "
            f"for {wrapper.observation_space.shape}; give those of the same run"
        )
    return [wrapper] if wrapper.norm_obs else []
