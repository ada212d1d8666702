"""What is derived from the scoring, against nothing but the referee's score of a whole grid.

The kernel's odds go column by column. After a change to the scoring, these name what is left to do.
"""

import random
from dataclasses import replace

import numpy as np
import pytest
from expectations import placed
from referee import grid_score, random_rules

from golf_agents.models import NUMPY, Checkpoint, Network, value_layer_sizes
from golf_agents.models.relations import relations_of
from golf_agents.players import from_checkpoint
from golf_env import DOWN, Decisions, golf_v0, view_of_table


def last_turns():
    """Yield the last turn of rounds in which the grids have few ranks, and so many pairs."""
    for seed in range(60):
        rng = random.Random(seed)
        plain = {"num_players": 2, "max_turns": 20, "decks": 4, "initial_flips": 0}
        plain |= {"ranks": range(13)}
        rules = replace(random_rules(seed), **plain, replace_face_up=True, flip_on_discard=False)
        ranks = rng.sample(range(13), 3)
        ranks[0] = seed % 13
        cards = [[rng.choice(ranks[c : c + 2]) for c in (0, 1, 0) * rules.num_rows] for _ in "ab"]
        grids = [placed(grid, rng.randrange(rules.cards), DOWN) for grid in cards]
        yield replace(view_of_table(rules, grids, [ranks[2]], held=[ranks[0]]), turns=39)


def mean_score(grid, view, score):
    if DOWN not in grid:
        return score(grid, view.rules)
    filled = [placed(grid, grid.index(DOWN), rank) for rank in range(view.rules.num_ranks)]
    return np.average([score(g, view.rules) for g in filled], weights=view.unseen[: len(filled)])


def check_observation(view, score):
    seen, layout = golf_v0.observe(view), golf_v0.observation_layout(view.rules)
    now = [mean_score(grid, view, score) for grid in view.grids]
    gains = [
        before - mean_score(placed(grid, slot, view.held), view, score)
        for grid, before in zip(view.grids, now, strict=True)
        for slot in range(view.rules.cards)
    ]
    found = np.r_[seen[layout["expected_score"]], seen[layout["held_gain"]]] * 10
    assert found == pytest.approx(now + gains, abs=1e-3), (
        "expected_score, held_gain and top_gain, and so greedy, do not follow the scoring: "
        "see golf_env/kernel/odds.py"
    )


def check_champion(view, score):
    network, (own, other) = Network(kind="afterstates", hidden=[4]), view.grids
    weights = {}
    for name, size in value_layer_sizes(network, view.rules).items():
        weights |= {f"{name}.weight": np.zeros(size), f"{name}.bias": np.zeros(size[0])}
    champion = from_checkpoint(Checkpoint.of(weights, view.rules, network), "champion")
    after = [own, *(placed(own, slot, view.held) for slot in range(view.rules.cards))]
    margins = [mean_score(other, view, score) - mean_score(grid, view, score) for grid in after]
    assert champion.action_values(Decisions.of(view))[0, 2:] == pytest.approx(margins, abs=1e-3), (
        "the champion's values do not follow the scoring: see agents/compiled/values.py"
    )


def check_relations(view, score):
    """What the next player would save by pairing a column with each of the mover's cards."""
    if view.rules.cards == 9:  # There it is only a rough guess.
        return
    relations, (own, other) = (
        relations_of(NUMPY, view.rules, golf_v0.observe(view)[None]),
        view.grids,
    )
    for slot, card in enumerate(own):
        partners = [(s + 3) % 6 for s in range(6) if other[s] == card != other[(s + 3) % 6]]
        if card != DOWN and DOWN not in [other[s] for s in partners]:
            paired = [mean_score(placed(other, s, card), view, score) for s in partners]
            saved = max([0, *(mean_score(other, view, score) - after for after in paired)])
            found = relations.own[slot, 0, relations.others.shape[-1] + 1] * 10
            assert found == pytest.approx(saved, abs=1e-3), (
                "the inputs of the relations network do not follow the scoring: "
                "see agents/models/relations.py"
            )


CHECKS = {
    "held_gain": check_observation,
    "the champion's values": check_champion,
    "the relations network": check_relations,
}


@pytest.mark.parametrize("name", CHECKS)
def test_it_follows_the_scoring(name):
    for view in last_turns():
        CHECKS[name](view, grid_score)


def with_a_bonus_for_two_pairs(grid, rules):
    return grid_score(grid, rules) - 5 * (sum(len(set(grid[c::3])) == 1 for c in range(3)) > 1)


@pytest.mark.parametrize("name", CHECKS)
def test_a_scoring_that_it_does_not_follow_is_named(name):
    with pytest.raises(AssertionError, match=f"{name}.* do not follow the scoring"):
        for view in last_turns():
            CHECKS[name](view, with_a_bonus_for_two_pairs)
