"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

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
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Also write the result as CSV.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a self-contained report.")]
Analyst = Annotated[
    str | None,
    Option(metavar="AGENT", help="A champion of your own, to rate moves under house rules."),
]
Resume = Annotated[bool, Option("--resume", help="Go on from the state saved in --out.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run that is in --out.")]


def rule_fields(changes: list[str] | None) -> dict[str, Any]:
    """Read `--set rules.KEY=VALUE` options."""
    from golf_env.arguments import brief, suggestion
    from golf_env.rules import RULE_NAMES
    from golf_train.config import parse_overrides

    fields, keys = parse_overrides(changes or []), [f"rules.{name}" for name in RULE_NAMES]
    for key in fields:
        if key not in keys:
            raise ValueError(f"--set has no key {brief(key)}; {suggestion(key, keys)}")
    return {key.removeprefix("rules."): value for key, value in fields.items()}
