"""`golf eval`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import report


def evaluate(
    agents: Annotated[list[str], Argument(help=f"One for each seat: {shared.AGENTS}")],
    against: Annotated[
        list[str] | None,
        Option(
            metavar="AGENT",
            help="Instead, play each agent against a table of this one, and give paired "
            "differences. Repeat it to fill each other seat.",
        ),
    ] = None,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    changes: shared.RuleChanges = None,
    precision: shared.Precision = None,
    adjusted: shared.Adjusted = False,
    luck: shared.Luck = True,
    workers: shared.Workers = 1,
    threads: shared.Threads = 1,
    record: Annotated[Path | None, Option(metavar="DIR", help="Save every game here.")] = None,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Play agents against each other, each deal from every seat."""
    import golf_agents

    settings = shared.rule_fields(changes) | shared.margin_options(adjusted, luck)
    settings |= {"games": games, "seed": seed, "precision": precision}
    settings |= {"workers": workers, "threads": threads}
    check_files(agents=[*agents, *(against or [])], writes=[csv, html], folders=[record])

    def work(progress: Any) -> Any:
        if not against:
            return golf_agents.evaluate(agents, record=record, progress=progress, **settings)
        opponents = against if len(against) > 1 else against[0]
        return golf_agents.compare(agents, opponents, record=record, progress=progress, **settings)

    report(work, as_json, csv, html)
