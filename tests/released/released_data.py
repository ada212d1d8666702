"""Where the samples are, and how what happens now is compared with what a release did."""

import csv
import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

GAME_OPTIONS = ["--seed", "1"]
# Two flips, then drawing and filling the other slots. A key that is no move now is passed over.
GAME_KEYS = "1\n2\nd\n3\nd\n4\nd\n5\nd\n6\n"
SWEEP = {"seeds": 2, "vary": {"ppo.gamma": [0.9], "ppo.entropy": [0.0, 0.1]}, "games": 8}
# Processors round sums differently. The updates after a sample move weights by over 1e-3.
WEIGHT_TOLERANCE = 2e-5
_CLOCKED = ("seconds", "ray/playing_share")


@dataclasses.dataclass(frozen=True)
class Release:
    version: str
    samples: Path

    def __str__(self):
        return self.version

    def expected(self, name):
        return json.loads((self.samples / "expected" / f"{name}.json").read_text("utf-8"))

    def names_in(self, folder):
        return sorted(path.stem for path in (self.samples / folder).iterdir())

    def copy_of_run(self, name, folder):
        return shutil.copytree(self.samples / "runs" / name, folder / name)

    def assert_ends_as_released(self, run):
        assert_as_released(outcome(run), self.expected(f"run_{run.name}"))
        halfway = load_file(self.samples / "runs" / run.name / "policy.safetensors")
        then = load_file(self.samples / "expected" / f"run_{run.name}.safetensors")
        now = load_file(run / "policy.safetensors")
        assert max(np.abs(then[n] - halfway[n]).max() for n in then) > 50 * WEIGHT_TOLERANCE
        assert now.keys() >= then.keys()
        for name in then:
            np.testing.assert_allclose(now[name], then[name], 0, WEIGHT_TOLERANCE, err_msg=name)


FIRST = Release("0.1.0", Path(__file__).with_name("samples"))
SECOND = Release("0.2.0", Path(__file__).with_name("samples_0.2.0"))
RELEASES = (FIRST, SECOND)


def plain(value):
    """Return a value as JSON can hold it. An array becomes its kind and a sum weighted by place."""
    if isinstance(value, np.ndarray):
        numbers = np.nan_to_num(value.ravel(), nan=-99)
        weighted = numbers @ (1 + np.arange(value.size) * 0.618034 % 1)
        return [f"{value.dtype}{list(value.shape)}", round(float(weighted), 5)]
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value.item() if isinstance(value, np.generic) else value


def assert_as_released(now, then, where="result"):
    """Compare plain values. A dict may have gained keys."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), f"{where} has lost {then.keys() - now.keys()}"
        for key in then:
            assert_as_released(now[key], then[key], f"{where}[{key!r}]")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_as_released(*pair, f"{where}[{index}]")
    else:
        assert now == (pytest.approx(then, abs=1e-3) if isinstance(then, float) else then), where


def outcome(run):
    """Return a run's checkpoints by name and its rows of progress, without what the clock says."""
    with (run / "progress.csv").open(newline="") as file:
        rows = [
            {key: float(cell) for key, cell in row.items() if cell and key not in _CLOCKED}
            for row in csv.DictReader(file)
        ]
    return {"checkpoints": sorted(path.name for path in run.glob("checkpoints/*")), "rows": rows}


def sweep_outcome(result, folder):
    """Return what a sweep's runs logged, and their figures in the comparison."""
    runs = {run.name: run for group in result.groups for run in group.runs}
    return plain({name: [outcome(folder / name), run] for name, run in runs.items()})
