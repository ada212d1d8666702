"""What an algorithm of your own is made of. See docs/own_code.md. Importing this imports torch."""

from golf_train.algorithms.parts import BuiltIn
from golf_train.networks import masked, masked_log_softmax
from golf_train.optimizers import Muon, make_optimizer
from golf_train.rollouts.rollout import Rollout
from golf_train.runs.own_algorithm import resumable
from golf_train.runs.run import Run

__all__ = [
    "BuiltIn",
    "Muon",
    "Rollout",
    "Run",
    "make_optimizer",
    "masked",
    "masked_log_softmax",
    "resumable",
]
