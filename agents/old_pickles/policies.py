"""Trained policies. Each format had a class of agent, which is now a model and `PolicyAgent`."""

from collections.abc import Callable

from golf_agents.old_pickles.memory import old_memory
from golf_agents.old_pickles.names import State, translated
from golf_agents.players.checkpoint_policy import BuiltInModel, CheckpointModel
from golf_agents.players.own.fixed_batches import FixedBatches
from golf_agents.players.own.function_policy import FunctionModel
from golf_agents.players.own.onnx_policy import OnnxModel
from golf_agents.players.own.sb3_policy import SB3Model
from golf_agents.players.own.torch_policy import TorchModel
from golf_agents.players.policy_agent import PolicyAgent, PolicyModel

# What `load` or the user may have set on an agent.
_OF_THE_AGENT = ("rng", "rules", "sha256", "sample", "transfer", "thread_safe", "worker_safe")
_OF_AN_SB3_MODEL = (
    "name",
    "policy",
    "rules",
    "rules_unknown",
    "single_round",
    "frames",
    "normalisers",
    "last_seen",
    "_tied",
    "_unchecked",
    "_recorded_one_round",
)


def _built_in(state: State) -> PolicyModel:
    return BuiltInModel(state["checkpoint"], state["name"])


def _torch(state: State) -> PolicyModel:
    model = object.__new__(TorchModel)  # The network is built already.
    CheckpointModel.__init__(model, state["checkpoint"], state["name"])
    model.module, model.first_state = state["module"], state.get("_first_state")
    return model


def _function(state: State) -> PolicyModel:
    single_round = bool(state["single_round"])  # One that had not been told saw the totals.
    return FunctionModel(
        state["policy"], state["name"], state["observation"], single_round, state.get("state")
    )


def _onnx(state: State) -> PolicyModel:
    return OnnxModel(state["_model"], state["path"], state["name"], bool(state["single_round"]))


def _sb3(state: State) -> PolicyModel:
    model = object.__new__(SB3Model)  # What it was made from is gone.
    vars(model).update({key: state[key] for key in _OF_AN_SB3_MODEL if key in state})
    return model


def _agent_of(model_from: Callable[[State], PolicyModel]) -> type:
    """Return the stand-in for an old class of agent, given how its attributes make a model."""

    def convert(state: State) -> PolicyAgent:
        agent = PolicyAgent(model_from(state), state["name"], seed=0)
        vars(agent).update({key: state[key] for key in _OF_THE_AGENT if key in state})
        agent.memory = old_memory(state)
        return agent

    return translated(convert)


OLD_NAMES: dict[str, type] = {
    "golf_agents.players.adapters:FunctionAgent": _agent_of(_function),
    "golf_agents.players.fixed_batches:FixedBatches": FixedBatches,
    "golf_agents.players.onnx_policy:OnnxAgent": _agent_of(_onnx),
    "golf_agents.players.policy:PolicyAgent": _agent_of(_built_in),
    "golf_agents.players.sb3_models:SB3Agent": _agent_of(_sb3),
    "golf_agents.players.torch_policy:TorchAgent": _agent_of(_torch),
}
