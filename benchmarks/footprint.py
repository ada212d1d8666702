"""Start-up time and memory, each measured in fresh processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from time import perf_counter
from typing import NamedTuple

FIRST_STEPS = {
    "golf_v0.env": """
from golf_env import golf_v0
env = golf_v0.env()
env.reset(seed=0)
env.step(int(env.last()[0]["action_mask"].argmax()))
""",
    "BatchEnv": """
from golf_env import golf_v0
env = golf_v0.BatchEnv(8, seed=0)
env.step(env.reset().action_mask.argmax(axis=1))
""",
    "Golf-v0": """
import gymnasium
env = gymnasium.make("golf_agents:Golf-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
""",
}
FIRST_STEP = FIRST_STEPS["golf_v0.env"]
MANY_TABLES = """
import sys, time
from golf_env import golf_v0
env = golf_v0.BatchEnv(int(sys.argv[1]), seed=0, copy=False)
step, seconds = env.reset(), []
for _ in range(11):
    actions, start = step.action_mask.argmax(axis=1), time.process_time()
    step = env.step(actions)
    seconds.append(time.process_time() - start)
print(sum(seconds[1:]) / 10)
"""
STARTS = {
    "import pettingzoo, numba": ["-c", "import pettingzoo, numba"],
    "import to first step": ["-c", FIRST_STEP],
    "golf --help": ["-m", "golf_cli", "--help"],
}
MATCH = ["-m", "golf_cli", "eval", "greedy", "greedy", "--json", "--games"]
DATASET = ["-m", "golf_cli", "dataset", "greedy", "--out", "data.npz", "--games"]


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float  # at the peak
    output: str


def run(arguments: list[str], **environment: str) -> Usage:
    """Run a Python process, away from any checkout, and return what it took."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        command, start = [sys.executable, *arguments], perf_counter()
        streams = {"stdout": subprocess.PIPE, "stderr": errors, "text": True}
        with subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, **streams
        ) as child:
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"python {' '.join(arguments)} failed:\n{errors.read()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, output)


def run_cold(code: str, **environment: str) -> Usage:
    """Run code with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as cache:
        return run(["-c", code], **environment | {"NUMBA_CACHE_DIR": cache})


def print_scaling(**environment: str) -> None:
    """Print a table's size, and what ten times as many tables cost."""
    from golf_env import Rules
    from golf_env.engine import Tables

    for players in (2, 4):
        size = Tables(Rules(num_players=players), [0], 0).bytes_per_table
        print(f"state of a table for {players} players: {size} bytes")
    run(["-c", MANY_TABLES, "1"], **environment)  # to warm the cache
    few, many = (run(["-c", MANY_TABLES, str(n)], **environment) for n in (10**5, 10**6))
    times = float(few.output), float(many.output)
    print(
        f"BatchEnv, 100,000 and 1,000,000 tables: a step {times[0]:.3f} and {times[1]:.3f} s, "
        f"ratio {times[1] / times[0]:.1f}; peak memory {few.megabytes:.0f} and "
        f"{many.megabytes:.0f} MB, ratio {many.megabytes / few.megabytes:.1f}"
    )


def main() -> None:
    for name, code in FIRST_STEPS.items():
        print(f"cold compile, to the first step of {name}: {run_cold(code).seconds:.1f} s")
    run([*MATCH, "2"]), run(["-c", FIRST_STEP])  # to warm the usual cache
    rounds = [
        {name: run(arguments).seconds for name, arguments in STARTS.items()} for _ in range(5)
    ]
    for name in STARTS:
        times = [seconds[name] for seconds in rounds]
        ratio = statistics.median(seconds[name] / seconds[next(iter(STARTS))] for seconds in rounds)
        print(
            f"{name}: {statistics.median(times):.2f} s "
            f"({min(times):.2f} to {max(times):.2f}), ratio {ratio:.2f}"
        )
    for games in (10_000, 100_000):
        seconds, _, memory, _ = run([*MATCH, str(games)])
        print(f"golf eval greedy greedy --games {games}: {seconds:.1f} s, {memory:.0f} MB")
    run([*DATASET, "2"])
    for games in (400, 4000):
        seconds, _, memory, _ = run([*DATASET, str(games)])
        print(f"golf dataset greedy --games {games}: {seconds:.1f} s, {memory:.0f} MB")
    print_scaling()


if __name__ == "__main__":
    main()
