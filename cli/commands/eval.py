"""`golf eval`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from golf_cli import BadOption
from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import report
from golf_cli.signals import stop_on_termination


def evaluate(
    agents: Annotated[
        list[str] | None, Argument(help=f"One for each seat: {shared.AGENTS}")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="AGENT",
            help="Instead, play each agent against a table of this one, and give paired "
            "differences. Repeat it to fill each other seat.",
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=RUNS",
            help="Instead of agents, compare methods over their training seeds. RUNS is a run, or "
            "a pattern in quotes such as 'runs/base_*'. Repeatable; a name given again gets more.",
        ),
    ] = None,
    allow_mixed: Annotated[
        bool,
        Option("--allow-mixed", help="Take groups that are not finished seeds of one method."),
    ] = False,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    changes: shared.RuleChanges = None,
    precision: shared.Precision = None,
    adjusted: shared.Adjusted = False,
    luck: shared.Luck = True,
    workers: shared.Workers = 1,
    threads: shared.Threads = 1,
    record: Annotated[Path | None, Option(metavar="DIR", help="Save every game here.")] = None,
    move_time: shared.MoveTime = None,
    on_fault: shared.OnFault = "stop",
    verbose: shared.Verbose = False,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Play agents against each other, each deal from every seat."""
    import golf_agents

    if bool(agents) == bool(group):
        raise BadOption(
            "give either agents, or groups as --group NAME='PATTERN', with the pattern in quotes"
        )
    if group and (precision is not None or adjusted):
        raise BadOption(
            "--precision and --adjusted do not go with --group, where more games cannot make up "
            "for too few seeds; give --games"
        )
    if allow_mixed and not group:
        raise BadOption("--allow-mixed is for --group; leave it out")
    if (against or group) and (move_time is not None or on_fault != "stop"):
        raise BadOption(
            "--move-time and --on-fault are for a match or a tournament, and do not go with "
            "--against or --group; for many bots, use golf tournament"
        )
    stop_on_termination()
    settings = shared.rule_fields(changes)
    settings |= {"luck": luck, "games": games, "seed": seed}
    settings |= {"workers": workers, "threads": threads, "record": record}
    if agents:
        settings |= shared.margin_options(adjusted, luck) | {"precision": precision}
    groups, rivals = _groups(group) if group else {}, against or []
    runs = [run for members in groups.values() for run in members]
    check_files(agents=[*(agents or runs), *rivals], writes=[csv, html], folders=[record])
    opponents = rivals if len(rivals) > 1 else (rivals or ["greedy-v0"])[0]
    if not agents:
        work: Any = partial(golf_agents.compare_groups, groups, opponents, allow_mixed=allow_mixed)
    elif against:
        work = partial(golf_agents.compare, agents, opponents)
    else:
        work = partial(golf_agents.evaluate, agents, move_time=move_time, on_fault=on_fault)
    report(partial(work, **settings), as_json, csv, html, verbose)


def _groups(options: list[str]) -> dict[str, list[Any]]:
    from golf_agents.methods import expand
    from golf_env.support import brief

    groups: dict[str, list[Any]] = {}
    for option in options:
        name, _, runs = option.partition("=")
        if not name or not runs:
            raise BadOption(f"--group must look like NAME='runs/base_*', not {brief(option)}")
        groups.setdefault(name, []).extend(expand(name, runs))
    return groups
