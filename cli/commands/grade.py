"""`golf grade`."""

from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import report


def grade(
    agents: Annotated[list[str], Argument(help=f"Each gets the same deals: {shared.AGENTS}")],
    rounds: Annotated[int, Option(help="Rounds that each agent plays.")] = 4000,
    seed: shared.Seed = 0,
    judge: shared.Judge = None,
    changes: shared.RuleChanges = None,
    worst: Annotated[
        int | None, Option(help="Draw so many of each agent's worst positions; 5 with --verbose.")
    ] = None,
    workers: shared.Workers = 1,
    threads: shared.Threads = 1,
    verbose: shared.Verbose = False,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Let a judge rate an agent's moves, and show where it loses points."""
    import golf_agents

    settings: dict[str, Any] = shared.rule_fields(changes)
    settings |= {"worst": 5 if worst is None else worst, "workers": workers, "threads": threads}
    check_files(agents=[*agents, judge or "builtin:champion"], writes=[csv, html])
    work = partial(golf_agents.grade, agents, rounds, seed, judge=judge, **settings)
    report(work, as_json, csv, html, verbose, diagrams=bool(worst))
