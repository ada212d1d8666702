"""Settings are read as people type them."""

import pytest

from golf_train import load_config
from golf_train.config.overrides import parse_overrides, rule_changes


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
    assert repr(parse_overrides([f"options.x={text}"])) == repr({"options.x": value})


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
