"""Makes `samples_0.4.0/`. Only that release, commit 8dca45d, may run this: never renew a sample.

With that commit installed:

    PYTHONPATH=tests/released:tests/support python tests/released/make_samples.py ITS_CHECKOUT

Unlike the tests, it uses that commit's internal modules.
"""

import json
import os
import pickle
import shlex
import shutil
import signal
import sys
import tempfile
import urllib.request
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import released_training
from manual import EXAMPLE_STEPS, commands, python_blocks
from released_data import ARMS_SWEEP, FOURTH, GAME_OPTIONS, THIRD, plain
from released_objects import OBJECTS, moves_of, on_from_record
from sb3_contrib import MaskablePPO
from web_table import served

from golf_agents import load
from golf_agents.players.policy import PolicyAgent
from golf_agents.players.shipped import Shipped
from golf_env import Record
from golf_train import load_config, sweep, train
from golf_train.runs.saves import Saves
from golf_train.sb3 import GolfVecEnv, SelfPlay

SAMPLES = FOURTH.samples.resolve()
RUNS = ("all_seats", "one_seat", "own_algorithm", "champion")
# The objects that 0.4.0 added, or gave other attributes.
PICKLES = (
    "parallel",
    "pool",
    "mixed_pool",
    "seat",
    "vector",
    "sb3_vector",
    "remembering_seat",
    "recurrent_vector",
    "unannounced_seat",
    "unannounced_vector",
    "unannounced_agent",
    "remembering_agent",
    "recurrent_function",
    "recurrent_network",
    "function_agent",
    "view_agent",
    "text_agent",
    "sb3_agent",
    "stacked_sb3_agent",
    "onnx_agent",
    "relations_policy",
    "shipped_ppo_v1",
    "shipped_champion",
    "optimal",
    "own_config",
    "match",
    "comparison",
    "tournament",
    "grading",
    "groups",
    "sweep",
    "exploitation",
)


def expect(name, value):
    text = json.dumps(plain(value), separators=(",", ":"))
    (SAMPLES / "expected" / f"{name}.json").write_text(text + "\n")


@contextmanager
def stopped_after(saves):
    save = Saves.save

    def save_and_stop(*arguments, **keywords):
        nonlocal saves
        goes_on = save(*arguments, **keywords)
        if not (saves := saves - 1):
            raise KeyboardInterrupt
        return goes_on

    with mock.patch.object(Saves, "save", save_and_stop), suppress(KeyboardInterrupt):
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
        copy = FOURTH.copy_of_run("own_algorithm", Path(folder))
        train(copy / "config.toml", copy, resume=True, progress=False)
    expect("kept", released_training.BEGINNINGS[-1])


def note_runs():
    """Note what each run plays."""
    played = {}
    for name in RUNS:
        run = SAMPLES / "runs" / name
        rules = load_config(run / "config.toml").game_rules
        seats = {"num_players": rules.num_players, "final_turn": rules.final_turn}
        moves = moves_of(load(run, seed=15), **seats)
        played[f"{FOURTH} {name}"] = {"rules": seats, "moves": moves}
    expect("runs", played)


def make_sweep():
    """Stop a sweep with one run done, one half done and two not begun."""
    shutil.rmtree("sweep", ignore_errors=True)
    with stopped_after(3):
        sweep("sweep.toml", "sweep", progress=False, **ARMS_SWEEP)
    trim(Path("sweep"))


def make_sb3_models():
    """Stable-Baselines3 saves these itself. Their spaces record a house rule."""
    callbacks = {"against_greedy": None, "self_play": SelfPlay(every=32)}
    played = {}
    for name, callback in callbacks.items():
        env = GolfVecEnv(2, seed=0, observation="raw", num_rounds=1, final_turn=True)
        small = {"n_steps": 32, "batch_size": 32, "policy_kwargs": {"net_arch": [2]}}
        MaskablePPO("MlpPolicy", env, seed=0, **small).learn(128, callback).save(f"sb3/{name}.zip")
        played[name] = moves_of(load(f"sb3:sb3/{name}.zip"), final_turn=True)
    expect("sb3", played)


def make_web_game():
    """Play into the second round through the page's requests, and stop the server."""
    Path("web_game.json").unlink(missing_ok=True)
    options = ["greedy-v0", "--save", "web_game.json", "--set", "rules.num_rounds=2"]
    with served(SAMPLES, *options, *GAME_OPTIONS) as (server, address):
        state = json.load(urllib.request.urlopen(f"{address}game"))
        for _ in range(30):
            wish = {"wish": "opponent"}
            if actions := [option["action"] for option in state["options"]]:
                cards = [card for row in state["scene"]["grids"][0] for card in row]
                down = [3 + slot for slot, (_, face_up) in enumerate(cards) if not face_up]
                wish = {"wish": "move", "action": 0 if 0 in actions else down[0]}
            body = json.dumps({"position": state["position"], **wish}).encode()
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(f"{address}game", body, headers)
            state = json.load(urllib.request.urlopen(request))
        server.send_signal(signal.SIGINT)
        server.wait()
    expect("web_game_file", on_from_record(Record.load("web_game.json")))


def make_pickle(name):
    make, go_on = OBJECTS[name]
    with chdir(THIRD.samples / "exports"):
        made = make()
        if isinstance(made, Shipped):  # It reloads its weights, which would be most of the pickle.
            made._players.clear()
        if isinstance(made, PolicyAgent):  # The whole path would name this machine's folders.
            made.checkpoint = replace(made.checkpoint, path="policy.safetensors")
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
    for part in ("expected", "pickles", "runs", "sb3"):
        Path(part).mkdir(exist_ok=True)
    make_runs()
    note_runs()
    make_sweep()
    make_web_game()
    make_sb3_models()
    for name in PICKLES:
        make_pickle(name)
    make_manual(checkout)
