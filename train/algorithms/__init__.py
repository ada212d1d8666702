"""What an algorithm of your own is made of. See docs/own_code.md. Importing this imports torch."""

from golf_train.algorithms.parts import BuiltIn
from golf_train.algorithms.rollouts import Rollout
from golf_train.algorithms.run import Run
from golf_train.optimizers import Muon
from golf_train.ppo.networks import masked

__all__ = ["BuiltIn", "Muon", "Rollout", "Run", "masked"]
