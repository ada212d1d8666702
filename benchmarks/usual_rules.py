"""Packs and measures a champion's shared weights, for one size of table.

    golf train champion_usual_2p --out run
    python benchmarks/usual_rules.py pack run agents/weights/champion-v0-2p-usual.safetensors
    python benchmarks/usual_rules.py measure agents/weights/champion-v0-2p-usual.safetensors found

`measure` keeps each row in its folder as soon as it has it, so the same command goes on after an
interruption. All figures are in points a round, with 95% intervals.
"""

import argparse
import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import golf_agents
from golf_agents.models import Checkpoint, beyond_usual, draw_rules, folded
from golf_agents.models.checkpoints import house_rules
from golf_agents.play.trial import margins_against
from golf_agents.players import from_checkpoint
from golf_agents.players.built_in.shipped import CHAMPION, SHIPPED
from golf_agents.run_folders import POLICY_FILE
from golf_agents.statistics import Moments, mean_estimate
from golf_env import Rules
from golf_env.support import write_atomically

SOLVED = [
    {},
    {"final_turn": True, "jokers": 2, "joker_value": -2},
    {"jokers": 4, "joker_value": -5, "initial_flips": 0, "card_values": "2:2"},
    {"final_turn": True, "initial_flips": 3, "card_values": "J:11 Q:12 K:13"},
    {"jokers": 1, "joker_value": -12, "decks": 2, "initial_flips": 1, "card_values": "7:-3 9:0"},
]
FOR_SPECIALISTS = [
    {"final_turn": True, "flip_as_turn": True, "jokers": 2, "joker_value": -2},
    {"flip_on_discard": "optional", "decks": 2, "jokers": 4, "joker_value": -5},
    {"final_turn": True, "flip_on_discard": True, "initial_flips": 0, "card_values": "2:2 K:10"},
]
# Each of these decks is measured with each of the ways to play below.
CORNER_DECKS = [
    {"decks": 1, "jokers": 4, "joker_value": -20},
    {"decks": 4, "jokers": 1, "joker_value": -20},
    {"decks": 4, "jokers": 4, "joker_value": 0, "card_values": "A:13 2:13 K:13"},
    {"decks": 1, "card_values": "10:-5 J:-5 Q:-5"},
    {"decks": 1, "jokers": 4, "joker_value": -20, "card_values": "3:-5 4:-5 5:-5"},
    {"decks": 1, "jokers": 4, "joker_value": -20, "card_values": "A:13 2:13 K:13"},
]
# These are the most lopsided decks at the tables where some of those are beyond the usual rules.
MILDER_DECKS = [
    {"decks": 1, "jokers": 2, "joker_value": -20},
    {"decks": 1, "card_values": "J:-5 Q:-5"},
    {"decks": 2, "jokers": 4, "joker_value": -20, "card_values": "A:13 2:13 K:13"},
    {"decks": 1, "jokers": 2, "joker_value": -2, "card_values": "3:-5 4:-5"},
]
CORNER_PLAY = [
    {"initial_flips": 0},
    {"initial_flips": 3, "final_turn": True, "flip_on_discard": "optional", "flip_as_turn": True},
    {"initial_flips": 0, "flip_on_discard": True, "replace_face_up": False},
    {"initial_flips": 3, "endless": True, "final_turn": True},
]
RANDOM_RULES = 30
# The rounds of each row, for each part.
ROUNDS = {"optimal": 4000, "today": 12_000, "random": 600, "corners": 600, "specialists": 12_000}


def pack(run: Path, file: Path) -> None:
    """Save a run's last weights in float16, as they are shipped."""
    trained = Checkpoint.load(run / POLICY_FILE)
    halves = {name: array.astype(np.float16) for name, array in trained.tensors.items()}
    Checkpoint(trained.header, halves).save(file)


def rules_of(part: str, table: Rules, seed: int) -> Iterator[Rules]:
    """Yield the rules that a part measures, at a size of table."""
    size = table.num_players, table.cards
    if part == "optimal" and size == (2, 6):
        yield from (replace(table, endless=True, replace_face_up=False, **x) for x in SOLVED)
    elif part == "today":
        yield from (x for x in SHIPPED[CHAMPION] if (x.num_players, x.cards) == size)
    elif part == "random":
        rng = np.random.default_rng(seed)
        drawn = (draw_rules(table, rng) for _ in itertools.count())
        yield from itertools.islice(itertools.filterfalse(beyond_usual, drawn), RANDOM_RULES)
    elif part == "corners":
        decks = [deck for deck in CORNER_DECKS if not beyond_usual(replace(table, **deck))]
        if decks != CORNER_DECKS:
            decks += MILDER_DECKS
        yield from (replace(table, **deck, **play) for deck in decks for play in CORNER_PLAY)
    elif part == "specialists":
        yield from (replace(table, **fields) for fields in FOR_SPECIALISTS)


