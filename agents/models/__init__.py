"""Trained weights and what they compute. Only users' own torch models import torch, on use."""

from golf_agents.models.backend import NUMPY, Backend
from golf_agents.models.checkpoints import (
    HEADER_KEY,
    MAX_CHECKPOINT_BYTES,
    ORDINARY,
    SHARED,
    Checkpoint,
    Header,
    Network,
    check_fit,
    differences,
)
from golf_agents.models.compiled_policy import compiled_relations
from golf_agents.models.folding import folded, for_more_players, unfolded
from golf_agents.models.policy_network import apply_layers, forward, inputs_of, layer_sizes
from golf_agents.models.probes import probe_positions, same_outputs
from golf_agents.models.shared_inputs import mixing_matrix
from golf_agents.models.successors import (
    by_card,
    covers_blind,
    face_down_actions,
    holding,
    successors_of,
)
from golf_agents.models.usual_rules import beyond_usual, draw_rules
from golf_agents.models.value_network import (
    ValueNetwork,
    margins_of,
    movers_margins,
    value_layer_sizes,
    variance_of,
)
