"""`golf dataset`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from golf_cli import BadOption
from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import announce_compiling, stdout_to_stderr
from golf_cli.signals import stop_on_termination


def dataset(
    agents: Annotated[
        list[str], Argument(help=f"One for each seat, or one for all: {shared.AGENTS}")
    ],
    games: Annotated[int, Option(help="Whole games to play. Each takes about 0.6 MB or more.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write NumPy arrays (.npz), or prompts (.jsonl).")
    ] = None,
    minari: Annotated[
        str | None, Option(metavar="ID", help="Write a Minari dataset, such as golf/mine-v0.")
    ] = None,
    seed: shared.Seed = 0,
    changes: shared.RuleChanges = None,
    values: Annotated[
        bool, Option("--values", help="Add the judge's value of every action.")
    ] = False,
    judge: shared.Judge = None,
    explore: Annotated[
        float, Option(metavar="X", help="The chance that a random legal action is played instead.")
    ] = 0.0,
    reward: Annotated[str, Option(metavar="KIND", help="margin, score or win.")] = "margin",
    observation: Annotated[str, Option(metavar="KIND", help="full, raw or glimpse.")] = "full",
    as_json: Annotated[bool, Option("--json", help="Print how it was made, as JSON.")] = False,
) -> None:
    """Save agents' games as transitions, for imitation and offline learning."""
    from golf_agents.datasets import minari_folder, write_dataset
    from golf_agents.progress import counter
    from golf_env.support import counted, printable

    if out is None and minari is None:
        raise BadOption(
            "say where the data is to go: --out FILE.jsonl, --out FILE.npz, --minari ID"
        )
    folder = None if minari is None else minari_folder(minari)
    check_files(agents=[*agents, judge], writes=[out])

    settings: dict[str, Any] = shared.rule_fields(changes) | {"judge": judge, "explore": explore}
    settings |= {"reward": reward, "observation": observation, "seed": seed, "values": values}
    announce_compiling()
    stop_on_termination()  # A half-written dataset may be large, and is hidden.
    with stdout_to_stderr(), counter("deals") as progress:
        about = write_dataset(agents, games, out, minari=minari, progress=progress, **settings)
    if as_json:
        print(json.dumps(about | {"out": out and str(out), "minari": minari}, indent=2))
        return
    places = " and ".join(printable(path) for path in (out, folder) if path)
    print(f"Wrote {about['transitions']:,} transitions from {counted(games, 'game')} to {places}")
    if unanswered := about.get("unanswered"):
        print(
            f"In {unanswered:,} of them a reply had no legal move. Those have no line in a .jsonl "
            "file, and elsewhere an intended_action of -1."
        )
