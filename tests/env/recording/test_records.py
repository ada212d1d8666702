import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from positions import (
    OPENING,
    PASS,
    finished_game,
    new_game,
    play,
    position,
    random_moves,
    views,
)
from referee import random_rules

from golf_env import Record, RecordError, golf_v0
from golf_env.recording.records import MAX_RECORD_BYTES


@pytest.fixture(scope="module")
def text():
    """Two rounds, each with one reshuffle, which the turn cap ends."""
    return position("K", (OPENING + PASS * 42) * 2, num_rounds=2, max_turns=21).record().to_json()


@pytest.mark.parametrize("seed", range(12))
def test_a_saved_game_replays_exactly_under_another_seed(seed, tmp_path):
    env = finished_game(seed, rules=random_rules(seed))
    env.record().save(tmp_path / "game.json")
    again = golf_v0.replay(Record.load(tmp_path / "game.json"), seed=seed + 1)
    assert (views(again), again.record()) == (views(env), env.record())


def test_a_record_can_be_cut_at_any_move():
    whole = finished_game(1, num_rounds=2, max_turns=21).record()
    env = new_game(1, num_rounds=2, max_turns=21)
    for moves, _ in enumerate(random_moves(env, 1)):
        assert views(golf_v0.replay(whole, moves)) == views(env)
        assert views(golf_v0.replay(Record.from_json(env.record().to_json()))) == views(env)


def test_play_goes_on_from_a_replay_with_the_recorded_decks():
    record = finished_game(0, num_rounds=3).record()
    env = play(golf_v0.replay(record, 10, reward="win"), record.actions[10:])
    assert env.record() == record
    assert sorted(env.rewards.values()) == [-1, 1]


def test_a_record_keeps_its_players_names():
    env = position("K")
    assert Record.from_json(env.record(["Zoë", "</b>"]).to_json()).players == ("Zoë", "</b>")
    for players in (["one"], "ab", [1, 2]):
        with pytest.raises((TypeError, ValueError), match="players"):
            env.record(players)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_on_windows_loads(text, encoding, tmp_path):
    (tmp_path / "game.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert Record.load(tmp_path / "game.json") == Record.from_json(text)


def test_a_record_is_written_the_same_whatever_order_its_keys_were_read_in(text):
    assert Record.from_json(json.dumps(json.loads(text), sort_keys=True)).to_json() == text


REMOVE = object()


def edited(text, path, value):
    data = table = json.loads(text)
    for key in path[:-1]:
        table = table[key]
    if value is REMOVE:
        del table[path[-1]]
    else:
        table[path[-1]] = value
    return json.dumps(data)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 2, "version is 2, newer.*upgrade"),
        (["format"], "chess", "not a game record"),
        (["environment"], "golf_v1", "environment"),
        (["dealer"], 2, "dealer"),
        (["dealer"], REMOVE, "dealer is missing"),
        (["delaer"], 1, "did you mean 'dealer'"),
        (["players"], ["alone"], "players"),
        (["totals", 0], 999, "totals is"),
        (["rules", "jokers"], REMOVE, "rules.jokers is missing"),
        (["rules", "initial_flips"], 6, "initial_flips"),
        (["rules", "reward"], "win", "'reward' is not a rule"),
        (["rules", "max_turns"], 5, "round 1, move 25: the round is already over"),
        (["rounds"], [], "rounds"),
        (["rounds", 1], REMOVE, "lacks round 2"),
        (["rounds", 1, "deck"], "A 2", "round 2: deck has 2 cards"),
        (["rounds", 1, "actions", 4], 7, "round 2, move 5: action 7 is illegal"),
        (["rounds", 1, "actions", 4], "0", r"rounds\[1\].actions\[4\]"),
        (["rounds", 0, "actions", -1], REMOVE, "round 1: actions stops"),
        (["rounds", 0, "scores", 1], -99, "round 1: scores is"),
        (["rounds", 0, "reshuffles"], [], r"round 1, move 82: reshuffles\[0\] is missing"),
        (["rounds", 0, "reshuffles", 0], "A " * 39, r"reshuffles\[0\] has 39 cards of rank A"),
    ],
)
def test_an_edit_is_refused_by_naming_the_field_or_the_move(text, path, value, message):
    with pytest.raises(RecordError, match=message):
        Record.from_json(edited(text, path, value))


def test_a_key_that_is_given_twice_is_refused(text):
    with pytest.raises(RecordError, match="'dealer' is given twice"):
        Record.from_json(text.replace('"dealer"', '"dealer": 0, "dealer"'))


def test_a_truncated_file_is_named(text, tmp_path):
    for length in range(0, len(text) - 2, 97):
        (tmp_path / "cut.json").write_text(text[:length])
        with pytest.raises(RecordError, match=r"cut\.json: .*truncated"):
            Record.load(tmp_path / "cut.json")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("]\n}", "],\n}", "trailing comma"),
        ("}\n  ]", "},\n  ]", "trailing comma"),
        ("]\n}", "]\n},", "Extra data"),
        ('"dealer":', "dealer:", "double quotes"),
    ],
)
def test_a_slip_in_an_edit_is_not_called_a_truncation(text, old, new, cause):
    with pytest.raises(RecordError, match=cause) as caught:
        Record.from_json(text.replace(old, new))
    assert "line" in str(caught.value) and "truncated" not in str(caught.value)


def test_an_oversized_record_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(MAX_RECORD_BYTES + 1)
    with pytest.raises(RecordError, match="limit of 8,388,608 bytes"):
        Record.load(tmp_path / "huge.json")
    with pytest.raises(RecordError, match="limit"):
        Record.from_json(" " * (MAX_RECORD_BYTES + 1))


@pytest.mark.parametrize("junk", ["[" * 100_000, "9" * 10_000, "null", '{"format": []}'], ids=len)
def test_json_of_another_kind_is_refused(junk):
    with pytest.raises(RecordError):
        Record.from_json(junk)


TEXT = st.text(st.characters(exclude_categories=()), max_size=5)  # lone surrogates included
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 12) | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)


def loads_or_is_refused(text):
    try:
        record = Record.from_json(text)
    except RecordError as error:
        assert str(error).isprintable() and len(str(error)) < 500
    else:
        assert Record.from_json(record.to_json()) == record


@settings(max_examples=400)
@given(st.data())
def test_no_change_of_a_value_crashes_the_parser(text, data):
    node, path = json.loads(text), []
    while isinstance(node, dict | list) and node and (not path or data.draw(st.integers(0, 3))):
        if isinstance(node, dict) and not data.draw(st.integers(0, 7)):
            loads_or_is_refused(edited(text, [*path, data.draw(TEXT)], 1))
        path.append(data.draw(st.sampled_from(list_keys(node))))
        node = node[path[-1]]
    loads_or_is_refused(edited(text, path, data.draw(JSON | st.just(REMOVE))))


def list_keys(node):
    return list(node) if isinstance(node, dict) else range(len(node))


@given(st.data())
def test_no_change_of_the_text_crashes_the_parser(text, data):
    start = data.draw(st.integers(0, len(text)))
    loads_or_is_refused(
        text[:start] + data.draw(TEXT) + text[start + data.draw(st.integers(0, 9)) :]
    )


def test_a_record_names_flip_as_turn_only_if_it_is_used():
    for used in (False, True):
        record = finished_game(0, num_rounds=1, flip_as_turn=used).record()
        assert ("flip_as_turn" in json.loads(record.to_json())["rules"]) == used
        assert Record.from_json(record.to_json()).rules.flip_as_turn == used
