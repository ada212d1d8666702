"""Training. Importing this package imports no torch; running a trainer does."""

from golf_agents.players import NetworkSpec
from golf_train import old_pickles  # noqa: F401 (It makes the names in old pickles known.)
from golf_train.api import train
from golf_train.best_response import Exploitation, exploit
from golf_train.config import Config, load_config
from golf_train.exporting.policies import export, to_sb3, to_torch
from golf_train.sweeps import Sweep, sweep

__all__ = [
    "Config",
    "Exploitation",
    "NetworkSpec",
    "Sweep",
    "exploit",
    "export",
    "load_config",
    "sweep",
    "to_sb3",
    "to_torch",
    "train",
]
