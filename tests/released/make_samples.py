"""Makes `samples_0.2.0/`. Only that release, commit a5e2b53, may run this: never renew a sample.

With that commit installed:

    PYTHONPATH=tests/released python tests/released/make_samples.py

Unlike the tests, it uses that commit's internal modules. That commit's own copy of this file is
the one with which 7cdc019 made `samples/`.
"""

import enum
import importlib
import inspect
import io
import json
import os
import pickle
import shutil
import tempfile
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from unittest import mock

import typer
from released_data import GAME_KEYS, GAME_OPTIONS, SECOND, SWEEP, outcome, plain, sweep_outcome
from released_interface import parameters
from released_objects import OBJECTS, aec, dataset, on_from_policy, on_from_record, trained

from golf_agents import load
from golf_agents.players.shipped import Shipped
from golf_cli.main import app
from golf_env import Decisions, Record
from golf_train import export, sweep, train
from golf_train.config import shipped_configs
from golf_train.runs.run import Run

SAMPLES = SECOND.samples
# Modules whose `__all__` is public, and the names that the docs and examples take from others.
MODULES = {
    "golf_env": None,
    "golf_env.golf_v0": None,
    "golf_env.open_spiel": None,
    "golf_agents": None,
    "golf_agents.models": ["Network"],
    "golf_train": None,
    "golf_train.sb3": ["GolfVecEnv"],
}
# These have no underscore, but no page names them and they hold or take internal types.
INTERNAL = {"core", "network", "policy", "player", "last_seen", "checkpoint", "logits", "settings"}
INTERNAL |= {"public", "hands", "score_cards", "index", "seats", "take_over", "document"}
INTERNAL |= {"position", "path", "normalisers", "frames", "can_sample"}
NOT_BUILT_BY_USERS = (BaseException, enum.Enum, Decisions, Record)


def expect(name, value, indent=None):
    text = json.dumps(plain(value), indent=indent, separators=None if indent else (",", ":"))
    (SAMPLES / "expected" / f"{name}.json").write_text(text + "\n")


@contextmanager
def stopped_after(saves):
    save = Run.save

    def save_and_stop(*arguments):
        nonlocal saves
        save(*arguments)
        if not (saves := saves - 1):
            raise KeyboardInterrupt

    with mock.patch.object(Run, "save", save_and_stop), suppress(KeyboardInterrupt):
        yield


def trim(folder):
    """A run never reads these, the picture is large, and the events name this machine."""
    for path in list(folder.rglob("tensorboard")):
        shutil.rmtree(path)
    for path in [*folder.rglob("learning_curve.png"), *folder.rglob(".lock")]:
        path.unlink()


def make_run(name):
    """Stop a run after its third save, keep it so, and note how a copy of it ends."""
    with stopped_after(3):
        train(SAMPLES / f"{name}.toml", SAMPLES / "runs" / name, overwrite=True, progress=False)
    trim(SAMPLES / "runs" / name)
    with tempfile.TemporaryDirectory() as folder:
        copy = SECOND.copy_of_run(name, Path(folder))
        policy = train(copy / "config.toml", copy, resume=True, progress=False)
        shutil.copyfile(policy, SAMPLES / "expected" / f"run_{name}.safetensors")
        expect(f"run_{name}", outcome(copy))


def make_sweep():
    """Stop a sweep with one run done, one half done and two not begun."""
    with stopped_after(3):
        sweep(SAMPLES / "sweep.toml", SAMPLES / "sweep", progress=False, **SWEEP)
    trim(SAMPLES / "sweep")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(SAMPLES / "sweep", Path(folder, "sweep"))
        result = sweep(SAMPLES / "sweep.toml", copy, resume=True, progress=False, **SWEEP)
        expect("sweep_folder", sweep_outcome(result, copy))


def make_exports():
    export(trained("ppo_stock"), "policy.onnx")  # The graph of an `mlp` is the smallest.
    export(trained("ppo_stock"), "policy.pt2")
    export(trained("all_seats"), "model.zip")
    export(trained("whole_game"), "house_rules.zip")
    expect("exports", [on_from_policy(load(name)) for name in ("policy.onnx", "sb3:model.zip")])


def make_datasets():
    os.environ["MINARI_DATASETS_PATH"] = str(SAMPLES / "minari")
    dataset().save(SAMPLES / "dataset.npz")
    dataset().save_minari("sample-v0")


def make_games():
    def play(keys, *arguments):
        with mock.patch("sys.stdin", io.StringIO(keys)), mock.patch("sys.stdout", io.StringIO()):
            app(["play", *map(str, arguments), *GAME_OPTIONS], standalone_mode=False)

    game, finished = SAMPLES / "game.json", SAMPLES / "expected" / "game.json"
    for path in (game, finished):
        path.unlink(missing_ok=True)
    play(GAME_KEYS + "1\n2\nd\n", "champion-v0", "--save", game, "--set", "rules.num_rounds=3")
    play(GAME_KEYS * 3, "--resume", game, "--save", finished)
    aec().record().save(SAMPLES / "record.json")
    expect("record_file", on_from_record(Record.load(SAMPLES / "record.json")))


def members(owner, names):
    def signature(member):
        own = inspect.isclass(member) and not issubclass(member, NOT_BUILT_BY_USERS)
        return parameters(member) if own or inspect.isroutine(member) else None

    return {name: signature(getattr(owner, name)) for name in sorted(set(names) - INTERNAL)}


def own_names(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("golf_")]
    names = {name for base in ours for name in vars(base)} | set(getattr(kind, "__members__", ()))
    return {name for name in names if not name.startswith(("_", "model_"))}


def describe_modules(modules):
    described = {}
    for path, names in modules.items():
        module = importlib.import_module(path)
        described[path] = members(module, names or module.__all__)
        for name in described[path]:
            if inspect.isclass(kind := getattr(module, name)):
                described[f"{path}:{name}"] = members(kind, own_names(kind))
    return described


def make_pickles():
    described = {}
    for name, (make, go_on) in OBJECTS.items():
        if name == "champion":  # It is large, and has the attributes that it had in 0.1.0.
            continue
        made = make()
        fields = {key for key in getattr(made, "__dict__", ()) if not key.startswith("_")}
        described[name] = members(made, own_names(type(made)) | fields)
        if isinstance(made, Shipped):  # It reloads its weights, which would be most of the pickle.
            made._players.clear()
        data = pickle.dumps(made)
        (SAMPLES / "pickles" / f"{name}.pickle").write_bytes(data)
        expect(name, go_on(pickle.loads(data)))
    expect("members", described, 1)


def describe_commands():
    """List each command's flags. One that takes a value ends in `=`."""
    return {
        name: [
            flag + "=" * (not option.is_flag)
            for option in command.params
            if option.param_type_name == "option"
            for flag in (*option.opts, *option.secondary_opts)
        ]
        for name, command in typer.main.get_command(app).commands.items()
    }


if __name__ == "__main__":
    for part in ("expected", "pickles", "runs", "exports"):
        (SAMPLES / part).mkdir(exist_ok=True)
    for run in ("all_seats", "one_seat", "own_network", "whole_game"):
        make_run(run)
    make_sweep()
    make_games()
    make_datasets()
    with chdir(SAMPLES / "exports"):
        make_exports()
        make_pickles()
    expect("names", describe_modules(MODULES), 1)
    expect("commands", describe_commands(), 1)
    expect("configs", shipped_configs(), 1)
