"""Trained weights and what they compute, with no torch: checkpoints and networks."""

from golf_agents.models.checkpoints import MAX_CHECKPOINT_BYTES, Checkpoint, Network, check_fit
from golf_agents.models.policy_network import Backend, forward, layer_sizes
from golf_agents.models.successors import evaluate_successors
from golf_agents.models.value_network import (
    ValueNetwork,
    margins_of,
    value_layer_sizes,
    variance_of,
)
