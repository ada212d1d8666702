"""Tries a user's network before it trains: a checkpoint must be able to hold all that it is."""

from typing import Any

import torch

from golf_agents.models import Header, same_outputs
from golf_agents.players import (
    build_network,
    call_network,
    first_states,
    fixed_randomness,
    load_arrays,
    probe_inputs,
    probe_outputs,
    saved_arrays,
)
from golf_env.support import BadValue, failing_as
from golf_train.config import Config
from golf_train.optimizers import make_optimizer
from golf_train.runs.sizes import check_sizes

_SAME_MACHINE = 1e-5  # rounding, between two networks in one process


def try_network(cls: Any, config: Config) -> None:
    """Train the network for a moment, and raise unless one that is built anew can take over."""
    header, kind = config.header(), config.network.kind
    with fixed_randomness(1):
        first = build_network(cls, header)
        if first_states(first, 1) is not None and not config.is_own:
            raise BadValue(
                f"the network {kind} is recurrent, and the built-in PPO trains no memory; use an "
                "algorithm that takes whole episodes, as examples/recurrent_ppo.py does"
            )
        check_sizes(config, sum(array.nbytes for array in saved_arrays(first).values()))
        alone = probe_outputs(first, header, rows=1)  # This shows up a careless `squeeze`.
        together, again = (probe_outputs(first, header, seed=seed) for seed in (0, 1))
        _train_briefly(first, config, header)
    with fixed_randomness(2):
        second = build_network(cls, header)
    load_arrays(second, saved_arrays(first), "a network that has trained")
    for training in (False, True):
        outputs = [probe_outputs(module.train(training), header) for module in (second, first)]
        if not same_outputs(outputs[0], outputs[1], _SAME_MACHINE):
            raise unsaved_state(kind)
    if same_outputs(again, together) and not same_outputs(alone, together[:1]):
        raise BadValue(
            f"the network {kind} rates an observation by the others in its batch, so it would play "
            "otherwise in a match than in training; in eval mode, use no statistic of the batch"
        )


def unsaved_state(kind: str) -> ValueError:
    """Return the error for a network that its `state_dict` does not describe."""
    return BadValue(
        f"the network {kind} gives other outputs once it is saved and built anew, so it could not "
        "be measured or resumed. Something that it uses is not in its state_dict: a tensor, a "
        "counter or a random generator in a plain attribute, a buffer with persistent=False, or "
        "layers in a Python list or dict. Use register_buffer, nn.Parameter or nn.ModuleList"
    )


def _train_briefly(module: torch.nn.Module, config: Config, header: Header) -> None:
    kind, optimizer = config.network.kind, make_optimizer(module, config.ppo)
    for _ in range(2):
        inputs = torch.tensor(probe_inputs(header))
        logits, values, *_ = call_network(
            module.train(), kind, inputs, config.game_rules.num_actions
        )
        if not logits.requires_grad or not list(module.parameters()):
            raise BadValue(
                f"the network {kind} must have parameters that its logits depend on; "
                "layers in a Python list do not count, so put them in an nn.ModuleList"
            )
        with failing_as(f"the network {kind} cannot be trained: a step raised"):
            optimizer.zero_grad()
            (logits.softmax(dim=1)[:, 0] + values.square()).mean().backward()  # type: ignore[no-untyped-call]
            optimizer.step()
