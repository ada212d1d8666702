"""The user's own code in a run: a network, a potential and callbacks. Found and tried out first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players import (
    build_network,
    call_network,
    describe,
    import_attribute,
    load_tensors,
    name_of,
    saved_tensors,
)
from golf_env import golf_v0
from golf_env.support import Array, brief
from golf_train.config import WIN_CHANCE, Config
from golf_train.runs.logs import Row
from golf_train.runs.sizes import check_sizes
from golf_train.shaping import Potential, checked, win_chance

Callback: TypeAlias = Callable[[Row], Any]


@dataclass(frozen=True)
class OwnCode:
    """What a run has of the user's.

    Attributes:
        network: The class, unless the network is a built-in one.
        potential: The user's or the built-in one, if the reward is shaped.
        callbacks: Each with its name.
    """

    network: Any = None
    potential: Potential | None = None
    callbacks: Sequence[tuple[str, Callback]] = ()

    @classmethod
    def of(
        cls, config: Config, network: Any, potential: Any, callbacks: Sequence[Callback]
    ) -> "OwnCode":
        """Take what was given from Python, and import the rest of what the config names."""
        if not isinstance(callbacks, list | tuple):
            raise TypeError(f"callbacks must be a list of functions, not {brief(callbacks)}")
        named = [(name, _function("callback", name)) for name in config.callbacks]
        named += [(name_of(fn), _function("callback", name_of(fn), fn)) for fn in callbacks]
        if config.network.is_own:
            network = _function("network", config.network.kind, network)
        if config.shaping == WIN_CHANCE:
            potential = win_chance(config.episode)
        elif config.shaping:
            potential = checked(_function("potential", config.shaping, potential), config.shaping)
        return cls(network, potential, named)

    def try_out(self, config: Config, weights: dict[str, Array], source: str) -> None:
        """Raise unless the potential and the network, with any weights, keep their contracts."""
        if self.potential is None and self.network is None:
            return
        # Five is the size of no other axis, and a batch of one shows up a careless `squeeze`.
        batch = golf_v0.BatchEnv(5, 0, rules=config.episode, observation=config.observation)
        observations = batch.reset().observation
        if self.potential:
            self.potential(observations)
        if self.network is None:
            return
        import torch

        kind, rules = config.network.kind, config.game_rules
        module = build_network(self.network, config.network, rules, config.observation).eval()
        for count in (5, 1):
            inputs = torch.tensor(observations[:count])
            logits, _ = call_network(module, kind, inputs, rules.num_actions)
        if not logits.requires_grad or not list(module.parameters()):
            raise ValueError(f"the network {kind} must have parameters that its logits depend on")
        for name, tensor in saved_tensors(module).items():
            if tensor.dtype == torch.bfloat16:
                raise ValueError(f"the network {kind} must keep {name} in float32, not bfloat16")
        check_sizes(config, sum(tensor.nbytes for tensor in saved_tensors(module).values()))
        if weights:
            load_tensors(module, weights, source)

    def report(self, row: Row) -> bool:
        """Give every callback a saved row. Return whether all let the run go on."""
        answers = []
        for name, callback in self.callbacks:
            try:
                answers.append(callback(dict(row)))
            except Exception as error:
                raise ValueError(
                    f"the callback {name} must take a row as a dict, but raised {describe(error)}; "
                    f"the run is saved at step {row['steps']:,}, and can be resumed"
                ) from error
        return not any(answer is False or answer is np.False_ for answer in answers)


def _function(role: str, name: str, given: Any = None) -> Any:
    found = import_attribute(name) if given is None else given
    if not callable(found):
        raise TypeError(f"the {role} {name} must be a function or a class, not {brief(found)}")
    return found
