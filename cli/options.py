"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from golf_cli import BadOption

AGENTS = (
    "random, greedy, ppo, champion, optimal, a run, bot.py, my_file.py:MyAgent, module:attribute, "
    "exec:COMMAND, torch:run or sb3:model.zip."
)

Games = Annotated[
    int | None,
    Option(
        help="Games per match, rounded up to whole deals: 2,000 by default. With --precision, "
        "the limit: 1,000,000 by default."
    ),
]
Seed = Annotated[int, Option(help="With the rules, it decides the deals.")]
RuleChanges = Annotated[
    list[str] | None, Option("--set", metavar="rules.KEY=VALUE", help="Change a rule. Repeatable.")
]
ConfigChanges = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a config key. Repeatable.")
]
Precision = Annotated[
    float | None, Option(metavar="X", help="Play until each margin is known to X points each way.")
]
Adjusted = Annotated[
    bool, Option("--adjusted", help="Apply --precision to the luck-adjusted margin: fewer games.")
]
Luck = Annotated[bool, Option(help="Also measure the luck-adjusted margin.")]
Workers = Annotated[int, Option(help="Processes to play on. The result is the same.")]
Threads = Annotated[int, Option(help="Threads to play on, for built-in agents and checkpoints.")]
MoveTime = Annotated[
    float | None, Option(metavar="SECONDS", help="The most time that a bot may take for a move.")
]
OnFault = Annotated[
    str,
    Option(
        metavar="stop|random",
        help="If a bot fails to move: stop, or count the fault and play a random move.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, with everything, instead.")]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="After the answer, print all tables and the setup.")
]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Also write the result as CSV.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a self-contained report.")]
Judge = Annotated[
    str | None,
    Option("--judge", metavar="AGENT", help="A champion, or optimal, to rate moves."),
]
NewSeed = Annotated[int | None, Option(help="Decides the deals. By default, a new game.")]
Config = Annotated[str, Argument(help="A TOML file, or a shipped config such as demo.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the state saved in --out.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run that is in --out.")]


def settings(changes: list[str] | None) -> dict[str, Any]:
    """Read `--set` options."""
    from golf_agents.run_folders import parse_overrides

    return parse_overrides(changes or [])


def rule_fields(changes: list[str] | None) -> dict[str, Any]:
    """Read `--set rules.KEY=VALUE` options."""
    from golf_agents.run_folders import rule_changes
    from golf_env.core import RULE_NAMES
    from golf_env.support import brief, suggestion

    found, keys = settings(changes), [f"rules.{name}" for name in RULE_NAMES]
    for key in found:
        if key not in keys and not key.startswith("rules.card_values."):
            raise BadOption(f"--set has no key {brief(key)}; {suggestion(key, keys)}")
    return rule_changes(found)


def margin_options(adjusted: bool, luck: bool) -> dict[str, Any]:
    """Read `--adjusted` and `--luck`."""
    return {"precision_of": "adjusted_margin" if adjusted else "margin", "luck": luck or adjusted}
