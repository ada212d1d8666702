"""Races `golf train demo` against stock `MaskablePPO` to a margin of +3 over `greedy`.

`golf train` is timed from the start of its process, evaluations and all. The stock learner, with
default settings on eight `Golf-v0` environments, is timed only while it learns.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import golf_agents

TARGET, PATIENCE, THREADS = 3.0, 5, 2


def golf_train() -> float:
    """Return the seconds until an evaluation's whole interval is above the target."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "progress.csv")
        command = [sys.executable, "-m", "golf_cli", "train", "demo", "--out", folder]
        start = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                time.sleep(0.2)
                for row in csv.DictReader(log.read_text().splitlines() if log.exists() else []):
                    if float(row.get("eval/margin_low") or "-inf") >= TARGET:
                        seconds = time.perf_counter() - start
                        process.terminate()
                        margin = float(row["eval/margin"])
                        print(
                            f"golf train: {margin:+.2f} after {seconds:.0f} s, {row['steps']} steps"
                        )
                        return seconds
    raise SystemExit("golf train never reached the target")


class Stopwatch(BaseCallback):
    """Evaluates after each span of learning, and stops at the target or when time is up."""

    def __init__(self, span: float) -> None:
        super().__init__()
        self.span, self.spans, self.start = span, 0, time.perf_counter()

    def _on_step(self) -> bool:
        if time.perf_counter() - self.start < self.span:
            return True
        self.spans += 1
        match = golf_agents.evaluate([golf_agents.from_sb3(self.model), "greedy"], 400, luck=False)
        margin = match.agents[0].margin.value
        print(f"stock: {margin:+.2f} after {self.spans} times as long, {self.num_timesteps} steps")
        self.start = time.perf_counter()
        return margin < TARGET and self.spans < PATIENCE


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:  # Compiling is no part of the race.
        warm_up = ["-m", "golf_cli", "train", "demo", "--out", folder, "--set", "steps=1"]
        subprocess.run([sys.executable, *warm_up], check=True, capture_output=True)
    seconds = golf_train()
    torch.set_num_threads(THREADS)
    env = make_vec_env(lambda: gymnasium.make("golf_agents:Golf-v0"), n_envs=8, seed=0)
    MaskablePPO("MlpPolicy", env, seed=0, device="cpu").learn(10**9, Stopwatch(seconds))


if __name__ == "__main__":
    main()
