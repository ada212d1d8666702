"""`golf play`: sets up or resumes a game, for the terminal or the browser."""

import re
import shlex
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from golf_cli import BadOption
from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import INTERRUPTED, announce_compiling
from golf_cli.signals import stop_on_termination

if TYPE_CHECKING:
    from golf_agents.play import Exhibition
    from golf_cli.session import Session


def play(
    opponents: Annotated[
        list[str] | None, Argument(help="One to three agents. By default, the best for the rules.")
    ] = None,
    seed: shared.NewSeed = None,
    changes: shared.RuleChanges = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Where to save. By default, golf-game.json.")
    ] = None,
    resume: Annotated[Path | None, Option(metavar="FILE", help="Go on with a saved game.")] = None,
    judge: shared.Judge = None,
    web: Annotated[bool, Option("--web", help="Play in a browser.")] = False,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="For --web. By default, any free port.")
    ] = None,
    no_open: Annotated[
        bool, Option("--no-open", help="For --web: print the address, and open no browser.")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="For --web: answer to this name too, such as a proxy's."),
    ] = None,
) -> None:
    """Play against agents, in the terminal or in a browser."""
    from golf_agents.play import choose_judge
    from golf_cli.game_file import USUAL_NAME, GameFile
    from golf_cli.session import Session
    from golf_env.support import same_file, seed_or_random

    opponents, hosts, path = opponents or [], allow_host or [], save or resume
    if not web and (port or no_open or hosts):
        raise BadOption("--port, --no-open and --allow-host are for the browser; add --web")
    if resume and changes:
        raise BadOption("a saved game has its own rules; leave out --set")
    stop_on_termination()
    # The file is taken before it is read, so that no move of another process is missed.
    with closing(GameFile(path) if path else GameFile.first_free(USUAL_NAME)) as file:
        if save and save.exists() and not (resume and same_file(save, resume)):
            raise BadOption(f"{save} exists; use --resume {save} to go on with it, or another name")
        check_files(agents=[*opponents, judge], updates=[file.path])
        converse = _browser(port, no_open, hosts) if web else _terminal()
        announce_compiling()
        if resume:
            table = _resume(resume, opponents, seed_or_random(seed))
        else:
            table = _deal(opponents, changes, seed_or_random(seed))
        rated = ["--judge", judge] if judge else []
        shown = ["--web", *(f"--allow-host={host}" for host in hosts)] if web else []
        with closing(Session(table, choose_judge(table.record.rules, judge), file)) as session:
            try:
                converse(session)
            except KeyboardInterrupt:
                raise typer.Exit(INTERRUPTED) from None
            finally:
                _save_and_advise(session, [*opponents, *rated, *shown], rated)


def _save_and_advise(session: "Session", to_play: list[str], to_watch: list[str]) -> None:
    """Save the game, and print the command that goes on with it, or replays it."""
    path = str(session.save())
    if session.table.over:
        purpose, command = "replay it", ["watch", path, *to_watch, "--html", "game.html"]
    else:
        purpose, command = "go on", ["play", *to_play, "--resume", path]
    with suppress(OSError):  # The terminal may be gone.
        print(f"\nSaved. To {purpose}:\n  golf {shlex.join(command)}")


def _terminal() -> Callable[["Session"], None]:
    from golf_cli.terminal import play_in_terminal

    return play_in_terminal


def _browser(port: int | None, no_open: bool, hosts: list[str]) -> Callable[["Session"], None]:
    """Take the port now, so that one that is in use leaves no game behind."""
    from golf_env.support import require_extra

    require_extra("web", "golf play --web")
    from golf_cli.web.server import allowed_host, listen, serve

    allowed = [allowed_host(host) for host in hosts]
    return partial(serve, listeners=listen(port or 0), hosts=allowed, open_browser=not no_open)


def _deal(specs: list[str], changes: list[str] | None, seed: int) -> "Exhibition":
    from golf_agents import load
    from golf_agents.evaluation import rules_for
    from golf_agents.play import Exhibition, choose_judge

    if len(specs) > 3:
        raise BadOption(f"a table has room for 3 opponents, not {len(specs)}")
    agents = [load(spec) for spec in specs]
    rules = rules_for(agents, len(specs) + 1 if specs else None, None, shared.rule_fields(changes))
    if not agents:
        strongest = choose_judge(rules, any_turn_cap=True)
        best = load(f"builtin:{strongest.name if strongest else 'greedy'}")
        agents = [best] * (rules.num_players - 1)
    return Exhibition.deal(rules, dict(enumerate(agents, 1)), seed)


def _resume(path: Path, specs: list[str], seed: int) -> "Exhibition":
    from golf_agents import load
    from golf_agents.play import Exhibition
    from golf_agents.players import is_built_in
    from golf_env import Record
    from golf_env.rendering import PERSON
    from golf_env.support import counted

    record = Record.load(path)
    if record.players.count(PERSON) != 1:
        raise BadOption(f"{path} is not a game of golf play: one player must be called {PERSON!r}")
    seats = [seat for seat, name in enumerate(record.players) if name != PERSON]
    saved = [re.sub(r" #\d$", "", record.players[seat]) for seat in seats]
    # A file must never decide what code runs, so it can name only built-in agents.
    if not specs and not all(map(is_built_in, saved)):
        raise BadOption(f"{path} was played against {', '.join(saved)}; name the opponents again")
    if specs and len(specs) != len(seats):
        raise BadOption(f"{path} has {counted(len(seats), 'opponent')}, not {len(specs)}")
    specs = specs or [f"builtin:{name.removeprefix('builtin:')}" for name in saved]
    agents = {seat: load(spec) for seat, spec in zip(seats, specs, strict=True)}
    return Exhibition.resume(record, agents, seed)
