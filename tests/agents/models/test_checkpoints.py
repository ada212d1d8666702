import hashlib
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from players import STORED_POLICY, untrained
from positions import OPENING, legal_choices, mover, position

from golf_agents import CheckpointError, evaluate, load
from golf_agents.models.checkpoints import HEADER_KEY, Checkpoint
from golf_agents.players.loading.loader import from_checkpoint
from golf_env import Rules, golf_v0


@pytest.fixture
def path(tmp_path):
    untrained(Rules()).save(tmp_path / "policy.safetensors")
    return tmp_path / "policy.safetensors"


def test_a_checkpoint_reads_back_with_its_rules_and_its_hash(tmp_path):
    saved = untrained(Rules(jokers=2, num_players=3), "mlp", "raw")
    saved.save(tmp_path / "saved")
    read = Checkpoint.load(tmp_path / "saved")
    assert (read.header, read.rules) == (saved.header, Rules(jokers=2, num_players=3))
    assert read.sha256 == hashlib.sha256((tmp_path / "saved").read_bytes()).hexdigest()
    np.testing.assert_equal(read.tensors, saved.tensors)


def test_a_stored_checkpoint_of_format_1_still_plays_well():
    assert Checkpoint.load(STORED_POLICY).header.format_version == 1
    match = evaluate([STORED_POLICY, "random"], games=40, luck=False)
    assert match.agents[0].margin.low > 15


def test_a_file_cut_anywhere_is_called_truncated(path):
    data = path.read_bytes()
    for length in (0, 5, 8, 100, len(data) // 2, len(data) - 1):
        path.write_bytes(data[:length])
        with pytest.raises(CheckpointError, match=r"policy\.safetensors: truncated"):
            load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 4, "novelty": 1}, "format_version is 4, newer.*upgrade"),
        ({"observation_version": 1}, "observation_version is 1, newer"),
        ({"version": "10.0.1", "novelty": 1}, "release '10.0.1', which is newer.*upgrade"),
        ({"version": "10.0.1", "rules": {"novelty": 1}}, "which is newer.*upgrade"),
        ({"version": "0.2.0", "novelty": 1}, "safetensors: unknown key 'novelty'"),
        ({"rules": {"cards": 7}}, "cards must be 6 or 9"),
        ({"rules": {"num_players": 3}}, "do not fit"),
        ({"observation": "raw"}, "do not fit"),
        ({"network": {"kind": "cnn"}}, "network.kind"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(path, changes, message):
    good = Checkpoint.load(path)
    header = json.dumps(good.header.model_dump() | changes)
    safetensors.numpy.save_file(good.tensors, path, {HEADER_KEY: header})
    with pytest.raises(CheckpointError, match=message):
        load(path)


def test_a_checkpoint_that_could_not_be_loaded_is_not_saved(path, monkeypatch):
    old, small = path.read_bytes(), Checkpoint.load(path)
    monkeypatch.setattr("golf_agents.models.checkpoints.MAX_CHECKPOINT_BYTES", len(old))
    small.save(path)
    with pytest.raises(ValueError, match=rf"would take [\d,]+ bytes.* at most {len(old):,}"):
        replace(small, tensors=small.tensors | {"more": np.zeros(1)}).save(path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == old


def test_a_header_that_could_not_be_loaded_is_not_saved(path):
    small = Checkpoint.load(path)
    header = small.header.model_copy(update={"training": {"kept": "x" * 10**8}})
    with pytest.raises(ValueError, match="its header would take 100,000,"):
        replace(small, header=header).save(path)
    assert Checkpoint.load(path).sha256 == small.sha256


def test_a_file_that_is_replaced_while_it_is_read_gives_one_whole_checkpoint(path, monkeypatch):
    newer, read_tensors = untrained(Rules(num_players=3)), safetensors.numpy.load

    def replace_once(data):
        monkeypatch.undo()
        newer.save(path)
        return read_tensors(data)

    monkeypatch.setattr(safetensors.numpy, "load", replace_once)
    read = Checkpoint.load(path)
    assert read.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert read.header == newer.header
    np.testing.assert_equal(read.tensors, newer.tensors)


def test_only_a_best_responses_header_names_what_it_responds_to(path):
    assert b"responds_to" not in path.read_bytes()
    untrained(Rules(), responds_to=["greedy-v0"]).save(path)
    assert Checkpoint.load(path).header.responds_to == ["greedy-v0"]


def test_weights_that_are_not_finite_are_refused(path):
    broken = untrained(Rules())
    broken.tensors["logits.bias"][0] = np.nan
    broken.save(path)
    with pytest.raises(CheckpointError, match="not finite"):
        load(path)


def test_files_of_other_kinds_are_told_apart(path):
    safetensors.numpy.save_file({"weight": np.ones(3)}, path)
    with pytest.raises(CheckpointError, match="not a six-card-golf checkpoint"):
        load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", "")
    with pytest.raises(CheckpointError, match=r"zip archive.*can run code"):
        load(path)


@pytest.mark.parametrize("rule", [{"num_players": 3}, {"cards": 9}, {"final_turn": True}], ids=str)
def test_a_checkpoint_refuses_another_kind_of_table(path, rule):
    with pytest.raises(ValueError, match=f"another kind of table.*{next(iter(rule))}="):
        load(path).act(mover(position("K", **rule)))


def test_the_length_of_a_game_never_makes_a_checkpoint_unfit(path):
    view = mover(position("K", num_rounds=1000, max_turns=1))
    assert load(path).act(view) in view.legal_actions


@pytest.mark.parametrize("kind", ["slots", "mlp"])
def test_a_policy_gives_the_same_action_for_a_view_alone_and_in_a_batch(kind):
    agent = from_checkpoint(untrained(Rules(num_players=3), kind), "policy")
    batch, rng = golf_v0.BatchEnv(6, 0, num_players=3), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(40):
        alone = [agent.act(batch.view(table, seat)) for table, seat in enumerate(step.to_move)]
        assert agent.act_batch(batch).tolist() == alone
        assert step.action_mask[range(6), alone].all()
        step = batch.step(legal_choices(step.action_mask, rng))


def test_a_policy_samples_only_when_asked_to():
    view = mover(position("K"))
    certain, sampling = load(STORED_POLICY, 0), load(STORED_POLICY, 0, sample=True)
    assert len({certain.act(view) for _ in range(30)}) == 1
    assert len({sampling.act(view) for _ in range(30)}) > 1


@pytest.mark.parametrize(("episode_rounds", "swayed"), [(1, False), (9, True)])
def test_a_policy_trained_on_single_rounds_ignores_the_score_card(episode_rounds, swayed):
    agent = from_checkpoint(untrained(Rules(), "mlp", episode_rounds=episode_rounds), "policy")
    view = mover(position("K", [*OPENING, 0]))
    cards = [
        {"round_scores": (scores,) * 8, "totals": (8 * scores[0], 8 * scores[1])}
        for scores in ((0, 900), (900, 0), (-900, 0), (0, -900))
    ]
    later = [replace(view, last_grids=((0,) * 6,) * 2, **card) for card in cards]
    assert any(agent.act(other) != agent.act(view) for other in later) == swayed


def test_agents_with_different_observations_share_a_table_under_their_house_rules():
    rules = Rules(jokers=2, num_rounds=1, max_turns=5)
    agents = [from_checkpoint(untrained(rules, "mlp", kind), kind) for kind in ("raw", "full")]
    match = evaluate(agents, games=2, max_turns=3, luck=False)
    assert match.setup.rules == Rules(jokers=2, max_turns=3)
