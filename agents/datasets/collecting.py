"""`collect`: has agents play whole games, and returns each seat's transitions."""

import io
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Unpack

import numpy as np

from golf_agents.datasets.dataset import Dataset
from golf_agents.datasets.playing import Columns, Plan, play_games
from golf_agents.datasets.sizes import Size, in_bytes
from golf_agents.datasets.spool import Spool
from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.options import Progress, agent_list, check_keywords, rules_for
from golf_agents.play.judges import choose_judge
from golf_agents.players.base import check_agents
from golf_agents.players.loading.loader import AgentLike, load, load_all
from golf_env import Decisions, Rules
from golf_env.core import RuleFields
from golf_env.engine import MAX_TABLES
from golf_env.envs import Settings
from golf_env.kernel import MAX_PLAYERS, PUBLIC
from golf_env.support import MAX_SEED, BadValue, brief, check_type, flag, whole_number

# The first batch is small, because it tells how long these agents' games are.
_FIRST_BATCH, _BATCH = 16, 512  # games, at most
_BATCH_ROWS = 160_000  # A batch is in memory, so one of long games has fewer.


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
    **rule_fields: Unpack[RuleFields],
) -> Dataset:
    """Play whole games, and return every decision in them as a transition of its seat.

    Args:
        agents: Anything that `load` takes: one for each seat, in order, or one for all seats.
        games: How many to play, up to 16,777,216. Each has its own deals and its own first dealer.
        seed: With the rules, it decides the deals. It also seeds the agents and the exploration.
        values: Add `action_values`: the expected margin of the round after each action, if
            the judge plays on for margin.
        judge: Who gives them, as for `grade`. It implies `values`.
        explore: The chance that a random legal action is played in place of the agent's.
        reward: As for `golf_v0.env`.
        observation: As for `golf_v0.env`.
        rules: By default, nine rounds of the house rules that the agents were trained on.
        progress: Called with the games finished and the games planned.
        rule_fields: Fields of `Rules` to change in that default.

    Raises:
        ValueError: The data would not fit in memory. That shows within the first few games.
        AgentError: An agent raised or played illegally.
    """
    check_keywords(collect, rule_fields)
    plan = make_plan(
        agents, seed, values, judge, explore, reward, observation, rules, **rule_fields
    )

    def require_memory(size: Size, _: int) -> None:
        try:
            np.empty(size.arrays, np.uint8)  # Untouched, this takes no memory.
        except MemoryError:
            raise BadValue(
                f"{size.what} would need {in_bytes(size.arrays)} of memory, which this machine "
                "cannot give; write_dataset takes them to the disk instead"
            ) from None

    spool = fill(Spool(plan, io.BytesIO), games, progress, require_memory)
    data = described(spool, {name: spool.whole(name) for name in spool.names})
    data._positions = Decisions(plan.rules, spool.whole("public").view(PUBLIC), spool.whole("hand"))
    return data


def make_plan(
    agents: Sequence[AgentLike],
    seed: int = 0,
    values: bool = False,
    judge: AgentLike | None = None,
    explore: float = 0.0,
    reward: str = "margin",
    observation: str = "full",
    rules: Rules | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Plan:
    """Check the arguments of `collect`, and load the agents."""
    settings = Settings(reward, observation)
    with_values = judge is not None or flag("values", values)
    given = agent_list("agents", agents, 1, MAX_PLAYERS)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if isinstance(explore, bool) or not isinstance(explore, Real) or not 0 <= float(explore) <= 1:
        raise BadValue(f"explore must be a chance from 0 to 1, not {brief(explore)}")
    players = load_all(given)
    judges = [] if judge is None else [load(judge)]
    rules = rules_for(players, len(given) if len(given) > 1 else None, rules, rule_fields, judges)
    check_agents(players, rules)
    rater = None
    if with_values:
        instead = "leave out --values and --judge"
        rater = choose_judge(rules, judges[0] if judges else None, required=True, instead=instead)
    lineup = Lineup(tuple(players) * (rules.num_players // len(given)))
    return Plan(lineup, rater, rules, settings, seed, float(explore))


def fill(
    spool: Spool, games: int, progress: Progress | None, require: Callable[[Size, int], None]
) -> Spool:
    """Fill a spool. `require` gets each estimate of the size, and of the rows still to come."""
    games, rules, done = whole_number("games", games, 1, MAX_TABLES), spool.plan.rules, 0
    check_type("progress", progress, Callable | None, "a function")

    def estimate(rows: int, certainty: str) -> None:
        observation = spool.plan.settings.observation
        require(Size.of(rules, observation, games, rows, certainty), rows - spool.rows)

    # Whoever goes out has turned up one card in each of its turns.
    turns = (min(rules.cards - rules.initial_flips, rules.max_turns) - 1) * rules.num_players + 1
    decisions = turns if rules.flip_as_turn else 2 * turns
    fewest = rules.num_rounds * (rules.num_players * rules.initial_flips + decisions)
    estimate(games * fewest, "at least")
    per_turn = 3 if rules.flip_on_discard else 2
    most = rules.num_rounds * rules.num_players * (rules.initial_flips + per_turn * rules.max_turns)
    while done < games:
        if done:
            count = min(_BATCH, _BATCH_ROWS * done // spool.rows)
        else:
            count = min(_FIRST_BATCH, _BATCH_ROWS // most)
        batch = range(done, min(done + max(count, 1), games))
        done = batch.stop
        spool.add(*play_games(spool.plan, batch))
        estimate(spool.rows * games // done, "about" if done < games else "their")
        if progress:
            progress(done, games)
    return spool


def described(spool: Spool, arrays: Columns) -> Dataset:
    """Return a dataset of these arrays, which says how the spool's games were played."""
    data, plan = Dataset(*[arrays[name] for name in Dataset._fields]), spool.plan
    data.action_values = arrays.get("action_values")
    data.intended_action = arrays.get("intended_action")
    data.round_scores = np.concatenate(spool.score_cards)
    data.rules, data.settings = plan.rules, plan.settings
    data.agents = tuple(agent.name for agent in plan.lineup.agents)
    data.judge = None if plan.judge is None else plan.judge.name
    data.seed, data.explore = plan.seed, plan.explore
    return data
