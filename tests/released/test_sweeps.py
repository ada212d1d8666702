"""The sweeps of each release keep their finished runs, and go on."""

import shutil

import pytest
from released_data import (
    ARMS_SWEEP,
    FOURTH,
    OWN_SWEEP,
    SECOND,
    SWEEP,
    THIRD,
    assert_trained_on,
)
from tiny_runs import contents

from golf_train import load_config, sweep

ACCEPTED = ARMS_SWEEP | {"accept_edits": True}


@pytest.mark.parametrize(
    ("release", "plan"), [(SECOND, SWEEP), (THIRD, OWN_SWEEP), (FOURTH, ACCEPTED)], ids=list("234")
)
def test_a_sweep_keeps_its_finished_run_and_finishes_the_others(release, plan, tmp_path):
    stored = release.samples / "sweep"
    folder = shutil.copytree(stored, tmp_path / "sweep")
    runs = sorted(stored.glob("*/seed_*"), key=lambda run: not (run / ".done").exists())
    finished, halfway = (run.relative_to(stored) for run in runs)
    written = (folder / finished / "policy.safetensors").stat().st_mtime_ns
    result = sweep(release.samples / "sweep.toml", folder, resume=True, progress=False, **plan)
    assert [len(group.runs) for group in result.groups] == [2, 2] and not result.failures
    assert (folder / finished / "policy.safetensors").stat().st_mtime_ns == written
    assert_trained_on(stored / halfway, folder / halfway)


def test_a_sweep_that_has_only_a_fingerprint_asks_for_accept_edits(tmp_path):
    folder = shutil.copytree(FOURTH.samples / "sweep", tmp_path / "sweep")
    before = contents(folder)
    with pytest.raises(ValueError, match=r"before runs kept a copy.*--accept-edits"):
        sweep(FOURTH.samples / "sweep.toml", folder, resume=True, progress=False, **ARMS_SWEEP)
    assert contents(folder) == before


@pytest.mark.filterwarnings("error:Beside what is varied")
def test_a_sweep_goes_on_by_the_name_of_a_shipped_config_whose_settings_differ(tmp_path):
    folder = shutil.copytree(SECOND.samples / "sweep", tmp_path / "sweep")
    began_with = min(folder.glob("*/seed_*/config.toml"))
    vary = SWEEP["vary"] | {"ppo.entropy": [0.0, 0.1, 0.2]}
    quick = {"seeds": 1, "games": 8, "luck": False, "progress": False}
    result = sweep("demo", folder, ["observation=raw"], vary=vary, resume=True, **quick)
    assert len(result.groups) == 3 and not result.failures
    added = load_config(folder / result.groups[2].runs[0].name / "config.toml")
    assert added.model_dump() == load_config(began_with, {"ppo.entropy": 0.2}).model_dump()
