"""The built-in networks, for a user's code to build on. Checkpoints name this module."""

from typing import Any

from golf_agents.models import Network
from golf_agents.players import NetworkSpec
from golf_env.support import BadValue, one_of, validated
from golf_train.networks import BuiltInNetwork


class BuiltIn(BuiltInNetwork):
    """A built-in network: observations (N, D) -> logits (N, A), not yet masked, and values (N,).

    The keywords are the keys of `[network]`: `kind`, `hidden`, `slot_width` and `activation`.
    """

    def __init__(self, spec: NetworkSpec, kind: str = "relations", **shape: Any) -> None:
        kind = one_of("kind", kind, ("relations", "slots", "mlp"))
        if kind == "relations" and spec.observation != "full":
            raise BadValue('the network "relations" needs observation = "full"; use "slots"')
        super().__init__(validated(Network, {"kind": kind, **shape}), spec.rules, spec.observation)
