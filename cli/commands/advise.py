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
    discard: Annotated[str, Option(metavar="CARD", help="The top discard.")] = "",
    held: Annotated[str, Option(metavar="CARD", help="The card that you have drawn.")] = "",
    taken: Annotated[bool, Option("--taken", help="It came from the discard pile.")] = False,
    flip: Annotated[bool, Option("--flip", help="You have discarded, and must flip.")] = False,
    seen: Annotated[
        list[str] | None,
        Option(metavar="CARDS", help="Other discards that you have seen. Repeatable."),
    ] = None,
    totals: Annotated[
        str, Option(metavar="SCORES", help="Totals so far, in the grids' order.")
    ] = "",
    round_number: Annotated[int, Option("--round", help="The round that is being played.")] = 1,
    changes: shared.RuleChanges = None,
    judge: shared.Judge = None,
    as_json: shared.Json = False,
) -> None:
    """Rank the moves in a position from a real table."""
    from golf_agents.evaluation import rules_for
    from golf_agents.play import default_judge, load_judge, warn_of_cap
    from golf_agents.solver import is_solvable
    from golf_cli.words import ranking
    from golf_env import view_of_table

    if not 2 <= len(grid) <= 4:
        raise BadOption(f"give --grid once for each of 2 to 4 players, not {len(grid)} times")
    numbers = re.findall(r"[^\s,/]+", totals.replace("\N{MINUS SIGN}", "-"))
    if not all(re.fullmatch(r"[-+]?[0-9]{1,9}", number) for number in numbers):
        raise BadOption(f'--totals must be whole numbers, such as "31 40", not {totals!r}')
    announce_compiling()
    rater = load_judge(judge or "champion:depth=2")
    rules = rules_for([rater], len(grid), None, shared.rule_fields(changes))
    rater = default_judge(rules) if is_solvable(rules) and not judge else rater
    view = view_of_table(
        rules,
        grid,
        discard,
        held=held,
        taken=taken,
        flipping=flip,
        seen=" ".join(seen or []),
        totals=[int(number) for number in numbers] or None,
        round_number=round_number,
    )
    options = rater.analyse(view)
    warn_of_cap(rater, view.rules)
    if not as_json:
        print(ranking(options))
        print("\nmargin: the others' mean score minus yours in this round, on average")
        if options[0].win_chances:
            print("wins: your chance to win the game, if all play as well as the champion")
        return
    keys = ("action", "description", "margin", "win_chance")
    actions = [{key: getattr(option, key) for key in keys} for option in options]
    print(json.dumps({"actions": actions, "agent": rater.name}, indent=2))
