"""The sections of a config that belong to one algorithm or to the evaluations."""

import re
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from golf_env.support import BadValue, Schema, brief

MAX_ROLLOUT = 2**22
# Muon takes the matrices with no shorter side. An output layer has at most 12 logits and a value.
NARROWEST_HIDDEN = 14

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Weight: TypeAlias = Annotated[float, Field(ge=0)]


class PPOSettings(Schema):
    """The `[ppo]` section. The learning rate and the entropy bonus fall linearly over the run."""

    implementation: Literal["fast", "stock"] = "fast"
    seats: Literal["all", "one"] = "all"
    optimizer: Literal["muon", "adam"] = "muon"
    muon_factor: float = Field(default=10.0, gt=0, le=1000)
    tables: int = Field(default=2048, ge=1)
    rollout_steps: int = Field(default=16, ge=1)
    minibatch: int = Field(default=1024, ge=2)
    epochs: int = Field(default=1, ge=1, le=100)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    final_learning_rate: Share = 0.0
    entropy: Weight = 0.02
    final_entropy: Weight = 0.001
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    clip_range: float = Field(default=0.2, gt=0, le=3.4e38)  # the most that float32 holds
    value_weight: Weight = 0.5
    max_grad_norm: float = Field(default=0.5, gt=0)
    remove_luck: bool = True

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if not 2 <= self.rollout <= MAX_ROLLOUT:
            raise BadValue(f"tables * rollout_steps must be from 2 to {MAX_ROLLOUT:,}")
        # SB3's buffer cuts off minibatches of the full size. Ours splits a rollout evenly.
        if self.implementation == "stock" and self.rollout % self.minibatch == 1:
            raise BadValue(
                "minibatch leaves the stock trainer a last batch of one step, which has no "
                "variance; change minibatch, tables or rollout_steps"
            )
        return self

    @property
    def rollout(self) -> int:
        """The steps between two updates."""
        return self.tables * self.rollout_steps


class ChampionSettings(Schema):
    """The `[champion]` section. After any warm-up, the learning rate falls linearly."""

    tables: int = Field(default=256, ge=1, le=2**14)
    rollout_steps: int = Field(default=64, ge=1, le=2**8)
    memory: int = Field(default=16, ge=1, le=100)
    updates: int = Field(default=72, ge=1, le=10_000)
    minibatch: int = Field(default=1024, ge=1, le=2**16)
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    final_learning_rate: Share = 0.0
    warm_up: float = Field(default=0.0, ge=0, lt=1)
    temperature: Weight = 0.2
    stalls: Share = 0.08
    with_greedy: Share = 0.0


class RLlibSettings(Schema):
    """The `[rllib]` section: where that trainer runs. docs/ray.md explains each key."""

    address: str = ""
    workers: int = Field(default=2, ge=1, le=4096)
    learners: int = Field(default=0, ge=0, le=256)
    timeout: float = Field(default=120.0, gt=0, le=86_400)

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str) -> str:
        parts = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", address)
        if address not in ("", "auto") and not (parts and 0 < int(parts[2]) < 2**16):
            raise BadValue(
                'must be "host:port" of a cluster\'s head, "auto", or "" for a local Ray, '
                f"not {brief(address)}"
            )
        return address


class OpponentSettings(Schema):
    """The `[opponents]` section: how often each kind of opponent is drawn, in proportion."""

    recent: Weight = 0.8
    older: Weight = 0.2
    bots: dict[str, Weight] = Field(default={})

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not self.recent + self.older + sum(self.bots.values()):
            raise BadValue("recent, older and bots cannot all be 0")
        return self


class EvalSettings(Schema):
    """The `[eval]` section: the matches against one agent that draw the learning curve."""

    every: int = Field(default=1_000_000, ge=1)
    games: int = Field(default=1000, ge=1, le=1_000_000)
    seed: int = Field(default=1_000_003, ge=0, lt=2**63)
    against: str = "greedy"
