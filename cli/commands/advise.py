"""`golf advise`."""

import json
import re
from typing import Annotated

from typer import Option

from golf_cli import BadOption
from golf_cli import options as shared
from golf_cli.output import announce_compiling


def advise(
    grid: Annotated[
        list[str],
        Option(
            metavar="CARDS",
            help='A grid, row by row, with ? for a face-down card: "K 9 A / K ? A". '
            "Yours first, then the others in turn order.",
        ),
    ],
    discard: Annotated[list[str] | None, Option(metavar="CARD", help="The top discard.")] = None,
    held: Annotated[
        list[str] | None, Option(metavar="CARD", help="The card that you have drawn.")
    ] = None,
    taken: Annotated[bool, Option("--taken", help="It came from the discard pile.")] = False,
    flip: Annotated[
        bool, Option("--flip", help="You have discarded, and must or may flip.")
    ] = False,
    seen: Annotated[
        list[str] | None,
        Option(metavar="CARDS", help="The discards below the top one. Repeatable."),
    ] = None,
    reshuffled: Annotated[
        list[str] | None,
        Option(
            metavar="CARDS",
            help="After a reshuffle, all the old discards that are still in the stock. Repeatable.",
        ),
    ] = None,
    totals: Annotated[
        list[str] | None, Option(metavar="SCORES", help="Totals so far, in the grids' order.")
    ] = None,
    round_number: Annotated[int, Option("--round", help="The round that is being played.")] = 1,
    changes: shared.RuleChanges = None,
    judge: shared.Judge = None,
    as_json: shared.Json = False,
) -> None:
    """Rank the moves in a position from a real table."""
    from golf_agents import load
    from golf_agents.evaluation import rules_for
    from golf_agents.play import choose_judge
    from golf_agents.solver import is_solvable
    from golf_cli.words import ranking
    from golf_env import view_of_table

    if not 2 <= len(grid) <= 4:
        raise BadOption(f"give --grid once for each of 2 to 4 players, not {len(grid)} times")
    top, hand = _only("--discard", discard), _only("--held", held)
    scores = _only("--totals", totals)
    numbers = re.findall(r"[^\s,/]+", scores.replace("\N{MINUS SIGN}", "-"))
    if not all(re.fullmatch(r"[-+]?[0-9]{1,9}", number) for number in numbers):
        raise BadOption(f'--totals must be whole numbers, such as "31 40", not {scores!r}')
    announce_compiling()
    given = load(judge or "builtin:champion:depth=2")
    rules = rules_for([given], len(grid), None, shared.rule_fields(changes))
    exact = is_solvable(rules) and not judge
    rater = choose_judge(rules, None if exact else given, required=True)
    view = view_of_table(
        rules,
        grid,
        top,
        held=hand,
        taken=taken,
        flipping=flip,
        seen=" ".join(seen or []),
        reshuffled=" ".join(reshuffled or []),
        totals=[int(number) for number in numbers] or None,
        round_number=round_number,
    )
    options = rater.analyse(view)
    if not as_json:
        print(ranking(options))
        print("\nmargin: the others' mean score minus yours in this round, on average")
        if options[0].win_chances:
            print("wins: your chance to win the game, if all play as well as the champion")
        return
    keys = ("action", "description", "margin", "win_chance")
    actions = [{key: getattr(option, key) for key in keys} for option in options]
    print(json.dumps({"actions": actions, "agent": rater.name}, indent=2))


def _only(option: str, given: list[str] | None) -> str:
    """Return a fact of the position. Of two different ones, neither can be trusted."""
    first, *others = dict.fromkeys(given or [""])
    if others:
        raise BadOption(f"{option} takes one value, but got {first} and {others[0]}")
    return first
