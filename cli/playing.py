"""`golf play`: sets up or resumes a game, and saves it however it ends."""

import itertools
import re
import shlex
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from golf_cli import options as shared
from golf_cli.output import INTERRUPTED, announce_compiling, check_writable

if TYPE_CHECKING:
    from golf_agents.exhibition import Exhibition


def play(
    opponents: Annotated[
        list[str] | None, Argument(help="One to three agents. By default, champion.")
    ] = None,
    seed: Annotated[int | None, Option(help="Decides the deals. By default, a new game.")] = None,
    changes: shared.RuleChanges = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Where to save. By default, golf-game.json.")
    ] = None,
    resume: Annotated[Path | None, Option(metavar="FILE", help="Go on with a saved game.")] = None,
    champion: shared.Analyst = None,
) -> None:
    """Play against agents in the terminal."""
    from golf_agents.review import analyst_for
    from golf_cli.session import Session
    from golf_env.arguments import seed_or_random

    if save and save.exists() and not (resume and resume.exists() and save.samefile(resume)):
        raise ValueError(f"{save} exists; use --resume {save} to go on with it, or another name")
    names = (Path(f"golf-game{f'-{n}' * (n > 1)}.json") for n in itertools.count(1))
    chosen = save or resume
    check_writable(chosen or Path("golf-game.json"))
    announce_compiling()
    if resume and changes:
        raise ValueError("a saved game has its own rules; leave out --set")
    if resume:
        table = _resume(resume, opponents or [], seed_or_random(seed))
    else:
        table = _deal(opponents or [], changes, seed_or_random(seed))
    session = Session(table, analyst_for(table.record.rules, champion))

    for name in ("SIGTERM", "SIGHUP"):  # A closed window saves the game too.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    interrupted = False
    try:
        session.run()
    except KeyboardInterrupt:
        interrupted = True
    finally:
        path = chosen or next(name for name in names if not name.exists())
        session.record.save(path)
        again = shlex.join(["golf", "play", *(opponents or []), "--resume", str(path)])
        replay = shlex.join(["golf", "watch", str(path), "--html", "game.html"])
        print(
            "\nSaved. " + (f"To replay it:\n  {replay}" if table.over else f"To go on:\n  {again}")
        )
    if interrupted:
        raise typer.Exit(INTERRUPTED)


def _deal(specs: list[str], changes: list[str] | None, seed: int) -> "Exhibition":
    from golf_agents import load
    from golf_agents.evaluation.options import table_rules
    from golf_agents.exhibition import Exhibition
    from golf_agents.shipped import has_weights

    if len(specs) > 3:
        raise ValueError(f"a table has room for 3 opponents, not {len(specs)}")
    agents = [load(spec) for spec in specs]
    rules = table_rules(
        agents, len(specs) + 1 if specs else None, None, shared.rule_fields(changes)
    )
    best = "champion" if has_weights(rules) else "greedy"
    agents = agents or [load(best)] * (rules.num_players - 1)
    return Exhibition.deal(rules, dict(enumerate(agents, 1)), seed)


def _resume(path: Path, specs: list[str], seed: int) -> "Exhibition":
    from golf_agents import load
    from golf_agents.exhibition import PERSON, Exhibition
    from golf_agents.loading import is_built_in
    from golf_env import Record
    from golf_env.records import replay_game

    record = Record.load(path)
    if record.players.count(PERSON) != 1:
        raise ValueError(f"{path} is not a game of golf play: one player must be called {PERSON!r}")
    seats = [seat for seat, name in enumerate(record.players) if name != PERSON]
    saved = [re.sub(r" #\d$", "", record.players[seat]) for seat in seats]
    # A file must never decide what code runs, so it can name only built-in agents.
    if not specs and not all(map(is_built_in, saved)):
        raise ValueError(f"{path} was played against {', '.join(saved)}; name the opponents again")
    if specs and len(specs) != len(seats):
        raise ValueError(f"{path} has {len(seats)} opponents, not {len(specs)}")
    agents = {seat: load(spec) for seat, spec in zip(seats, specs or saved, strict=True)}
    return Exhibition(replay_game(record, None, seed), agents, seed)