def interval(per_round: np.ndarray) -> list[float]:
    estimate = mean_estimate(Moments.of(per_round))
    return [estimate.value, estimate.half_width]


def specialist(start: Checkpoint, folder: Path) -> Checkpoint:
    """Train on from folded weights under their own rules, or finish doing so."""
    import golf_train

    folder.mkdir(exist_ok=True)
    start.save(init := folder / "start.safetensors")
    changes = {"rules": start.header.rules, "init": str(init), "eval.games": 2}
    run = folder / "run"
    policy = golf_train.train("champion_specialist", run, changes, resume=run.exists())
    return Checkpoint.load(policy)


def measure(part: str, weights: Checkpoint, rounds: int, folder: Path) -> dict[str, list[float]]:
    """Return the figures of one row, for weights that are folded for its rules."""
    rules, champion = weights.rules, from_checkpoint(weights, "shared", objective="margin")
    if part == "optimal":
        grading = golf_agents.grade([champion], rounds, rules=rules, judge="optimal")
        return {"loses by": interval(grading.per_deal["regret"][:, 0])}
    if part in ("today", "specialists"):
        if part == "today":
            theirs = golf_agents.load(CHAMPION).checkpoint_for(rules)
        else:
            theirs = specialist(weights, folder)
        rival = from_checkpoint(theirs, "rival", objective="margin")
        table = [champion, *[rival] * (rules.num_players - 1)]
        match = golf_agents.evaluate(table, rounds, rules=replace(rules, num_rounds=1))
        return {"loses by": interval(-match.per_deal["adjusted_margin"][:, 0])}

    # The grade and the match have the same rounds, so their difference has little noise.
    greedy = golf_agents.load("greedy")
    losses = -margins_against(greedy, champion, rules, rounds)
    try:
        grading = golf_agents.grade([greedy], rounds, rules=rules, judge=champion)
    except ValueError as refusal:
        print(refusal)
        return {"beats greedy by": interval(losses)}
    regrets = grading.per_deal["regret"][:, 0]
    return {"beats greedy by": interval(losses), "regret less that": interval(regrets - losses)}


def measure_all(file: Path, folder: Path, parts: list[str], scale: float, seed: int) -> None:
    """Print every row of these parts, and measure those that the folder lacks."""
    shared = Checkpoint.load(file)
    table, folder = shared.rules, folder / f"{shared.sha256[:12]}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts:
        print(f"\n{part}")
        rounds = round(ROUNDS[part] * scale)
        for number, rules in enumerate(rules_of(part, table, seed)):
            kept = folder / f"{part}-{number}-{rounds}.json"
            if not kept.exists():
                row = measure(part, folded(shared, rules), rounds, folder / f"{part}-{number}")
                write_atomically(kept, json.dumps(row).encode())
            row = json.loads(kept.read_text())
            figures = [f"{name} {x:5.2f} ± {width:.2f}" for name, (x, width) in row.items()]
            changed = [f"{name}={getattr(rules, name)}" for name in house_rules(rules, table)]
            print(*figures, " ".join(changed) or "the base game", sep="   ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    packing = commands.add_parser("pack")
    packing.add_argument("run", type=Path)
    packing.add_argument("file", type=Path)
    measuring = commands.add_parser("measure")
    measuring.add_argument("file", type=Path)
    measuring.add_argument("folder", type=Path)
    measuring.add_argument("--parts", nargs="+", choices=ROUNDS, default=list(ROUNDS))
    measuring.add_argument("--scale", type=float, default=1, help="multiplies the rounds")
    measuring.add_argument("--seed", type=int, default=2025, help="draws the random rules")
    args = parser.parse_args()
    if args.command == "pack":
        pack(args.run, args.file)
    else:
        measure_all(args.file, args.folder, args.parts, args.scale, args.seed)


if __name__ == "__main__":
    main()
