"""Training. Importing this package imports no torch; running a trainer does."""

from golf_agents.players import NetworkSpec
from golf_train.api import train
from golf_train.best_response import exploit
from golf_train.config import Config, load_config
from golf_train.exploitation import Exploitation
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
