import pytest

from golf_agents import load
from golf_env import Rules
from golf_train import load_config
from golf_train.config import shipped_configs
from golf_train.config.resolving import with_network_of_init

TOML = "# café\nsteps = 1_000\n\n[rules]\nnum_players = 3\n\n[ppo]\ngamma = 1\n"


def test_the_shipped_configs_load_and_are_for_the_tables_that_they_name():
    tables = {name: load_config(name).game_rules for name in shipped_configs()}
    assert tables["demo"] == tables["two_players"] == Rules()
    assert [tables[f"{n}_players"].num_players for n in ("three", "four")] == [3, 4]
    assert tables["jokers"].jokers > 0 and tables["nine_card"] == Rules(cards=9)


def test_the_demo_learns_by_self_play_alone():
    assert (load_config("demo").opponents.bots, load_config("demo").init) == ({}, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline, tmp_path):
    (tmp_path / "mine.toml").write_bytes(TOML.replace("\n", newline).encode(encoding))
    assert load_config(tmp_path / "mine.toml") == load_config(
        {"steps": 1000}, "rules.num_players=3"
    )


def test_an_override_is_toml_or_plain_text():
    texts = ["device=auto", "network.hidden=[8, 4]", "rules.final_turn = True", "ppo.entropy=1e-3"]
    config = load_config("demo", [*texts, "opponents.bots.runs/a.safetensors=0.5"])
    assert (config.device, config.network.hidden, config.ppo.entropy) == ("auto", [8, 4], 0.001)
    assert config.game_rules.final_turn and config.opponents.bots == {"runs/a.safetensors": 0.5}


@pytest.mark.parametrize("source", [str, load_config], ids=["named", "resolved"])
def test_overrides_apply_before_dependent_defaults(source):
    assert load_config(source("demo"), ["rules.cards=9"]).game_rules == Rules(cards=9)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("step=5", "'step'; did you mean 'steps'"),
        ("ppo.learning_rat=0.1", "'ppo.learning_rat'; did you mean 'learning_rate'"),
        ("rules.joker=2", "did you mean 'jokers'"),
        ("rule.jokers=2", "did you mean 'rules'"),
        ("rules.reward=win", "'reward' is not a rule"),
        ("rules.num_players=5", "num_players must be from 2 to 4"),
        ("rules.initial_flips=6", "initial_flips must be less than cards"),
        ("steps=many", "steps: .*integer, not 'many'"),
        ("steps=0", "steps"),
        ("steps.more=1", "steps is not a section"),
        ("ppo=3", "ppo: .*table"),
        ("ppo.learning_rate=nan", "ppo.learning_rate"),
        ("device=gpu", "device: .*'cuda'"),
        ("steps", "key=value"),
        ("network.kind=relation", "did you mean 'relations'"),
        ("network.options.heads=4", "options are for a network of your own"),
        ("algorithm=pop", "neither built in nor a module:function; did you mean 'ppo'"),
        ("ppo.tables=1000000", r"tables \* rollout_steps must be from 2 to 4,194,304"),
        ("shaping=win", "win_chance.* or module:function"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(override, message):
    with pytest.raises(ValueError, match=message) as error:
        load_config("demo", [override])
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("source", [str, load_config], ids=["named", "resolved"])
@pytest.mark.parametrize(
    ("changes", "chosen"),
    [
        ({}, ("all", "muon", "relations")),
        ({"opponents.older": 0.2}, ("one", "muon", "relations")),
        ({"observation": "raw"}, ("all", "muon", "slots")),
        ({"algorithm": "rllib"}, ("one", "adam", "slots")),
        ({"ppo.implementation": "stock", "network.kind": "mlp"}, ("one", "adam", "mlp")),
    ],
)
def test_the_recipe_follows_what_else_is_asked_for(source, changes, chosen):
    config = load_config(source("demo"), changes)
    assert (config.ppo.seats, config.ppo.optimizer, config.network.kind) == chosen
    assert load_config(config.model_dump()) == config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ppo.seats": "all", "opponents.bots.greedy": 1}, "no opponents"),
        ({"algorithm": "rllib", "ppo.optimizer": "muon"}, 'needs algorithm = "ppo"'),
        ({"algorithm": "rllib", "network.kind": "mine:Net"}, 'needs algorithm = "ppo"'),
        ({"algorithm": "rllib", "shaping": "win_chance"}, 'needs algorithm = "ppo"'),
        ({"observation": "raw", "network.kind": "relations"}, 'needs observation = "full"'),
        ({"network.kind": "mine:Net", "network.options.heads": None}, "TOML values"),
        ({"algorithm": "mine:learn", "ppo.implementation": "stock"}, '"stock" needs algorithm'),
        ({"ppo.implementation": "stock"}, 'needs network.kind = "mlp"'),
        ({"algorithm": "champion"}, "go together"),
        ({"network.kind": "afterstates"}, "go together"),
        (
            {"algorithm": "champion", "network": {"kind": "afterstates", "activation": "tanh"}},
            'needs network.activation = "relu"',
        ),
        ({"opponents.recent": 0, "opponents.older": 0}, "cannot all be 0"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        load_config("demo", changes)


def test_an_empty_file_is_no_config(tmp_path):
    (tmp_path / "empty.toml").touch()
    with pytest.raises(ValueError, match=r"empty\.toml"):
        load_config(tmp_path / "empty.toml")


def test_a_bad_file_is_named_with_the_line(tmp_path):
    (tmp_path / "bad.toml").write_text("steps = 5\nseed = \n")
    with pytest.raises(ValueError, match=r"bad\.toml: .*line 2"):
        load_config(tmp_path / "bad.toml")
    with pytest.raises(ValueError, match="did you mean 'demo'"):
        load_config("dmeo")


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ('opponents.bots."mine:Bot"', "mine:Bot"),
        ("opponents.bots.'mine:Bot'", "mine:Bot"),
        ("opponents.bots.mine:Bot", "mine:Bot"),
        ('"opponents" . bots . "a b.onnx" ', "a b.onnx"),
        ("opponents.bots.../runs/a.safetensors", "../runs/a.safetensors"),
        ('opponents.bots."champion:depth=2"', "champion:depth=2"),
        ("opponents.bots.it's", "it's"),
    ],
)
def test_a_key_is_read_as_toml_reads_it_and_an_agents_name_needs_no_quotes(key, name):
    for changes in ([f"{key}=0.3"], {key: 0.3}):
        assert load_config("demo", changes).opponents.bots == {name: 0.3}


def test_a_key_reaches_into_a_table_of_options():
    changes = ["network.kind=my:Net", "network.options.a.b=1", 'network.options."c.d"="e=f"']
    assert load_config("demo", changes).network.options == {"a": {"b": 1}, "c.d": "e=f"}


@pytest.mark.parametrize("values", ["3:-5", {"3": -5}])
def test_one_cards_value_is_added_to_those_of_the_config(values):
    config = load_config({"rules": {"card_values": values}}, ["rules.card_values.k=5"])
    assert config.rules["card_values"] == {"3": -5, "K": 5}


def test_the_demo_takes_the_size_of_the_network_that_it_starts_from_unless_one_is_chosen():
    start = load("ppo").checkpoint_for(Rules()).header
    assert start.network.hidden != load_config("demo").network.hidden
    assert with_network_of_init(load_config("demo"), start).network == start.network
    with pytest.raises(ValueError, match="the config's network must be that of"):
        with_network_of_init(load_config("demo", {"network.hidden": [64, 64]}), start)
