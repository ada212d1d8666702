"""The working tree beside an earlier commit: ratios of processor time, in turns on one core."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tomllib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from time import process_time

import footprint

ROOT = Path(__file__).resolve().parents[1]
# Each is a function of `workloads`, with its argument and its settings.
STEPS = {
    "Golf-v0": ("gymnasium_loop", "golf_agents:Golf-v0", {}),
    "Golf-v0 against ppo-v1": ("gymnasium_loop", "golf_agents:Golf-v0", {"opponents": "ppo-v1"}),
    "Golf-v0, remove_luck": ("gymnasium_loop", "golf_agents:Golf-v0", {"remove_luck": True}),
    "Golf-v0 vector, 1,024": ("gymnasium_vector", 1024, {}),
    "the same against ppo-v1": ("gymnasium_vector", 1024, {"opponents": "ppo-v1"}),
    "GolfVecEnv and its masks": ("sb3_vector", 1024, {}),
    "BatchEnv, 1,024": ("batch", 1024, {}),
    "BatchEnv, remove_luck": ("batch", 1024, {"remove_luck": True}),
    "champion's decisions": ("champion", 256, {}),
}
EVAL = ["-m", "golf_cli", "eval", "ppo", "greedy", "--no-luck", "--json", "--games"]
DEMO = ["-m", "golf_cli", "train", "demo", "--out", "run"]
PARTS = ("steps", "eval", "demo", "cold", "scaling")

Environment = dict[str, str]


def git(*arguments: str) -> bytes:
    done = subprocess.run(["git", "-C", ROOT, *arguments], stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"git {' '.join(arguments)} failed")
    return done.stdout


def unpack(commit: str) -> Path:
    """Return a folder with the commit's files. It is kept, and so is its compiled code."""
    name = git("rev-parse", "--verify", f"{commit}^{{commit}}").decode().strip()
    folder = ROOT / "build" / "bench" / name
    if not folder.exists():
        (partial := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", partial], input=git("archive", name), check=True)
        partial.rename(folder)
    return folder


def environment_for(tree: Path) -> Environment:
    """Return the variables under which Python imports this tree's packages, on one thread."""
    links = tree / "build" / "bench" / "packages"
    links.mkdir(parents=True, exist_ok=True)
    settings = tomllib.loads((tree / "pyproject.toml").read_text("utf-8"))
    for package, folder in settings["tool"]["setuptools"]["package-dir"].items():
        (links / package).unlink(missing_ok=True)
        (links / package).symlink_to(tree / folder)
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    environment = {"PYTHONPATH": str(links), **threads}
    found = footprint.run(["-c", "import golf_env; print(golf_env.__file__)"], **environment)
    if not found.output.startswith(str(links)):
        raise SystemExit(f"Python imports {found.output.strip()}, and not the package in {tree}")
    return environment


def serve() -> None:
    """Answer each line, which names a case and its seconds, with that case's steps a second."""
    import workloads

    workloads.clock, built = process_time, {}
    for name, seconds in map(json.loads, sys.stdin):
        if name not in built:
            function, argument, settings = STEPS[name]
            built[name] = getattr(workloads, function)(argument, **settings)
            built[name]()
        print(workloads.rate(built[name], seconds), flush=True)


def in_turns(name: str, measure: Callable[[int], float], rounds: int, form: str) -> None:
    """Measure the commit (0) and the tree (1), each first in every other round, and print a row."""
    pairs = []
    for number in range(rounds):
        found = {side: measure(side) for side in (number % 2, 1 - number % 2)}
        pairs.append((found[0], found[1]))
    before, now = (f"{statistics.median(side):{form}}" for side in zip(*pairs, strict=True))
    ratios = [tree / commit for commit, tree in pairs]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}" if rounds > 1 else ""
    print(f"{name:40}{before:>12}{now:>12}{statistics.median(ratios):8.2f}  {spread}", flush=True)


def compare_steps(
    sides: list[Environment], rounds: int, seconds: float, first_release: bool
) -> None:
    """Time the cases. Version 0.1.0 lacks those that have settings."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", "import against; against.serve()"]
    with ExitStack() as stack:
        servers = [
            stack.enter_context(
                subprocess.Popen(command, cwd=Path(__file__).parent, env=os.environ | side, **pipes)
            )
            for side in sides
        ]
        for name in (name for name in STEPS if not (first_release and STEPS[name][2])):

            def measure(side: int, name: str = name) -> float:
                print(json.dumps([name, seconds]), file=servers[side].stdin, flush=True)
                return float(servers[side].stdout.readline() or sys.exit(f"{name} failed"))

            in_turns(f"{name}, a second", measure, rounds, ",.0f")


def compare_eval(sides: list[Environment], repeats: int) -> None:
    def measure(side: int, games: int = 10_000) -> float:
        return footprint.run([*EVAL, str(games)], **sides[side]).processor_seconds

    measure(0, 2), measure(1, 2)  # to warm the caches
    in_turns("golf eval ppo greedy, 10,000 games, s", measure, repeats, ".1f")


def compare_demo(sides: list[Environment], repeats: int) -> None:
    def measure(side: int, *changes: str) -> float:
        return footprint.run([*DEMO, *changes], **sides[side]).processor_seconds

    measure(0, "--set=steps=1"), measure(1, "--set=steps=1")  # to warm the caches
    in_turns("golf train demo, s", measure, repeats, ".1f")


def compare_cold_starts(sides: list[Environment], repeats: int) -> None:
    for name, code in footprint.FIRST_STEPS.items():

        def measure(side: int, code: str = code) -> float:
            return footprint.run_cold(code, **sides[side]).processor_seconds

        in_turns(f"cold start of {name}, s", measure, repeats, ".1f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--rounds", type=int, default=15, help="of each rate of steps")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each rate in each round")
    parser.add_argument("--repeats", type=int, default=1, help="of each whole process")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    sides = [environment_for(tree) for tree in (unpack(args.commit), ROOT)]
    print(f"{'medians, in processor time':40}{args.commit[:11]:>12}{'this tree':>12}{'ratio':>8}")
    if "steps" in args.only:
        old = not (unpack(args.commit) / "agents/weights/ppo-v1-2p.safetensors").exists()
        compare_steps(sides, args.rounds, args.seconds, old)
    if "eval" in args.only:
        compare_eval(sides, args.repeats)
    if "demo" in args.only:
        compare_demo(sides, args.repeats)
    if "cold" in args.only:
        compare_cold_starts(sides, args.repeats)
    if "scaling" in args.only:
        footprint.print_scaling(**sides[1])


if __name__ == "__main__":
    main()
