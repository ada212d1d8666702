"""Stored pickles of a `Rollout` name it by this module."""

from golf_train.rollouts.rollout import Rollout  # noqa: F401
