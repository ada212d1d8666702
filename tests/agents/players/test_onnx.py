"""A model from any framework plays, or is refused with what was expected and what was found."""

import hashlib
import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from command_line import golf
from onnx import TensorProto, helper, numpy_helper

from golf_agents import compare_groups, evaluate, from_policy, load
from golf_agents.models import probe_positions
from golf_env import Rules, golf_v0

LAYOUT = golf_v0.observation_layout()
GAME = np.r_[LAYOUT["totals"], LAYOUT["rounds_left"]]
SWAYED = np.random.default_rng(0).normal(size=(324, 9)) * 1e-3
WEIGHTS = SWAYED.copy()
WEIGHTS[GAME], SWAYED[GAME] = 0, SWAYED[GAME] * 10
SHORT = {"luck": False, "num_rounds": 2, "max_turns": 5}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def linear(
    path="m.onnx",
    weights=WEIGHTS,
    batch="n",
    names=("x", "y"),
    header=None,
    outside=None,
    last="Identity",
    takes=None,
):
    """Write a model of one matrix, as another framework would."""
    matrix, kind = (
        numpy_helper.from_array(weights, "w"),
        helper.np_dtype_to_tensor_dtype(weights.dtype),
    )
    if outside:
        matrix.ClearField("raw_data")
        matrix.data_location = TensorProto.EXTERNAL
        matrix.external_data.add(key="location", value=outside)
    ends = [
        [helper.make_tensor_value_info(name, element, [batch, size])]
        for name, element, size in zip(names, (takes or kind, kind), weights.shape, strict=True)
    ]
    nodes = [
        helper.make_node("Cast", [names[0]], ["seen"], to=kind),
        helper.make_node("MatMul", ["seen", "w"], ["rated"]),
        helper.make_node(last, ["rated"], [names[1]]),
    ]
    graph = helper.make_graph(nodes, "linear", *ends, [matrix])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, {"six-card-golf": header} if header else {})
    Path(path).write_bytes(model.SerializeToString())
    return path


def told(path):
    """Name a model, and say that it trained on whole games."""
    return f"{path}:single_round=false"


def in_numpy(weights=WEIGHTS, **options):
    def best(observations, masks):
        return np.where(masks, observations @ weights, -np.inf).argmax(axis=1)

    return from_policy(best, **{"single_round": False} | options)


@pytest.mark.parametrize(
    ("batch", "names"), [("n", ("x", "y")), (1, ("observation", "logits")), (7, ("x", "y"))]
)
def test_a_model_takes_its_best_legal_action(batch, names):
    match = evaluate([told(linear(batch=batch, names=names)), in_numpy()], 20, **SHORT)
    assert match.agents[0].margin.value == 0 and match.setup.checkpoints.keys() == {told("m.onnx")}


def test_its_size_decides_the_observation_and_an_option_hides_the_game():
    size = golf_v0.observation_layout(observation="raw")["turns_left"].stop
    twin = in_numpy(WEIGHTS[:size], observation="raw")
    match = evaluate([f"{linear(weights=SWAYED[:size])}:single_round=true", twin], 20, **SHORT)
    assert match.agents[0].margin.value == 0


def test_a_model_from_elsewhere_is_refused_until_the_user_says_how_it_trained():
    with pytest.raises(ValueError, match=r"num_rounds=1.*write m\.onnx:single_round=true"):
        evaluate([linear(), "greedy"], 2, **SHORT)
    linear(weights=SWAYED)
    ours = linear("ours.onnx", SWAYED * 1e6, header=json.dumps({"rules": {}}))
    for name, rounds in (("m.onnx:single_round=false", 2), ("m.onnx", 1), (ours, 2)):
        match = evaluate([name, in_numpy(SWAYED)], 4, **SHORT | {"num_rounds": rounds})
        assert match.agents[0].margin.value == 0


def test_it_plays_wherever_an_agent_is_taken(capfd):
    linear(weights=WEIGHTS.astype(np.float32))
    agent = load(Path("m.onnx"), single_round=False)
    alone, shared = (evaluate([agent, "greedy"], 4, workers=n, **SHORT) for n in (1, 2))
    assert alone.agents == shared.agents
    env = gymnasium.make("Golf-v0", opponents="m.onnx:sample=true", num_rounds=1)
    assert env.reset(seed=0)[0].any()
    assert golf(capfd, "eval", told("m.onnx"), "greedy", "--games", "2", "--no-luck").code == 0
    assert "input m.onnx" in golf(capfd, "eval", told("m.onnx"), "greedy", "--csv", "m.onnx").error


def beside_its_weights(folder, weights):
    Path(folder).mkdir(exist_ok=True)
    weights.tofile(f"{folder}/m.onnx.data")
    return linear(f"{folder}/m.onnx", outside="m.onnx.data")


def some_decisions():
    batch = golf_v0.BatchEnv(20, 0, num_rounds=1)
    batch.reset()
    return batch.decisions()


