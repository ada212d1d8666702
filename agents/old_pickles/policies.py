"""Trained policies, in each format."""

from golf_agents.old_pickles.memory import with_memory
from golf_agents.players.own.adapters import FunctionAgent
from golf_agents.players.own.fixed_batches import FixedBatches
from golf_agents.players.own.onnx_policy import OnnxAgent
from golf_agents.players.own.sb3_models import SB3Agent
from golf_agents.players.own.torch_policy import TorchAgent

OLD_NAMES: dict[str, type] = {
    "golf_agents.players.adapters:FunctionAgent": with_memory(FunctionAgent),
    "golf_agents.players.fixed_batches:FixedBatches": FixedBatches,
    "golf_agents.players.onnx_policy:OnnxAgent": OnnxAgent,
    "golf_agents.players.sb3_models:SB3Agent": SB3Agent,
    "golf_agents.players.torch_policy:TorchAgent": TorchAgent,
}
