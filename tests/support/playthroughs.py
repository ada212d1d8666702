"""Fingerprints of whole games. Run this file to store new ones, for a new environment version."""

import hashlib
import json

import numpy as np
from positions import DATA, finished_game, new_game

FOLDER = DATA / "playthroughs"
GAMES = {
    "base": (0, {}),
    "three_players": (4, {"num_players": 3, "num_rounds": 2}),
    "four_players_capped": (2, {"num_players": 4, "num_rounds": 2, "max_turns": 20}),
    "jokers": (3, {"jokers": 2, "final_turn": True, "num_rounds": 3}),
    "nine_card": (6, {"cards": 9, "flip_on_discard": True, "num_rounds": 2}),
    "locked": (2**64 - 2, {"replace_face_up": False, "initial_flips": 0, "num_rounds": 2}),
}


def fingerprints(env, actions):
    """Play, and hash all seats' observations, masks and rewards, and the state, to 5 decimals."""
    digests = {}
    for action in actions:
        env.step(action)
        seen = [env.observe(agent) for agent in env.agents]
        parts = {key: [one[key] for one in seen] for key in seen[0]}
        parts |= {"state": env.state(), "rewards": list(env.rewards.values())}
        for key, values in parts.items():
            rounded = np.rint(np.asarray(values, np.float64) * 1e5).astype("<i8")
            digests.setdefault(key, hashlib.sha256()).update(rounded.tobytes())
    return {key: digest.hexdigest()[:16] for key, digest in digests.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    stored = {}
    for name, (seed, rules) in GAMES.items():
        record = finished_game(seed, **rules).record()
        record.save(FOLDER / f"{name}.json")
        stored[name] = fingerprints(new_game(seed, **rules), record.actions)
    (DATA / "fingerprints.json").write_text(json.dumps(stored, indent=2) + "\n")
