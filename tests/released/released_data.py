"""Where the samples are, and how what happens now is compared with what a release did."""

import csv
import dataclasses
import json
import pickle
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

GAME_OPTIONS = ["--seed", "1"]
# Two flips, then drawing and filling the other slots. A key that is no move now is passed over.
GAME_KEYS = "1\n2\nd\n3\nd\n4\nd\n5\nd\n6\n"
SWEEP = {"seeds": 2, "vary": {"ppo.gamma": [0.9], "ppo.entropy": [0.0, 0.1]}, "games": 8}
OWN_SWEEP = {"seeds": 2, "vary": {"options.rate": [0.01, 0.02]}, "games": 8}
ARMS_SWEEP = {
    "seeds": 2,
    "arms": {"slow": {"options.rate": 0.01}, "fast": {"options.rate": 0.02, "ppo.gamma": 0.9}},
    "games": 8,
}
# A stored config may name these, and they no longer decide anything.
_RETIRED_SETTINGS = ("version", "restart_tables")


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

    def unpickled(self, name):
        return pickle.loads((self.samples / "pickles" / f"{name}.pickle").read_bytes())


FIRST = Release("0.1.0", Path(__file__).with_name("samples_0.1.0"))
SECOND = Release("0.2.0", Path(__file__).with_name("samples_0.2.0"))
THIRD = Release("0.3.0", Path(__file__).with_name("samples_0.3.0"))
FOURTH = Release("0.4.0", Path(__file__).with_name("samples_0.4.0"))
RELEASES = (FIRST, SECOND, THIRD, FOURTH)


def plain(value):
    """Return a value as JSON can hold it. An array becomes its kind and a sum weighted by place."""
    if hasattr(value, "detach"):  # a tensor
        value = value.detach().numpy()
    if isinstance(value, np.ndarray):
        numbers = np.nan_to_num(value.ravel(), nan=-99)
        weighted = numbers @ (1 + np.arange(value.size) * 0.618034 % 1)
        return [f"{value.dtype}{list(value.shape)}", round(float(weighted), 5)]
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value.item() if isinstance(value, np.generic) else value


def assert_as_released(now, then, where="result", tolerance=1e-3):
    """Compare plain values. A dict may have gained keys, and processors round differently."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), f"{where} has lost {then.keys() - now.keys()}"
        for key in then:
            assert_as_released(now[key], then[key], f"{where}[{key!r}]", tolerance)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_as_released(*pair, f"{where}[{index}]", tolerance)
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=tolerance), where
    else:
        assert now == then, where


def current_settings(settings):
    """Return a config's values without the retired ones."""
    return {
        key: current_settings(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key not in _RETIRED_SETTINGS
    }


def assert_same_settings(now, then):
    assert_as_released(plain(now), current_settings(then), "config", tolerance=0)


def _history(run):
    with (run / "progress.csv").open(newline="") as file:
        return [{key: float(x) for key, x in row.items() if x} for row in csv.DictReader(file)]


def assert_trained_on(stored, run):
    """Check that a copy of a stored run has spent its budget, and has lost nothing."""
    configs = [tomllib.loads((each / "config.toml").read_text("utf-8")) for each in (run, stored)]
    assert_same_settings(*configs)

    old_rows, rows = _history(stored), _history(run)
    every, budget = configs[1]["save_every"], configs[1]["steps"]
    assert rows[: len(old_rows)] == old_rows and len(rows) > len(old_rows)
    assert [row["steps"] for row in rows] == list(range(every, budget + 1, every))
    for checkpoint in stored.glob("checkpoints/*"):
        assert (run / "checkpoints" / checkpoint.name).read_bytes() == checkpoint.read_bytes()

    then, now = (load_file(each / "policy.safetensors") for each in (stored, run))
    assert now.keys() >= then.keys()
    assert any(not np.array_equal(now[name], then[name]) for name in then)
    for name in then:  # A network's own buffer may be infinite.
        assert np.array_equal(np.isfinite(now[name]), np.isfinite(then[name])), name
