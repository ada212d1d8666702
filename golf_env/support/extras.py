"""Says how to install an optional part of the project, when it is needed and missing."""

from importlib.util import find_spec

from golf_env.support.errors import UserError

_TRAIN = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard")
_MODULES = {
    "train": _TRAIN,
    "rllib": ("ray", *_TRAIN),
    "onnx": ("onnxruntime",),
    "export": ("onnx", "onnxscript", "onnxruntime", *_TRAIN),
    "openspiel": ("pyspiel",),
    "jax": ("jax",),
    "web": ("flask", "waitress"),
    "minari": ("minari", "h5py"),
}


class MissingExtra(UserError, ImportError):
    """An optional dependency is not installed."""


def require_extra(extra: str, purpose: str) -> None:
    """Raise `MissingExtra` unless all that an extra installs is there."""
    for module in _MODULES[extra]:
        if find_spec(module) is None:
            raise MissingExtra(
                f"{purpose} needs {module}; install the {extra} extra, "
                f'with pip install ".[{extra}]" in a clone of six-card-golf'
            )
