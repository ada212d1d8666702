"""`golf_v0` never changes. If one of these fails, the change belongs in a `golf_v1`."""

import pytest
from playthroughs import FOLDER, GAMES, fingerprints
from positions import cases, new_game

from golf_env import Record, golf_v0


@pytest.mark.parametrize("name", GAMES)
def test_a_seed_still_deals_shows_and_pays_the_same(name):
    (seed, rules), record = GAMES[name], Record.load(FOLDER / f"{name}.json")
    env = new_game(seed, **rules)
    assert fingerprints(env, record.actions) == cases("fingerprints")[name]
    assert env.record() == record


def test_a_later_game_at_another_table_is_still_dealt_the_same():
    batch = golf_v0.BatchEnv(3, seed=1, record=True)
    batch.reset()
    batch.reset()
    assert batch.record(2).rounds[0].deck.startswith("5 7 7 8 A 8 6 9 K 6 3 J 9")
