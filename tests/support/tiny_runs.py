"""Training runs small enough to take a moment."""

import copy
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


def tiny_settings(overrides=(), network=None, algorithm=None):
    """Return `TINY` without the keys that a run with these changes and this code does not read."""
    changes = overrides if isinstance(overrides, dict) else dict(x.split("=", 1) for x in overrides)
    settings = copy.deepcopy(TINY)
    if network or ":" in changes.get("network.kind", ""):
        del settings["network"]
    elif changes.get("network.kind") in ("mlp", "afterstates"):
        del settings["network"]["slot_width"]
    if algorithm or ":" in changes.get("algorithm", ""):
        del settings["ppo"]["minibatch"]
    elif changes.get("algorithm") == "champion":
        del settings["ppo"]
    return settings


def tiny_run(folder, overrides=(), **keywords):
    settings = tiny_settings(overrides, keywords.get("network"), keywords.get("algorithm"))
    return train(settings, folder, overrides, progress=False, **keywords)


def tiny_config(folder, overrides=()):
    """Write the config file to which these overrides are to be applied."""
    (folder / "tiny.toml").write_text(tomli_w.dumps(tiny_settings(overrides)))
    return folder / "tiny.toml"


def history(folder):
    with open(folder / "progress.csv", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
