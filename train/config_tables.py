"""Stored pickles of a `Config` name its sections by this module."""

from golf_train.config.sections import (  # noqa: F401
    ChampionSettings,
    EvalSettings,
    OpponentSettings,
    PPOSettings,
    RLlibSettings,
)
