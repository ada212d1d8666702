"""A run's picture is rendered here. Other tests save a blank in its place: see conftest.py."""

import numpy as np
import pytest
from PIL import Image
from tiny_runs import tiny_run

FIRST_COLOUR = (0x1F, 0x77, 0xB4)  # of matplotlib's cycle


@pytest.mark.parametrize(
    "changes",
    [{}, {"steps": 256, "eval.games": 3, "rules.num_players": 3, "rules.final_turn": True}],
    ids=["two evaluations with regret", "one without"],
)
def test_a_runs_learning_curve_shows_its_line(changes, rendered_learning_curves, tmp_path):
    tiny_run(tmp_path, changes)
    with Image.open(tmp_path / "learning_curve.png") as picture:
        pixels = np.asarray(picture.convert("RGB"))
    assert pixels.shape[1] == 900 and (pixels == FIRST_COLOUR).all(axis=2).any()
