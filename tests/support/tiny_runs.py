"""Training runs small enough to take a moment."""

import csv

import tomli_w

from golf_train import train

TINY = {
    "steps": 768,
    "save_every": 256,
    "threads": 1,
    "rules": {"num_rounds": 1, "max_turns": 10},
    "network": {"hidden": [16], "slot_width": 8},
    "ppo": {"tables": 32, "rollout_steps": 8, "minibatch": 128},
    "eval": {"every": 512, "games": 4},
}


def tiny_run(folder, overrides=(), **keywords):
    return train(TINY, folder, overrides, progress=False, **keywords)


def tiny_config(folder):
    (folder / "tiny.toml").write_text(tomli_w.dumps(TINY))
    return folder / "tiny.toml"


def history(folder):
    with open(folder / "progress.csv", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
