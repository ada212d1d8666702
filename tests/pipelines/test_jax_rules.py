"""The JAX form against the kernel: the same positions for the same cards, with the same odds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from referee import random_rules

from golf_agents import evaluate, to_jax
from golf_agents.players import TIE
from golf_agents.statistics import Moments, mean_estimate
from golf_env import DOWN, Phase, Rules, golf_v0
from golf_env.engine.game import Game

pytestmark = pytest.mark.jax

REWARDS = ("margin", "score", "win")
# Each table's rules are compiled apart, and optimising that code takes longer than the games.
UNOPTIMISED = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


def played(env, steps, seed, games=3, compiler_options=None):
    """Return the states and actions of some random games, in which players seldom go out."""
    import jax

    def step(state, key):
        action_key, cards_key = jax.random.split(key)
        grid = state.table.grids[state.current_player]
        liking = jax.numpy.concatenate([np.array([1.5, 0, 1.5]), -2.0 * (grid == DOWN)])
        logits = jax.numpy.where(state.legal_action_mask, liking, -np.inf)
        action = jax.random.categorical(action_key, logits)
        return env.step(state, action, cards_key), (state, action)

    def game(key):
        return jax.lax.scan(step, env.init(key), jax.random.split(key, steps))[1]

    keys = jax.random.split(jax.random.key(seed), games)
    play = jax.jit(jax.vmap(game), compiler_options=compiler_options)
    states, actions = jax.device_get(play(keys))
    for number in range(games):
        rows = [jax.tree.map(lambda x, at=(number, n): x[at], states) for n in range(steps)]
        yield rows, actions[number].tolist()


def lay_cards(game, action, after):
    """Put the cards that a step of the JAX form has shown where the kernel will find them."""
    rules, view = game.rules, game.view(game.to_move)
    dealt, ended = rules.num_players * rules.cards, after.round > len(view.round_scores)
    top = after.pile[after.pile_size - 1]
    game.deck[:dealt] = (after.last_grids if ended else after.grids).ravel().clip(min=0)
    if action == 0:
        game.stock[0] = after.held
    elif action > 2 and view.held is not None:
        game.deck[view.seat * rules.cards + action - 3] = top
    if view.phase is Phase.HOLD_STOCK:
        assert game.tables.hands[0] == view.held
    game._deals = [[0] * dealt + [top]] * rules.num_rounds


def follow(env, states, actions, observe_seats=None):
    """Step the kernel beside one game of the JAX form. Return what has occurred in it."""
    rules, first, seen = env.rules, states[0].table, Counter()
    aec = golf_v0.env(rules=rules, reward=env.settings.reward, observation=env.settings.observation)
    game = Game(rules, 0)
    game.begin(int(first.dealer), [[0] * rules.num_players * rules.cards + [first.pile[0]]])
    aec.take_over(game)
    for state, action, after in zip(states, actions, states[1:], strict=False):
        lay_cards(game, action, after.table)
        aec.step(action)
        agent = f"player_{after.current_player}"
        expected, view = aec.observe(agent), aec.view(agent)
        assert env.view(after) == view and not after.illegal
        assert after.rewards == pytest.approx(list(aec.rewards.values()), abs=1e-5)
        assert after.terminated == aec.terminations[agent]
        np.testing.assert_allclose(after.observation, expected["observation"], rtol=0, atol=1e-5)
        if observe_seats:
            by_seat = [aec.observe(other)["observation"] for other in aec.agents]
            found = observe_seats(after, np.arange(rules.num_players))
            np.testing.assert_allclose(found, by_seat, rtol=0, atol=1e-5)
        seen["reshuffle"] += view.stock_size > state.table.stock_size and view.turns > 0
        ended = after.table.round > state.table.round
        seen["cap"] += ended and state.table.turns == rules.max_turns * rules.num_players - 1
        if after.terminated:
            assert after.legal_action_mask.all()
            return seen + Counter(["end"])
        assert np.array_equal(after.legal_action_mask, expected["action_mask"])
    return seen


def check(env, seed, steps=500):
    games = played(env, steps, seed, compiler_options=UNOPTIMISED)
    return sum((follow(env, *game) for game in games), Counter())


def test_under_random_rules_every_step_is_the_kernels():
    from golf_env import jax_v0

    seen, drawn = Counter(), [Rules(num_rounds=2)]
    # A rule that the JAX form does not have yet stays at its default.
    for rules in map(random_rules, range(11)):
        drawn.append(Rules(**{x: getattr(rules, x) for x in jax_v0.environment.IMPLEMENTED}))
    drawn.append(Rules(3, 2, 12, final_turn=True, flip_on_discard="optional", flip_as_turn=True))
    for seed, rules in enumerate(drawn):
        observation = "raw" if seed % 6 == 5 else "full"
        env = jax_v0.env(rules=rules, reward=REWARDS[seed % 3], observation=observation)
        seen += check(env, seed)
    assert min(seen[event] for event in ("reshuffle", "cap", "end")) >= 5
    for name in jax_v0.environment.IMPLEMENTED:  # No rule is the same in all.
        assert len({getattr(rules, name) for rules in drawn}) > 1, name


@pytest.mark.parametrize("endless", [False, True])
def test_every_seat_observes_what_it_does_in_the_kernel(endless):
    import jax

    from golf_env import jax_v0

    env = jax_v0.env(num_players=3, num_rounds=1, ranks="A 2 5 8 Q K", endless=endless)
    observe_seats = jax.jit(jax.vmap(env.observe, (None, 0)))
    seen = sum((follow(env, *game, observe_seats) for game in played(env, 150, 0)), Counter())
    assert endless or seen["reshuffle"] >= 5


@pytest.mark.parametrize("planted", ["no pairs", "a final turn"])
def test_a_planted_wrong_rule_is_found(planted, monkeypatch):
    from golf_env import jax_v0
    from golf_env.jax_v0 import moves, scoring, table

    def without_pairs(rules, grids):
        return table.entry(np.array(rules.points, np.int32), grids).sum(axis=1)

    def with_a_final_turn(rules, *arguments, pass_on=moves._pass_on):
        return pass_on(replace(rules, final_turn=True), *arguments)

    if planted == "no pairs":
        monkeypatch.setattr(scoring, "grid_scores", without_pairs)
    else:
        monkeypatch.setattr(moves, "_pass_on", with_a_final_turn)
    with pytest.raises((AssertionError, ValueError)):
        check(jax_v0.env(observation="raw", num_rounds=3, ranks="A 5 9 K", initial_flips=4), 0)


def assert_drawn_by(cards, counts):
    odds = np.array(counts) / sum(counts)
    found = np.bincount(np.asarray(cards), minlength=len(odds)) / len(cards)
    assert (np.abs(found - odds) <= 4.5 * np.sqrt(odds * (1 - odds) / len(cards))).all()


@pytest.mark.parametrize("endless", [False, True])
def test_cards_come_with_the_kernels_odds(endless):
    import jax

    from golf_env import jax_v0

    env = jax_v0.env(num_rounds=1, max_turns=30, ranks="A 2 5 8 K", jokers=1, endless=endless)
    keys = jax.random.split(jax.random.key(1), 20_000)
    step = jax.jit(jax.vmap(env.step, (None, None, 0)))
    first = jax.jit(jax.vmap(env.init))(keys).table
    assert_drawn_by(first.pile[:, 0], env.rules.copies)
    assert_drawn_by(first.dealer, [1, 1])

    aec, tried = golf_v0.env(rules=env.rules), Counter()
    aec.reset(seed=0)
    while (view := aec.view(aec.agent_selection)).phase is not Phase.OVER:
        state = env.from_view(view)
        assert env.view(state) == view
        face_down = 3 + view.grids[view.seat].index(DOWN)
        if view.phase is Phase.DRAW:
            assert_drawn_by(step(state, 0, keys).table.held, view.stock_odds)
            tried["reshuffled"] += bool(state.table.recycled.any())
        elif view.phase is Phase.OPENING:
            flipped = step(state, face_down, keys).table.grids[:, view.seat, face_down - 3]
            assert_drawn_by(flipped, view.unseen)
        elif view.turns < 59:
            after = step(state, face_down, keys).table
            assert_drawn_by(after.pile[:, after.pile_size[0] - 1], view.unseen)
        else:
            after, hidden = step(state, 2, keys).table, np.equal(view.grids, DOWN)
            revealed = np.asarray(after.last_grids)[:, hidden]
            for column in revealed.T:
                assert_drawn_by(column, view.unseen)
            counts = (revealed[:, :, None] == np.arange(14)).sum(axis=1)
            assert (counts <= view.unseen).all() != endless
            tried["revealed"] += 1
        aec.step(view.legal_actions[0])
    assert tried["revealed"] and bool(tried["reshuffled"]) != endless


def test_ppo_against_itself_has_the_same_mean_score_in_both_forms():
    import jax

    from golf_env import jax_v0

    rounds, env, policy = 100_000, jax_v0.env(num_rounds=1), to_jax("ppo")

    def step(carry):
        state, key = carry
        key, own = jax.random.split(key)
        logits, _ = policy(state.observation, state.legal_action_mask)
        actions = (logits >= logits.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
        return jax.vmap(env.step)(state, actions, jax.random.split(own, len(actions))), key

    def mean_scores(key):
        deal_key, key = jax.random.split(key)
        start = jax.vmap(env.init)(jax.random.split(deal_key, 100)), key
        end, _ = jax.lax.while_loop(lambda carry: ~carry[0].terminated.all(), step, start)
        return end.table.totals.mean(axis=1)

    scores = jax.lax.map(mean_scores, jax.random.split(jax.random.key(0), rounds // 100))
    ours = mean_estimate(Moments.of(np.ravel(scores)))
    kernels = evaluate(["ppo", "ppo"], rounds, luck=False, num_rounds=1).agents[0].score
    print(ours, kernels)
    assert abs(ours.value - kernels.value) < np.hypot(ours.half_width, kernels.half_width) < 0.1
