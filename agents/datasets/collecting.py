"""`collect`: has agents play whole games, and returns each seat's transitions."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Unpack

from golf_agents.datasets.dataset import Dataset
from golf_agents.datasets.playing import Plan, play_games, replay_games
from golf_agents.datasets.sizes import Size, fewest_decisions
from golf_agents.evaluation.options import Progress, agent_list, rules_for
from golf_agents.play.review import load_analyst, warn_of_cap
from golf_agents.players.loading import AgentLike, load_all
from golf_agents.players.shipped import CHAMPION
from golf_env import Rules
from golf_env.core import RULE_NAMES, RuleFields
from golf_env.engine import MAX_TABLES
from golf_env.envs import Settings
from golf_env.kernel import MAX_PLAYERS
from golf_env.support import MAX_SEED, brief, flag, suggestion, whole_number

# The first batch is small, because it tells how long these agents' games are.
_FIRST_BATCH, _BATCH = 16, 512
_OPTIONS = ("games", "seed", "values", "judge", "explore", "reward", "observation", "progress")


def collect(
    agents: Sequence[AgentLike],
    games: int,
    seed: int = 0,
    values: bool = False,
    *,
    judge: AgentLike | None = None,
    explore: float = 0.0,
    reward: str = "margin",
    observation: str = "full",
    rules: Rules | None = None,
    progress: Progress | None = None,
    check_size: Callable[[Size], None] | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Dataset:
    """Play whole games, and return every decision in them as a transition of its seat.

    Args:
        agents: Anything that `load` takes: one for each seat, in order, or one for all seats.
        games: How many to play. Each has its own deals and its own first dealer.
        seed: With the rules, it decides the deals. It also seeds the agents and the exploration.
        values: Add `action_values`: the expected margin of the round after each action, if
            the judge plays on for margin.
        judge: The champion that gives them, by default the shipped one. It implies `values`.
        explore: The chance that a random legal action is played in place of the agent's.
        reward: As for `golf_v0.env`.
        observation: As for `golf_v0.env`.
        rules: By default, nine rounds of the house rules that the agents were trained on.
        progress: Called with the games finished and the games planned.
        check_size: Called with each estimate of the size, from before the first game on, so that
            it can raise if the data would not fit where it is to go.
        rule_fields: Fields of `Rules` to change in that default.

    Raises:
        ValueError: The data would not fit in memory. That shows within the first few games.
        AgentError: An agent raised or played illegally.
    """
    games, settings = whole_number("games", games, 1, 2**63), Settings(reward, observation)
    for name, function in (("progress", progress), ("check_size", check_size)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {brief(function)}")
    if judge is None and flag("values", values):
        judge = CHAMPION
    plan = _plan(agents, judge, seed, explore, rules, rule_fields)

    def require_room(rows: int, certainty: str) -> None:
        size = Size.of(plan.rules, observation, judge is not None, games, rows, certainty)
        size.require_memory()
        if check_size:
            check_size(size)

    require_room(games * fewest_decisions(plan.rules), "at least")
    whole_number("games", games, 1, MAX_TABLES)
    batches, done, rows = [], 0, 0
    while done < games:
        batch = range(done, min(done + (_BATCH if done else _FIRST_BATCH), games))
        batches.append(play_games(plan, batch))
        done, rows = batch.stop, rows + batches[-1]["action"].size
        require_room(rows * games // done, "about" if done < games else "their")
        if progress:
            progress(done, games)

    columns, score_cards = replay_games(plan, settings, games, batches)
    data = Dataset(*(columns[name] for name in Dataset._fields))
    data.action_values = columns.get("action_values")
    data.intended_action = columns.get("intended_action")
    data.round_scores, data.rules, data.settings = score_cards, plan.rules, settings
    data.agents = tuple(agent.name for agent in plan.agents)
    data.judge = None if plan.judge is None else plan.judge.name
    data.seed, data.explore = plan.seed, plan.explore
    return data


def _plan(
    agents: Sequence[AgentLike],
    judge: AgentLike | None,
    seed: int,
    explore: float,
    rules: Rules | None,
    rule_fields: RuleFields,
) -> Plan:
    given = agent_list("agents", agents, 1, MAX_PLAYERS)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if isinstance(explore, bool) or not isinstance(explore, Real) or not 0 <= float(explore) <= 1:
        raise ValueError(f"explore must be a chance from 0 to 1, not {brief(explore)}")
    for name in rule_fields.keys() - set(RULE_NAMES):
        hint = suggestion(name, (*_OPTIONS, *RULE_NAMES))
        raise TypeError(f"there is no option or rule {brief(name)}; {hint}")
    # Loaded together, a judge that also plays is the same object, and searches only once.
    loaded = load_all(given if judge is None else [*given, judge])
    analyst = None if judge is None else load_analyst(loaded[-1])
    rules = rules_for(loaded, len(given) if len(given) > 1 else None, rules, rule_fields)
    for agent in loaded:
        agent.check(rules)
    if analyst is not None:
        warn_of_cap(analyst, rules)
    seated = loaded[: len(given)] * (rules.num_players // len(given))
    return Plan(seated, analyst, rules, seed, float(explore))
