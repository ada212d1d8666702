"""Every way of asking a built-in agent about a table gives the same refusals."""

import gymnasium
import numpy as np
import pytest
from players import STORED_POLICY, Hasty, untrained

from golf_agents import Agent, AgentError, collect, evaluate, from_policy, load
from golf_agents.models.checkpoints import Checkpoint
from golf_agents.players.loading.loader import from_checkpoint
from golf_env import Decisions, Rules, golf_v0

SHIPPED_CHAMPION = load("champion").checkpoint_for(Rules())
TRAINED = [
    *map(load, ("ppo", "champion", "champion:depth=2", STORED_POLICY)),
    from_checkpoint(SHIPPED_CHAMPION, "own champion"),
]
ALL = [
    *TRAINED,
    *map(load, ("random", "greedy", Hasty)),
    from_policy(lambda _, m: m.argmax(1), single_round=False),
]


def dealt(**rules):
    batch = golf_v0.BatchEnv(8, seed=0, **rules)
    batch.reset()
    return batch


@pytest.mark.parametrize("agent", TRAINED, ids=repr)
@pytest.mark.parametrize(
    "rules", [{"jokers": 5}, {"cards": 9, "initial_flips": 4}, {"card_values": "K:14"}], ids=str
)
def test_every_method_gives_the_refusal_of_act(agent, rules):
    batch = dealt(**rules)
    view = batch.decisions().view(0)
    with pytest.raises(ValueError, match=r"house rules|another kind of table") as by_act:
        agent.act(view)
    asked = {"choose": batch.decisions(), "act_batch": batch, "checkpoint_for": batch.rules}
    for method, argument in (asked | {"analyse": view}).items():
        if hasattr(agent, method):
            with pytest.raises(ValueError) as refusal:
                getattr(agent, method)(argument)
            assert str(refusal.value) == str(by_act.value)


class Delegating(Agent):
    def choose(self, decisions):
        return load("champion").choose(decisions)


def test_an_agent_that_delegates_plays_or_passes_the_refusal_on():
    np.testing.assert_array_equal(Delegating().act_batch(dealt()), TRAINED[1].act_batch(dealt()))
    with pytest.raises(AgentError, match="no weights for these house rules"):
        evaluate([Delegating(), "greedy"], 2, jokers=5, luck=False)


def test_logits_refuses_observations_of_another_table():
    with pytest.raises(ValueError, match="another kind of table"):
        load(STORED_POLICY).logits(dealt(jokers=2).decisions().observe())


@pytest.fixture(scope="module")
def views():
    env = golf_v0.env(num_rounds=1)
    env.reset(seed=0)
    (waiting,) = set(env.agents) - {env.agent_selection}
    off_turn = env.view(waiting)
    while not any(env.terminations.values()):
        env.step(load("greedy").act(env.view(env.agent_selection)))
    return off_turn, env.view(waiting)


@pytest.mark.parametrize("agent", ALL, ids=repr)
def test_decisions_that_are_not_the_movers_are_refused(agent, views):
    off_turn, over = map(Decisions.of, views)
    with pytest.raises(ValueError, match=r"not to move: seat \d is"):
        agent.choose(off_turn)
    for decisions in (over, Decisions(over.rules, over.public, over.hands)):
        with pytest.raises(ValueError, match="not to move: the game is over"):
            agent.choose(decisions)
    for thing in (views[0], dealt(), None):
        with pytest.raises(TypeError, match=r"must be a golf_env\.Decisions"):
            agent.choose(thing)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "checkpoint", [untrained(Rules()), SHIPPED_CHAMPION], ids=["ppo", "search"]
)
@pytest.mark.parametrize("factor", [np.nan, 1e30])
def test_a_network_that_gives_no_numbers_picks_no_action(checkpoint, factor):
    tensors = {key: array.astype(np.float32) * factor for key, array in checkpoint.tensors.items()}
    with pytest.raises(ValueError, match="broken cannot choose: its network gave NaN"):
        from_checkpoint(Checkpoint(checkpoint.header, tensors), "broken").act_batch(dealt())


class Vandal(Agent):
    """Plays as greedy does, and then overwrites all that it was given."""

    def choose(self, decisions):
        actions = load("greedy").choose(decisions)
        for array in vars(decisions).values():
            if isinstance(array, np.ndarray):
                array.view(np.uint8)[...] = 1
        return actions


def test_an_agent_cannot_write_to_a_game_through_its_decisions():
    def games(agent):
        batch, seat = golf_v0.BatchEnv(4, 0), gymnasium.make("Golf-v0", opponents=agent)
        seen = [batch.reset().observation, seat.reset(seed=0)[0]]
        for _ in range(40):
            seen.append(batch.step(agent.act_batch(batch)).observation)
            seen.append(seat.step(int(seat.unwrapped.action_masks().argmax()))[0])
        match = evaluate([agent, "random"], 8, luck=False, num_rounds=2)
        return [*seen, match.per_deal["margin"], *collect([agent], 2, num_rounds=1)]

    for vandalised, whole in zip(games(Vandal()), games(load("greedy")), strict=True):
        np.testing.assert_array_equal(vandalised, whole)
