"""Makes `samples_0.3.0/`. Only that release, commit 969d319, may run this: never renew a sample.

With that commit installed:

    PYTHONPATH=tests/released:tests/support python tests/released/make_samples.py ITS_CHECKOUT

Unlike the tests, it uses that commit's internal modules.
"""

import io
import json
import os
import pickle
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from unittest import mock

import gymnasium
import released_training
from manual import EXAMPLE_STEPS, commands, python_blocks
from released_data import FIRST, GAME_KEYS, GAME_OPTIONS, OWN_SWEEP, SECOND, THIRD, plain
from released_objects import (
    OBJECTS,
    aec,
    dataset,
    endless_aec,
    moves_of,
    on_from_module,
    on_from_policy,
    on_from_record,
    trained,
)
from sb3_contrib import MaskablePPO

from golf_agents import load, text_reward, write_dataset
from golf_agents.players.shipped import Shipped
from golf_cli.main import app
from golf_env import Record
from golf_train import export, load_config, sweep, to_torch, train
from golf_train.runs.run import Run
from golf_train.sb3 import GolfVecEnv

SAMPLES = THIRD.samples.resolve()
RUNS = (
    "all_seats",
    "one_seat",
    "whole_game",
    "first_defaults",
    "own_network",
    "own_algorithm",
    "recurrent",
    "champion",
)


def expect(name, value):
    text = json.dumps(plain(value), separators=(",", ":"))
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


def make_runs():
    """Stop each run after its third save."""
    for name in RUNS:
        with stopped_after(3):
            train(f"{name}.toml", f"runs/{name}", overwrite=True, progress=False)
        trim(Path("runs", name))
    with tempfile.TemporaryDirectory() as folder:
        copy = THIRD.copy_of_run("own_algorithm", Path(folder))
        train(copy / "config.toml", copy, resume=True, progress=False)
    expect("kept", released_training.BEGINNINGS[-1])


def note_runs():
    """Note what the runs of this release and of those before it play."""
    played = {}
    for release in (FIRST, SECOND, THIRD):
        for name in release.names_in("runs"):
            run = release.samples / "runs" / name
            config = load_config(run / "config.toml")
            agent = load(f"torch:{run}" if config.network.is_own else run, seed=15)
            rules = config.game_rules
            seats = {"num_players": rules.num_players, "final_turn": rules.final_turn}
            played[f"{release} {name}"] = {"rules": seats, "moves": moves_of(agent, **seats)}
    expect("runs", played)


def make_sweep():
    """Stop a sweep with one run done, one half done and two not begun."""
    shutil.rmtree("sweep", ignore_errors=True)
    with stopped_after(3):
        sweep("sweep.toml", "sweep", progress=False, **OWN_SWEEP)
    trim(Path("sweep"))


def make_exports():
    with chdir("exports"):
        export(trained("ppo_stock"), "policy.onnx")  # The graph of an `mlp` is the smallest.
        export(trained("ppo_stock"), "policy.pt2")
        export(trained("all_seats"), "model.zip")
        export(trained("whole_game"), "house_rules.zip")
        expect("exports", [on_from_policy(load(name)) for name in ("policy.onnx", "sb3:model.zip")])
        expect("program", on_from_module(to_torch(trained("ppo_stock"))))


def make_sb3_models():
    """These are saved by Stable-Baselines3 itself."""
    environments = {
        "golf_v0": gymnasium.make("golf_agents:Golf-v0", observation="raw"),
        "golf_vec_env": GolfVecEnv(2, seed=0, observation="raw", num_rounds=1),
    }
    with chdir("sb3"):
        for name, env in environments.items():
            small = {"n_steps": 32, "batch_size": 32, "policy_kwargs": {"net_arch": [2]}}
            MaskablePPO("MlpPolicy", env, seed=0, **small).learn(64).save(f"{name}.zip")
        expect("sb3", {name: moves_of(load(f"sb3:{name}.zip")) for name in environments})


def make_datasets():
    shutil.rmtree("minari", ignore_errors=True)
    os.environ["MINARI_DATASETS_PATH"] = str(SAMPLES / "minari")
    data = dataset()
    data.save("dataset.npz")
    data.save_minari("sample-v0")
    agents = ["champion-v0:objective=margin", "greedy-v0"]
    write_dataset(agents, 1, "dataset.jsonl", values=True, num_rounds=1, max_turns=2)
    rows = [json.loads(line) for line in Path("dataset.jsonl").read_text("utf-8").splitlines()]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    expect("text_rewards", text_reward(columns.pop("completion"), **columns))


def make_games():
    def play(keys, *arguments):
        with mock.patch("sys.stdin", io.StringIO(keys)), mock.patch("sys.stdout", io.StringIO()):
            app(["play", *map(str, arguments), *GAME_OPTIONS], standalone_mode=False)

    game, finished = Path("game.json"), Path("expected/game.json")
    for path in (game, finished):
        path.unlink(missing_ok=True)
    play(GAME_KEYS + "1\n2\nd\n", "champion-v0", "--save", game, "--set", "rules.num_rounds=3")
    play(GAME_KEYS * 3, "--resume", game, "--save", finished)
    for name, env in (("record", aec()), ("endless_record", endless_aec())):
        env.record().save(f"{name}.json")
        expect(f"{name}_file", on_from_record(Record.load(f"{name}.json")))


def make_pickle(name):
    make, go_on = OBJECTS[name]
    with chdir("exports"):
        made = make()
        if isinstance(made, Shipped):  # It reloads its weights, which would be most of the pickle.
            made._players.clear()
        data = pickle.dumps(made)
        (SAMPLES / "pickles" / f"{name}.pickle").write_bytes(data)
        expect(name, go_on(pickle.loads(data)))


def make_manual(checkout):
    """Keep the programs of each page, and the examples that need no heavy library."""
    Path("manual/examples").mkdir(parents=True, exist_ok=True)
    for page in (checkout / "README.md", *checkout.glob("docs/*.md")):
        blocks = [f"```python\n{code}```\n" for code in python_blocks(page)]
        blocks += [f"```sh\ngolf {shlex.join(words)}\n```\n" for words in commands(page)]
        if blocks:
            Path("manual", page.name).write_text("\n".join(blocks), "utf-8")
    for name in EXAMPLE_STEPS:
        shutil.copy(checkout / "examples" / f"{name}.py", "manual/examples")


if __name__ == "__main__":
    checkout = Path(sys.argv[1]).resolve()
    os.chdir(SAMPLES)
    for part in ("expected", "pickles", "runs", "exports", "sb3"):
        Path(part).mkdir(exist_ok=True)
    make_runs()
    note_runs()
    make_sweep()
    make_games()
    make_datasets()
    make_exports()
    make_sb3_models()
    for name in OBJECTS:
        make_pickle(name)
    make_manual(checkout)
