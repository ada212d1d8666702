"""Sets up positions from card strings, and plays seeded games under random rules."""

import json
import random
from collections import Counter
from pathlib import Path

from referee import DISCARD, DRAW, Referee

from golf_env import Rules, golf_v0, parse_cards

DATA = Path(__file__).parent / "data"
OPENING = [3, 4, 3, 4]  # Each of two players turns up slots 0 and 1.
PASS = [DRAW, DISCARD]


def cases(name):
    return json.loads((DATA / f"{name}.json").read_text())


def stacked(top, rules=None):
    """Return a deck that starts with these cards, and goes on with the others in rank order."""
    first = parse_cards(top)
    rest = Counter(dict(enumerate((rules or Rules()).copies))) - Counter(first)
    return [*first, *rest.elements()]


def position(top, actions=(), **arguments):
    """Deal seat 0's grid, seat 1's, ..., the upcard and the stock, then play. Seat 0 goes first."""
    env = golf_v0.env(**arguments)
    dealer = env.rules.num_players - 1
    env.reset(seed=0, options={"dealer": dealer, "deals": [stacked(top, env.rules)]})
    return play(env, actions)


def play(env, actions):
    for action in actions:
        env.step(action)
    return env


def mover(env):
    return env.view(env.agent_selection)


def views(env):
    return [env.view(agent) for agent in env.possible_agents]


def random_moves(env, seed):
    """Play a game out, and yield each action before it is played.

    Two seeds in three mostly draw and discard, which leads to reshuffles and the turn cap.
    """
    rng, stalling = random.Random(seed), (0.0, 0.85, 0.97)[seed % 3]
    while legal := mover(env).legal_actions:
        action = legal[0] if rng.random() < stalling else rng.choice(legal)
        yield action
        env.step(action)


def new_game(seed, **arguments):
    env = golf_v0.env(**arguments)
    env.reset(seed=seed)
    return env


def finished_game(seed, **arguments):
    env = new_game(seed, **arguments)
    for _ in random_moves(env, seed):
        pass
    return env


def referee_for(record):
    """Return a referee at the start of a recorded game."""
    return Referee(
        record.rules,
        json.loads(record.to_json())["dealer"],
        [parse_cards(played.deck) for played in record.rounds],
        [parse_cards(stock) for played in record.rounds for stock in played.reshuffles],
    )


def legal_choices(masks, rng):
    """Draw a legal action for each row of masks."""
    return (rng.random(masks.shape) * masks).argmax(axis=1)
