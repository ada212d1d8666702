"""Measures the trainer.

race: `golf train demo` against stock `MaskablePPO`, to a margin of +3 over `greedy`. `golf train`
is timed from the start of its process, evaluations and all. The stock learner, with default
settings on eight `Golf-v0` environments, is timed only while it learns.

busy: the wall time of `demo` on two cores, with both free and with one kept busy. It needs Linux
and an idle machine.

risk: how a policy from `whole_game` plays a last round against `greedy`, by how far behind it is.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import golf_agents
from golf_env import golf_v0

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


def demo_seconds(*changes: str) -> float:
    """Return the wall time of `golf train demo`."""
    options = [word for change in changes for word in ("--set", change)]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "golf_cli", "train", "demo", "--out", folder, *options]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def busy(changes: list[str]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    demo_seconds("steps=1")  # Compiling is not timed.
    alone = demo_seconds(*changes, "threads=1")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            crowded = demo_seconds(*changes)
        finally:
            hog.kill()
    print(f"idle: {alone:.1f} s; one core busy: {crowded:.1f} s, {crowded / alone:.2f}x")


def last_round_margins(agent: str, behind: int, rounds: int) -> np.ndarray:
    """Play the same single rounds, with totals that show the policy to be this far behind."""
    policy, greedy = golf_agents.load(agent), golf_agents.load("greedy")
    totals = golf_v0.observation_layout()["totals"]
    batch = golf_v0.BatchEnv(rounds, 2027, num_rounds=1)
    step, margins = batch.reset(), np.full(rounds, np.nan)
    while np.isnan(margins).any():
        step.observation[:, totals] = np.array([80 + behind, 80]) / 100
        own = np.where(step.action_mask, policy.logits(step.observation), -np.inf).argmax(axis=1)
        step = batch.step(np.where(step.to_move == 0, own, greedy.act_batch(batch)))
        ended = step.terminated & np.isnan(margins)
        margins[ended] = step.round_scores[ended, 1] - step.round_scores[ended, 0]
    return margins


def risk(agent: str, rounds: int = 20_000, far: int = 20) -> None:
    print(f"behind by | mean margin | its deviation | won by over {far} | lost by over {far}")
    for behind in (-far, 0, far):
        margins = last_round_margins(agent, behind, rounds)
        tails = f"{(margins > far).mean():.1%} | {(margins < -far).mean():.1%}"
        print(f"{behind:+} | {margins.mean():+.2f} | {margins.std():.2f} | {tails}")


def race() -> None:
    demo_seconds("steps=1")  # Compiling is no part of the race.
    seconds = golf_train()
    torch.set_num_threads(THREADS)
    env = make_vec_env(lambda: gymnasium.make("golf_agents:Golf-v0"), n_envs=8, seed=0)
    MaskablePPO("MlpPolicy", env, seed=0, device="cpu").learn(10**9, Stopwatch(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", nargs="?", default="race", choices=["race", "busy", "risk"])
    parser.add_argument("--set", action="append", default=[], help="for busy: change `demo`")
    parser.add_argument("--run", default="runs/whole_game", help="for risk: the policy")
    args = parser.parse_args()
    if args.measure == "risk":
        risk(args.run)
    elif args.measure == "busy":
        busy(args.set)
    else:
        race()


if __name__ == "__main__":
    main()