@pytest.mark.parametrize("write", [beside_its_weights, lambda _, weights: linear(weights=weights)])
def test_an_agent_and_its_pickle_stay_themselves_when_the_files_change(write):
    agent, decisions = load(write("a", WEIGHTS)), some_decisions()
    pickled, before = pickle.dumps(agent), agent.probabilities(decisions)
    other = load(write("a", -WEIGHTS))
    assert other.sha256 != agent.sha256 and (other.probabilities(decisions) != before).any()
    for same in (agent, pickle.loads(pickled)):
        assert np.array_equal(same.probabilities(decisions), before)


def test_two_models_that_differ_only_in_the_weights_beside_them_are_two_seeds():
    models = [told(beside_its_weights(*pair)) for pair in (("a", WEIGHTS), ("b", -WEIGHTS))]
    assert len(compare_groups({"both": models}, games=4, **SHORT).groups[0].runs) == 2
    with pytest.raises(ValueError, match="the same weights"):
        compare_groups(
            {"twice": [models[0], told(beside_its_weights("c", WEIGHTS))]}, games=4, **SHORT
        )


@pytest.mark.parametrize("last", ["Softmax", "LogSoftmax"])
def test_a_model_that_ends_in_a_softmax_keeps_its_probabilities(last):
    plain, soft = (load(linear(weights=WEIGHTS * 900, last=x)) for x in ("Identity", last))
    chances = plain.probabilities(some_decisions())
    assert chances.max() > 0.6
    np.testing.assert_allclose(soft.probabilities(some_decisions()), chances, atol=1e-9)


def test_outputs_that_stop_adding_up_to_one_are_not_taken_for_probabilities():
    weights = np.zeros((324, 9))
    weights[LAYOUT["phase"], 0] = 1  # One phase is always marked.
    weights[~probe_positions(Rules(), "full")[0].any(axis=0), 1] = 1  # what only play shows
    agent = load(told(linear(weights=weights)))
    with pytest.raises(RuntimeError, match="add up to 1 in some positions but not in others"):
        evaluate([agent, "greedy"], 20, luck=False)


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        ({"weights": WEIGHTS[:100]}, r"shape \(n, 100\), but .* \(N, 324\)"),
        ({"weights": WEIGHTS[:, :4]}, r"logits of shape \(\d+, 9\), not \(\d+, 4\)"),
        ({"weights": WEIGHTS * np.nan}, "must give a number for each action, but gave NaN"),
        ({"header": json.dumps({"rules": {"final_turn": True}})}, "final_turn=True, but .*=False"),
        ({"takes": TensorProto.INT8}, "takes observations as int8, which would cut off"),
        ({"takes": TensorProto.INT64}, "takes observations as int64"),
        ({"header": "[]"}, "cannot read the rules in its metadata"),
        ({"header": json.dumps({"observation_version": 1})}, "newer than this release"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(model, problem, tmp_path):
    with pytest.raises(ValueError, match=problem):
        evaluate([linear(**model), "greedy"], 2, record=tmp_path / "games", final_turn=False)


def test_a_damaged_or_missing_file_is_named():
    Path("cut.onnx").write_bytes(Path(linear()).read_bytes()[:99])
    with pytest.raises(ValueError, match=r"cut\.onnx: not a usable ONNX model"):
        load("cut.onnx")
    with pytest.raises(ValueError, match=r"no ONNX model at 'none\.onnx'"):
        load("none.onnx")


def test_weights_may_lie_in_the_models_folder_and_nowhere_else(tmp_path):
    Path("own").mkdir()
    for name in ("own/near.bin", "far.bin"):
        WEIGHTS.tofile(name)
    Path("own/link.bin").symlink_to("../far.bin")
    match = evaluate([told(linear("own/m.onnx", outside="near.bin")), in_numpy()], 4, **SHORT)
    assert match.agents[0].margin.value == 0
    for place in ("../far.bin", str(tmp_path / "far.bin"), "link.bin"):
        with pytest.raises(ValueError, match="External data path"):
            load(linear("own/m.onnx", outside=place))


def test_weights_never_come_from_the_current_folder():
    (-WEIGHTS).tofile("m.onnx.data")
    beside, whole = load(beside_its_weights("a", WEIGHTS)), load(linear("whole.onnx"))
    decisions = some_decisions()
    np.testing.assert_allclose(beside.probabilities(decisions), whole.probabilities(decisions))


def test_a_model_in_one_file_has_that_files_hash_whatever_its_names():
    path = Path(linear(names=("location", "allocation")))
    assert load(path).sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_no_decisions_get_empty_answers():
    one = some_decisions()
    none = one.take(np.arange(0))
    recurrent = from_policy(
        lambda _, masks, states: (masks.argmax(1), states), state=[0], single_round=False
    )
    for agent in map(load, (linear(), "ppo-v0", "ppo-v1", "champion", "greedy", recurrent)):
        assert (agent.choose(none).shape, agent.choose(none).dtype) == ((0,), np.int64)
    for agent in map(load, (linear(), "ppo-v0", "ppo-v1")):
        assert (agent.probabilities(none).shape, agent.values(none).shape) == ((0, 9), (0,))
