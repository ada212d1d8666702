"""An algorithm's options are its keyword parameters."""

import tomllib

import pytest
from tiny_runs import tiny_run

from golf_train.algorithms import resumable

SHORT = {"steps": 256}


def stored_options(folder):
    return tomllib.loads((folder / "config.toml").read_text())["options"]


def test_keywords_get_the_options_and_the_config_gets_the_defaults(tmp_path):
    def learn(run, rate=3e-4, betas=(0.9, 0.99), *, clip=0.2, cap=None, reduce=max):
        given.append((rate, betas, clip, cap, reduce, run.options))
        list(run.self_play())

    given = []
    tiny_run(tmp_path, SHORT | {"options.clip": 0.1}, algorithm=learn)
    options = {"rate": 3e-4, "betas": (0.9, 0.99), "clip": 0.1, "cap": None, "reduce": max}
    assert given == [(*options.values(), options)] and type(given[0][-1]) is dict
    assert stored_options(tmp_path) == {"rate": 3e-4, "betas": [0.9, 0.99], "clip": 0.1}


def prints_its_config(run, rate=3e-4):
    print(run.config)
    list(run.self_play())


@pytest.mark.parametrize(
    ("learn", "changes", "message"),
    [
        (prints_its_config, {"options.rat": 1}, "has no option 'rat'.*did you mean 'rate'"),
        (lambda run, rate: None, {}, "needs the option 'rate'; add --set options.rate="),
    ],
)
def test_an_unknown_or_missing_option_is_refused_before_the_work(learn, changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        tiny_run(tmp_path / "run", changes, algorithm=learn)
    assert not (tmp_path / "run").exists()


def test_an_option_need_not_be_read(tmp_path):
    def learn(run, penalise=False, weight=1.0):
        for _ in run.self_play():
            if penalise:
                run.log(penalty=weight)

    tiny_run(tmp_path, SHORT | {"options.weight": 2.0}, algorithm=learn)
    assert stored_options(tmp_path) == {"penalise": False, "weight": 2.0}


def test_an_algorithm_that_names_no_option_takes_any(tmp_path):
    def from_the_run(run):
        given.append(run.options)
        list(run.self_play())

    def from_keywords(run, **options):
        given.append(options)
        list(run.self_play())

    given = []
    for learn in (from_the_run, from_keywords):
        tiny_run(tmp_path / learn.__name__, SHORT | {"options.a.b": 1}, algorithm=learn)
    assert given == [{"a": {"b": 1}}] * 2


def test_a_resumed_run_keeps_its_options_whatever_the_defaults_have_become(tmp_path):
    @resumable
    def learn(run, *, rate=0.1):
        list(run.self_play())

    tiny_run(tmp_path, SHORT, algorithm=learn)

    @resumable
    def learn(run, *, rate=0.2, clip=0.3):
        given.append((rate, clip))
        list(run.self_play())

    given = []
    with pytest.raises(ValueError, match=r"the run has options\.rate = 0\.1, not 0\.2"):
        tiny_run(tmp_path, {"options.rate": 0.2}, algorithm=learn, resume=True)
    tiny_run(tmp_path, {"options.clip": 0.3}, algorithm=learn, resume=True)
    assert given == [(0.1, 0.3)]
