"""`golf watch`."""

import sys
import time
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from golf_cli import BadOption
from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import announce_compiling

if TYPE_CHECKING:
    from golf_agents.play import Judge, NoJudge
    from golf_env import Rules


def watch(
    agents: Annotated[list[str], Argument(help="An agent for each seat, or a game's record.")],
    seed: shared.NewSeed = None,
    changes: shared.RuleChanges = None,
    reveal: Annotated[bool, Option("--reveal", help="Show the hidden cards too.")] = False,
    delay: Annotated[float, Option(min=0, max=10, help="Seconds between moves.")] = 0.8,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Write an animation.")] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page to step through.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the game's record.")] = None,
    judge: shared.Judge = None,
) -> None:
    """Show a game: in the terminal, as a GIF, or as a page with the champion's opinion."""
    from golf_agents.play import review_game
    from golf_agents.reports import replay
    from golf_env import Record
    from golf_env.rendering import draw_text
    from golf_env.support import write_all, write_atomically

    announce_compiling()
    players, records = (agents, []) if len(agents) > 1 else ([], [Path(agents[0])])
    check_files(agents=[*players, judge], reads=records, writes=[gif, html], creates=[save])
    if len(agents) > 1:
        record = _play(agents, seed, shared.rule_fields(changes))
    elif changes or seed is not None:
        raise BadOption("a record has its own deals and rules; leave out --seed and --set")
    elif not Path(agents[0]).is_file():
        raise BadOption(f"there is no record {agents[0]!r}; to watch agents, name two to four")
    else:
        record = Record.load(agents[0])
    rater = _judge(record.rules, judge) if html else None
    frames = replay.frames_of(record, review_game(record, rater or None), reveal)

    @cache
    def kept() -> list[Any]:
        if len(record.actions) > replay.MAX_MOVES:
            raise BadOption(
                f"the game has {len(record.actions):,} moves, "
                f"and a GIF or a page can have {replay.MAX_MOVES:,}"
            )
        return list(frames)

    def write_page(path: Path) -> None:
        assert rater is not None
        write_atomically(path, replay.to_page(kept(), record, rater).encode())

    write_all(
        {
            save: record.save,
            html: write_page,
            gif: lambda path: write_atomically(path, replay.to_gif(kept(), delay)),
        }
    )
    if gif or html:
        print(*filter(None, (html, gif)), sep="\n")
        return
    for frame in frames:
        scene = replace(frame.scene, caption=f"{frame.scene.caption} {frame.news}")
        print("-" * 79, draw_text(scene), sep="\n", flush=True)
        if sys.stdout.isatty():
            time.sleep(delay * (4 if frame.round_over else 1))


def _judge(rules: "Rules", given: str | None) -> "Judge | NoJudge":
    """Return the judge of a page, and warn if there is none."""
    from golf_agents.play import NoJudge, choose_judge

    judge = choose_judge(rules, given)
    if isinstance(judge, NoJudge):
        warning = f"the page rates no moves, as {judge.reason}; for that, {judge.advice}"
        warnings.warn(warning, stacklevel=1)
    return judge


def _play(specs: list[str], seed: int | None, rule_fields: dict[str, Any]) -> Any:
    from golf_agents.evaluation import rules_for
    from golf_agents.play import Exhibition
    from golf_agents.players import load_all
    from golf_env.support import seed_or_random

    agents = load_all(list(specs))
    rules = rules_for(agents, len(agents), None, rule_fields)
    table = Exhibition.deal(rules, dict(enumerate(agents)), seed_or_random(seed))
    while not table.over:
        table.play(table.ask())
    return table.record
