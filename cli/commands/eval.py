"""`golf eval` and `golf tournament`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import report

_AGENTS = "random, greedy, ppo, champion, a checkpoint, module:attribute or sb3:model.zip."


def evaluate(
    agents: Annotated[list[str], Argument(help=f"One for each seat: {_AGENTS}")],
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

    settings = _settings(games, seed, changes, precision, adjusted, luck, workers, threads)
    check_files(agents=[*agents, *(against or [])], writes=[csv, html], folders=[record])

    def work(progress: Any) -> Any:
        if not against:
            return golf_agents.evaluate(agents, record=record, progress=progress, **settings)
        opponents = against if len(against) > 1 else against[0]
        return golf_agents.compare(agents, opponents, record=record, progress=progress, **settings)

    report(work, as_json, csv, html)


def tournament(
    agents: Annotated[list[str], Argument(help=f"A run's folder, or two or more of: {_AGENTS}")],
    checkpoints: Annotated[int, Option(help="How many of a run's checkpoints to rate.")] = 8,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    changes: shared.RuleChanges = None,
    precision: shared.Precision = None,
    adjusted: shared.Adjusted = False,
    luck: shared.Luck = False,
    workers: shared.Workers = 1,
    threads: shared.Threads = 1,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Play a round robin, and rate the agents or a run's checkpoints."""
    import golf_agents

    settings = _settings(games, seed, changes, precision, adjusted, luck, workers, threads)
    field = agents if len(agents) > 1 else agents[0]
    # A single name is a run's folder, even if a built-in agent has that name too.
    check_files(agents=agents if len(agents) > 1 else [Path(agents[0])], writes=[csv, html])

    def work(progress: Any) -> Any:
        return golf_agents.tournament(field, checkpoints=checkpoints, progress=progress, **settings)

    report(work, as_json, csv, html)


def _settings(
    games: int | None,
    seed: int,
    changes: list[str] | None,
    precision: float | None,
    adjusted: bool,
    luck: bool,
    workers: int,
    threads: int,
) -> dict[str, Any]:
    return {
        "games": games,
        "seed": seed,
        "precision": precision,
        "precision_of": "adjusted_margin" if adjusted else "margin",
        "luck": luck or adjusted,
        "workers": workers,
        "threads": threads,
        **shared.rule_fields(changes),
    }
