"""`golf sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import INTERRUPTED, report

SOME_FAILED = 1


def sweep(
    config: shared.Config,
    out: Annotated[Path, Option(metavar="DIR", help="The sweep's folder, for all its runs.")],
    seeds: Annotated[int, Option(help="Runs of each setting.")] = 5,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Try each value of a config key. Several multiply."),
    ] = None,
    arm: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:KEY=VALUE,...]",
            help="A named setting, such as base or mine:algorithm=mine:learn. Repeatable.",
        ),
    ] = None,
    changes: shared.ConfigChanges = None,
    workers: Annotated[
        int | None, Option(help="Runs at a time: 1 by default, and on Ray all that fit.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Train on this Ray cluster: host:port or auto.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the sweep in --out.")] = False,
    accept_edits: Annotated[
        bool, Option("--accept-edits", help="Resume although your code has been edited.")
    ] = False,
    against: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="The comparison's opponent; by default, eval.against."),
    ] = None,
    games: Annotated[int, Option(help="Games for each run in the comparison.")] = 2000,
    deal_seed: Annotated[int, Option(help="It decides the comparison's deals.")] = 0,
    luck: shared.Luck = True,
    verbose: shared.Verbose = False,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Train several seeds of each setting, and compare the settings."""
    import golf_train
    from golf_agents import Interrupted
    from golf_env.support import printable
    from golf_train.sweeps import REPORT_FILE

    named = [value for value in shared.settings(changes).values() if isinstance(value, str)]
    check_files(agents=[*named, *(against or [])], reads=[Path(config)], writes=[csv, html])
    for folder in (out, *out.glob("*/seed_*")):
        check_files(writes=[csv, html], folders=[folder])
    failures: dict[str, str] = {}

    def work(progress: Any) -> Any:
        try:
            result = golf_train.sweep(
                config,
                out,
                changes or [],
                seeds=seeds,
                vary=vary or [],
                arms=arm or [],
                workers=workers,
                ray=ray,
                resume=resume,
                accept_edits=accept_edits,
                against=against[0] if against and len(against) == 1 else against or None,
                games=games,
                deal_seed=deal_seed,
                luck=luck,
                progress=progress,
            )
        except KeyboardInterrupt as stop:
            print("golf: interrupted; add --resume to go on from the last saves", file=sys.stderr)
            if isinstance(stop, Interrupted) and stop.result:
                raise
            raise typer.Exit(INTERRUPTED) from None
        failures.update(result.failures)
        places = f"{printable(out / REPORT_FILE)}, and beside it as curves.pdf and curves.csv"
        print(f"golf: the learning curves are in {places}", file=sys.stderr)
        return result

    report(work, as_json, csv, html, verbose)
    if failures:
        print(f"golf: runs that failed: {len(failures)}; --resume tries again", file=sys.stderr)
        raise typer.Exit(SOME_FAILED)
