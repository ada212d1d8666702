"""`golf tournament`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import report
from golf_cli.signals import stop_on_termination


def tournament(
    agents: Annotated[
        list[str], Argument(help=f"A run's folder, or two or more of: {shared.AGENTS}")
    ],
    checkpoints: Annotated[int, Option(help="How many of a run's checkpoints to rate.")] = 8,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    changes: shared.RuleChanges = None,
    precision: shared.Precision = None,
    adjusted: shared.Adjusted = False,
    luck: shared.Luck = False,
    workers: shared.Workers = 1,
    threads: shared.Threads = 1,
    move_time: shared.MoveTime = None,
    on_fault: shared.OnFault = "stop",
    verbose: shared.Verbose = False,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Play a round robin, and rate the agents or a run's checkpoints."""
    import golf_agents

    settings = shared.rule_fields(changes) | shared.margin_options(adjusted, luck)
    settings |= {"games": games, "seed": seed, "precision": precision}
    settings |= {"workers": workers, "threads": threads, "checkpoints": checkpoints}
    settings |= {"move_time": move_time, "on_fault": on_fault}
    stop_on_termination()
    field = agents if len(agents) > 1 else agents[0]
    # A single name is a run's folder, even if a built-in agent has that name too.
    check_files(agents=agents if len(agents) > 1 else [Path(agents[0])], writes=[csv, html])
    report(partial(golf_agents.tournament, field, **settings), as_json, csv, html, verbose)
