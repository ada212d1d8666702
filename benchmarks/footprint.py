"""Start-up time and memory, each measured in fresh processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from time import perf_counter

FIRST_STEP = """
from golf_env import golf_v0
env = golf_v0.env()
env.reset(seed=0)
env.step(int(env.last()[0]["action_mask"].argmax()))
"""
STARTS = {
    "import pettingzoo, numba": ["-c", "import pettingzoo, numba"],
    "import to first step": ["-c", FIRST_STEP],
    "golf --help": ["-m", "golf_cli", "--help"],
}
MATCH = ["-m", "golf_cli", "eval", "greedy", "greedy", "--json", "--games"]


def run(arguments: list[str], **environment: str) -> tuple[float, float]:
    """Return the seconds that a Python process takes, and its peak memory in MB."""
    start = perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(arguments)} failed")
    return perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        seconds, _ = run(["-c", FIRST_STEP], NUMBA_CACHE_DIR=cache)
    print(f"cold compile, to first step: {seconds:.1f} s")
    run([*MATCH, "2"]), run(["-c", FIRST_STEP])  # to warm the usual cache
    rounds = [{name: run(arguments)[0] for name, arguments in STARTS.items()} for _ in range(5)]
    for name in STARTS:
        times = [seconds[name] for seconds in rounds]
        ratio = statistics.median(seconds[name] / seconds[next(iter(STARTS))] for seconds in rounds)
        print(
            f"{name}: {statistics.median(times):.2f} s "
            f"({min(times):.2f} to {max(times):.2f}), ratio {ratio:.2f}"
        )
    for games in (10_000, 100_000):
        seconds, memory = run([*MATCH, str(games)])
        print(f"golf eval greedy greedy --games {games}: {seconds:.1f} s, {memory:.0f} MB")

    from golf_env import Rules
    from golf_env.engine import Tables

    for players in (2, 4):
        size = Tables(Rules(num_players=players), [0], 0).bytes_per_table
        print(f"state of a table for {players} players: {size} bytes")


if __name__ == "__main__":
    main()
