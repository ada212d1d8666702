"""No agent is measured on deals that it can have learned from."""

import pytest

from golf_agents import collect, evaluate, grade
from golf_env import DOWN, Record, golf_v0


class Witness:
    """Plays alike wherever it sits, and notes the cards that are up after the opening."""

    remembers = False

    def __init__(self):
        self.openings = set()

    def act(self, view):
        if view.turns == 0 and 0 in view.legal_actions:
            self.openings.add((view.grids[view.seat], view.discards, view.seat))
        return 0 if 0 in view.legal_actions else 3 + view.grids[view.seat].index(DOWN)


@pytest.mark.parametrize("seed", [0, 7])
def test_matches_and_grading_do_not_deal_what_a_dataset_has(seed):
    rules = {"num_rounds": 1, "seed": seed}
    in_dataset, in_match, in_grading = Witness(), Witness(), Witness()
    collect([in_dataset], 16, **rules)
    evaluate([in_match, in_match], 16, luck=False, **rules)
    grade([in_grading], 16, **rules)
    assert len(in_dataset.openings) == len(in_match.openings) == 16
    assert in_grading.openings and in_grading.openings <= in_match.openings
    assert not in_dataset.openings & in_match.openings


def test_a_match_does_not_deal_what_an_environment_does_and_its_records_replay(tmp_path):
    batch = golf_v0.BatchEnv(8, 0, record=True, num_rounds=1)
    batch.reset()
    match = evaluate(["greedy", "greedy"], 8, luck=False, record=tmp_path, num_rounds=1)
    records = [Record.load(path) for path in sorted(tmp_path.iterdir())]
    trained_on = {tuple(batch.record(table).rounds[0].deck) for table in range(8)}
    assert not trained_on & {tuple(record.rounds[0].deck) for record in records}
    assert [sum(r.totals) / 2 for r in records] == match.per_deal["score"][:, 0].tolist()
