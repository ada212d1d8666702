"""Settings are read as people type them."""

from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from golf_agents.run_folders import parse_overrides, rule_changes
from golf_train import load_config


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (".001", 0.001),
        ("-.5e-2", -0.005),
        ("5.", 5.0),
        ("FALSE", False),
        ("True", True),
        ('"FALSE"', "FALSE"),
        ("[.1, False]", [0.1, False]),
        ("(64, 64)", [64, 64]),
        ('{"on": true}', {"on": True}),
        ("{on = true}", {"on": True}),
        ("007", "007"),
        ("1.2.3", "1.2.3"),
        ("[a, b]", "[a, b]"),
        ("{1, 2}", "{1, 2}"),
    ],
)
def test_a_value_is_what_it_looks_like(text, value):
    assert repr(load_config({"algorithm": "a:b"}, [f"options.x={text}"]).options["x"]) == repr(
        value
    )


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("ppo.entropy=.01", "ppo.entropy=0.01"),
        ("steps=1e6", "steps=1000000"),
        ("network.hidden=[1e2]", "network.hidden=[100]"),
        ("rules.max_turns=1e3", "rules.max_turns=1000"),
        ("rules.final_turn=TRUE", "rules.final_turn=true"),
        ("rules.ranks=5", 'rules.ranks="5"'),
        ('rules.card_values={"3": -5}', "rules.card_values.3=-5"),
        ("rules.card_values={3: -5}", "rules.card_values.3=-5"),
        ("rules.card_values=3:-5,K:10", "rules.card_values=3:-5 K:10"),
    ],
)
def test_a_config_takes_each_spelling(typed, plain):
    ours, theirs = (load_config({"rules": {"endless": True}}, [text]) for text in (typed, plain))
    assert repr(ours) == repr(theirs)


def test_a_file_may_have_a_whole_float_for_an_integer_but_no_fraction(tmp_path):
    (path := tmp_path / "run.toml").write_text("steps = 1e6\n[eval]\nevery = 2.5e5")
    assert repr((load_config(path).steps, load_config(path).eval.every)) == "(1000000, 250000)"
    with pytest.raises(ValueError, match=r"steps: input should be a valid integer, not 1\.5"):
        load_config({"steps": 1.5})


def test_ranks_as_numbers_are_refused_with_the_spelling_that_is_meant():
    with pytest.raises(ValueError, match='write "2 5 10"'):
        load_config({}, ["rules.endless=true", "rules.ranks=[2, 5, 10]"])


def test_a_setting_that_is_given_again_comes_after_those_between():
    typed = ["rules.card_values.K=1", "rules.card_values=3:-5", "rules.card_values.king=2"]
    values = {"3": -5, "K": 2}
    assert load_config({}, typed).rules["card_values"] == values
    assert rule_changes(parse_overrides(typed)) == {"card_values": values}


@pytest.mark.parametrize(
    ("nested", "dotted"),
    [
        ({"ppo": {"entropy": 0.005}}, ["ppo.entropy=0.005"]),
        (["ppo={entropy = 0.005}"], ["ppo.entropy=0.005"]),
        ({"rules": {"jokers": 2}}, ["rules.jokers=2"]),
        ({"rules": {"card_values": {"king": 2}}}, ["rules.card_values.K=2"]),
        ({"opponents": {"bots": {"../a.b": 1.0}}}, ["opponents.bots.../a.b=1.0"]),
        ({"options": {"schedule": {"a.b": 2}}}, ['options.schedule."a.b"=2']),
        ({"ppo": {}, "rules": {}, "options": {}}, []),
    ],
)
def test_a_nested_dict_changes_only_the_keys_that_it_names(nested, dotted):
    own = ["algorithm=mine:learn", "options.rate=0.1", "options.schedule.end=0"]
    base = load_config("three_players", [*own, "rules.card_values=3:-5", "opponents.bots.greedy=1"])
    ours, theirs = load_config(base, nested), load_config(base, dotted)
    assert ours == theirs and ours.chosen_keys == theirs.chosen_keys
    assert ours.rules["num_players"] == 3 and ours.options["schedule"]["end"] == 0


def test_an_empty_dict_empties_a_table_inside_a_section():
    config = load_config({"opponents": {"bots": {"greedy": 1.0}}}, ["opponents.bots={}"])
    assert config.opponents.bots == {}


def test_numpy_numbers_tuples_and_paths_are_taken_as_a_file_would_have_them():
    given = {"seed": np.int64(1), "init": Path("start"), "network": {"hidden": (np.int32(8), 8)}}
    given |= {"opponents": {"bots": {Path("rival"): np.float32(0.5)}}}
    plain = {"seed": 1, "init": "start", "network": {"hidden": [8, 8]}}
    plain |= {"opponents": {"bots": {"rival": 0.5}}}
    assert repr(load_config({}, given)) == repr(load_config(given)) == repr(load_config(plain))


def test_an_exact_copy_of_a_shipped_config_has_no_chosen_keys_either(tmp_path):
    text = resources.files("golf_configs").joinpath("demo.toml").read_text("utf-8")
    (copy := tmp_path / "copy.toml").write_text(text)
    assert load_config(copy).chosen_keys == load_config("demo").chosen_keys == frozenset()
    copy.write_text(f"seed = 7\n{text}")
    assert "seed" in load_config(copy).chosen_keys
