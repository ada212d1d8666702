"""What a sweep makes of its settings: their folders, their side effects and their columns."""

import csv
import io

import pytest
from tiny_runs import TINY, contents

from golf_train import sweep

QUICK = {"games": 2, "luck": False, "progress": False, "resume": True}
SHORT = {"steps": 256}


@pytest.mark.filterwarnings("error:Beside what is varied")
def test_the_order_of_the_varied_keys_does_not_matter_and_the_csv_has_a_column_for_each(tmp_path):
    vary = ["ppo.entropy=0.0,0.1", "network.hidden=[4,4]", "threads=1"]
    first = sweep(TINY, tmp_path, SHORT, seeds=2, vary=vary, **QUICK)
    trained = {path: data for path, data in contents(tmp_path).items() if path.parent != tmp_path}
    again = sweep(TINY, tmp_path, SHORT, seeds=2, vary=vary[::-1], **QUICK)
    assert (
        trained.items() <= contents(tmp_path).items()
        and len(contents(tmp_path)) == len(trained) + 4
    )
    assert [group.runs for group in again.groups] == [group.runs for group in first.groups]

    rows = list(csv.DictReader(io.StringIO(first.to_csv())))
    found = [(row["ppo.entropy"], row["network.hidden"], row["seed"]) for row in rows]
    assert found == [(entropy, "[4, 4]", seed) for entropy in ("0.0", "0.1") for seed in "01"]
    runs = [(g.name, run.name, run.margin) for g in first.groups for run in g.runs]
    assert [(row["group"], row["run"], float(row["margin"])) for row in rows] == runs


def test_settings_that_differ_in_a_key_that_may_change_on_resuming_keep_apart(tmp_path):
    sweep(TINY, tmp_path, SHORT, seeds=1, vary=["ppo.epochs=1", "threads=1"], **QUICK)
    result = sweep(TINY, tmp_path, SHORT, seeds=1, vary=["threads=2,1", "ppo.epochs=1"], **QUICK)
    names = [group.runs[0].name for group in result.groups]
    assert names == ["threads=2,ppo.epochs=1/seed_0", "ppo.epochs=1,threads=1/seed_0"]


@pytest.mark.parametrize(
    ("vary", "effect"),
    [
        ("opponents.bots.greedy=0.5", "ppo.seats = one in place of all"),
        ("observation=full,raw", "observation=raw differs .* network.kind = slots in place of rel"),
    ],
)
def test_a_sweep_says_all_that_its_varied_keys_change(vary, effect, tmp_path):
    with pytest.warns(UserWarning, match=effect) as warned:
        result = sweep(TINY, tmp_path, SHORT, seeds=1, vary=[vary], **QUICK)
    assert result.notes[0] == str(warned[0].message)
