"""Steps a second beside other card-game environments, interleaved in one run on one core."""

import argparse
import os
import platform
import re
import statistics
from collections.abc import Callable
from pathlib import Path

import workloads as w
from rich.console import Console
from rich.table import Table

from golf_env import golf_v0

LEDUC, PGX = "PettingZoo Leduc, AEC loop", "Pgx Leduc, 1,024 tables"
CARTPOLE, ENVPOOL = "Gymnasium CartPole-v1", "EnvPool Leduc, 1,024 tables"
PGX_WITH_MLP = "Pgx Leduc with an MLP, 1,024 tables"
SIZES = (1, 32, 1024, 32_768, 1_000_000)

Cases = dict[str, Callable[[], w.Workload]]


def every_seat_cases() -> Cases:
    return {
        LEDUC: w.pettingzoo_leduc,
        "OpenSpiel Leduc, from Python": w.openspiel_leduc,
        PGX: lambda: w.pgx_game("leduc_holdem", 1024),
        "Pgx backgammon, 1,024 tables": lambda: w.pgx_game("backgammon", 1024),
        "Golf in JAX, 1,024 tables": lambda: w.golf_in_jax(1024),
        "Golf, AEC loop": lambda: w.aec_loop(golf_v0.env()),
        **{f"BatchEnv.step, {n:,} tables": lambda n=n: w.batch(n) for n in SIZES},
        "  1,024, with choosing actions": lambda: w.batch(1024, choosing=True),
        "  1,024, copy=True": lambda: w.batch(1024, copy=True),
        "  1,024, four players": lambda: w.batch(1024, num_players=4),
        "  1,024, remove_luck=True": lambda: w.batch(1024, remove_luck=True),
        "  1,024, only zeroing observations": lambda: w.filling(1024),
        "from_decisions, 16 x 64 tables": lambda: w.imagining(16, 64),
        "from_decisions, 512 x 64 tables": lambda: w.imagining(512, 64),
        "greedy match, games": lambda: w.match(2000, luck=False),
    }


def one_seat_cases() -> Cases:
    return {
        CARTPOLE: lambda: w.gymnasium_loop("CartPole-v1"),
        "Golf-v0": lambda: w.gymnasium_loop(w.SEAT_ENV),
        "  against ppo-v1": lambda: w.gymnasium_loop(w.SEAT_ENV, opponents="ppo-v1"),
        "  against random": lambda: w.gymnasium_loop(w.SEAT_ENV, opponents="random"),
        "  remove_luck=True": lambda: w.gymnasium_loop(w.SEAT_ENV, remove_luck=True),
        ENVPOOL: lambda: w.envpool_leduc(1024),
        "Golf-v0 vector, 1,024": lambda: w.gymnasium_vector(1024),
        "GolfVecEnv and its masks, 1,024": lambda: w.sb3_vector(1024),
    }


def policy_cases() -> Cases:
    return {
        PGX_WITH_MLP: lambda: w.pgx_with_mlp("leduc_holdem", 1024),
        "Golf-v0 vector against ppo-v1": lambda: w.gymnasium_vector(1024, opponents="ppo-v1"),
    }


def two_core_cases() -> Cases:
    return {
        "BatchEnv.step, 32,768 tables": lambda: w.batch(32_768),
        "  threads=2": lambda: w.batch(32_768, threads=2),
        "greedy match, games": lambda: w.match(8000, luck=False),
        "  threads=2 ": lambda: w.match(8000, luck=False, threads=2),
    }


def compare(title: str, cases: Cases, peers: dict[str, str], rounds: int, seconds: float) -> Table:
    """Time every case once in each round, so that a noisy spell hits them all alike."""
    workloads = {name: build() for name, build in cases.items()}
    for workload in workloads.values():
        w.rate(workload, seconds / 4)
    rates: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(rounds):
        for name, workload in workloads.items():
            rates[name].append(w.rate(workload, seconds))

    table = Table("", "per second", "lowest", "highest", *peers, title=title, box=None)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, own in rates.items():
        ratios = [
            statistics.median(a / b for a, b in zip(own, rates[peer], strict=True))
            for peer in peers.values()
        ]
        figures = [f"{x:,.0f}" for x in (statistics.median(own), min(own), max(own))]
        table.add_row(name, *figures, *[f"{x:,.2f}" * ("games" not in name) for x in ratios])
    return table


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each case in each round")
    args, console = parser.parse_args(), Console(width=110)
    console.print(f"{processor()}; medians of {args.rounds} rounds. The peers play another game.")

    if os.cpu_count() != 1:
        console.print(compare("All cores", two_core_cases(), {}, 3, args.seconds))
    if hasattr(os, "sched_setaffinity"):  # before JAX starts its threads, which inherit it
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    else:
        console.print("This system cannot pin a process to one core, so Pgx may use more.")
    for title, cases, peers in (
        ("Every seat, one core", every_seat_cases(), {"x PettingZoo": LEDUC, "x Pgx": PGX}),
        ("One seat, one core", one_seat_cases(), {"x CartPole": CARTPOLE, "x EnvPool": ENVPOOL}),
        ("A policy in the loop, one core", policy_cases(), {"x Pgx": PGX_WITH_MLP}),
    ):
        console.print(compare(title, cases, peers, args.rounds, args.seconds))


if __name__ == "__main__":
    main()
