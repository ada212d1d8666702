"""The JAX form as users of Pgx call it, and policies on their way to and from JAX."""

import re
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import tiny_run

from golf_agents import evaluate, from_policy, load, to_jax
from golf_env import Rules, golf_v0

pytestmark = pytest.mark.jax


def same(first, second):
    import jax

    return jax.tree.all(jax.tree.map(np.array_equal, first, second))


def test_the_manuals_programs_run():
    page, names = Path(__file__).parents[2] / "docs/jax.md", {}
    for code in re.findall(r"^```py\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        exec(code, names)
    assert names["view"].rules == names["env"].rules


def test_an_illegal_action_is_replaced_and_flagged_and_a_finished_state_stays():
    import jax

    from golf_env import jax_v0

    env = jax_v0.env(num_rounds=1, max_turns=1, observation="raw")
    step, keys = jax.jit(jax.vmap(env.step)), jax.random.split(jax.random.key(0), 600)
    state = jax.jit(jax.vmap(env.init))(keys)
    actions = np.resize([0, -1, 9, 2**31 - 1, 259, 3], 600).astype(np.int32)
    state = step(state, actions, keys)
    assert np.array_equal(state.illegal, actions != 3) and not state.terminated.any()
    flipped = np.asarray(state.table.grids >= 0).sum(axis=1)
    assert (flipped.sum(axis=1) == 1).all() and flipped[actions != 3].sum(axis=0).min() > 55

    for number in range(7):
        state = step(state, actions, jax.random.split(jax.random.key(number), 600))
    assert state.terminated.all() and state.legal_action_mask.all() and state.rewards.any()
    stayed = state.replace(rewards=0 * state.rewards, illegal=np.zeros(600, bool))
    assert same(step(state, actions, keys), stayed)


@pytest.mark.parametrize("wide", [False, True], ids=["32 bits", "64 bits"])
def test_auto_reset_works_with_both_kinds_of_key(wide):
    import jax
    from pgx.experimental import auto_reset

    from golf_env import jax_v0

    env = jax_v0.env(num_rounds=1, max_turns=2, reward="win")

    def play(key):
        def step(state, key):
            state = auto_reset(env.step, env.init)(state, state.legal_action_mask.argmax(), key)
            return state, (state.terminated, state.observation, state.rewards)

        return jax.lax.scan(step, env.init(key), jax.random.split(key, 36))[1]

    with jax.enable_x64(wide):
        typed, raw = (jax.jit(play)(key) for key in (jax.random.key(3), jax.random.PRNGKey(3)))
    assert same(typed, raw) and np.flatnonzero(typed[0]).tolist() == [11, 23, 35]
    assert typed[1].dtype == typed[2].dtype == np.float32


def test_our_auto_reset_is_pgxs_and_keeps_illegal_on_a_last_step():
    import jax
    from pgx.experimental import auto_reset

    from golf_env import jax_v0

    env = jax_v0.env(num_rounds=1, max_turns=1, observation="raw")

    def play(wrapper):
        def step(state, key):
            state = wrapper(env.step, env.init)(state, -1, key)
            return state, state

        key = jax.random.key(0)
        return jax.lax.scan(step, env.init(key), jax.random.split(key, 17))[1]

    ours, theirs = play(jax_v0.auto_reset), play(auto_reset)
    assert np.flatnonzero(ours.terminated).tolist() == [7, 15] and ours.illegal.all()
    assert ours._step_count.tolist() == [step % 8 for step in range(1, 18)]
    assert same(ours, theirs.replace(illegal=ours.illegal))


def test_it_has_all_of_pgxs_interface_but_the_pictures():
    import dataclasses

    import jax
    import pgx

    from golf_env import jax_v0

    env = jax_v0.env(observation="raw")
    state = jax.jit(env.init)(jax.random.key(0))
    of_env = {name for name in dir(pgx.Env) if not name.startswith("_")}
    of_state = {name for name in dir(pgx.State) if not name.startswith("_")}
    of_state |= {field.name for field in dataclasses.fields(pgx.State)}
    assert of_env - set(dir(env)) == set()
    assert of_state - set(dir(state)) == {"to_svg", "save_svg"}
    assert (env.id, env.version, state.env_id, state._step_count) == ("golf", "v0", "golf", 0)
    np.testing.assert_allclose(jax.jit(env.observe)(state), state.observation, atol=1e-6)


def test_it_and_a_policy_can_be_traced_under_strict_promotion():
    import jax

    from golf_env import jax_v0

    def play(key):
        env = jax_v0.env(max_turns=7)  # No other test has left this table's results in a cache.
        state = env.init(key)
        logits, _ = to_jax("ppo")(env.observe(state, 1), state.legal_action_mask)
        return jax_v0.auto_reset(env.step, env.init)(state, logits.argmax(), key)

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        state = jax.eval_shape(jax.vmap(play), jax.random.split(jax.random.key(0), 3))
    assert state.observation.shape == (3, 324)


def test_what_it_cannot_do_is_refused_by_name(monkeypatch):
    import jax

    from golf_env import jax_v0

    for given, message in [
        ({"observation": "glimpse"}, 'no observation "glimpse"'),
        ({"remove_luck": True}, "no setting remove_luck"),
        ({"reward": "wins"}, "reward cannot be"),
        ({"num_players": 5}, "num_players must be"),
        ({"joker": 2}, "there is no rule or setting"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            jax_v0.env(**given)
    env, key = jax_v0.env(), jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    for arguments, message in [((3,), "a key"), ((3.0, key), "integer"), (([3, 4], key), "vmap")]:
        with pytest.raises((ValueError, TypeError), match=message):
            env.step(state, *arguments)

    aec = golf_v0.env(initial_flips=0)
    aec.reset(seed=0, options={"dealer": 1})
    aec.step(0)
    with pytest.raises(ValueError, match="other rules"):
        env.from_view(aec.view("player_0"))
    with pytest.raises(ValueError, match="give that of seat 0"):
        jax_v0.env(rules=aec.rules).from_view(aec.view("player_1"))

    known = jax_v0.environment.IMPLEMENTED - {"final_turn"}  # as if that rule were a new one
    monkeypatch.setattr(jax_v0.environment, "IMPLEMENTED", known)
    assert jax_v0.env().rules == Rules()
    with pytest.raises(ValueError, match="does not implement the rule final_turn"):
        jax_v0.env(final_turn=True)


@pytest.mark.parametrize(("name", "players"), [("ppo", 2), ("ppo-v0", 3), ("stock", 2)])
def test_a_policy_in_jax_has_the_agents_numbers(name, players, tmp_path):
    import jax

    if name == "stock":
        stock = {"ppo.implementation": "stock", "network.kind": "mlp", "steps": 256}
        name = tiny_run(tmp_path, stock | {"ppo.seats": "one", "ppo.optimizer": "adam"})
    batch, agent = golf_v0.BatchEnv(16, seed=0, num_players=players, max_turns=10), load(name)
    batch.reset()
    for _ in range(90):  # into a later round, whose totals the policy must not see
        step = batch.step(load("greedy").act_batch(batch))
    policy = jax.jit(to_jax(name, num_players=players))
    logits, values = policy(step.observation, step.action_mask)
    at = batch.decisions()
    np.testing.assert_allclose(jax.nn.softmax(logits), agent.probabilities(at), atol=1e-4)
    np.testing.assert_allclose(values, agent.values(at), atol=1e-4)
    single = jax.eval_shape(policy, step.observation[0], step.action_mask[0])
    assert (single[0].shape, single[1].shape) == ((9,), ())


def test_to_jax_refuses_what_is_no_built_in_policy_and_observations_of_other_rules():
    for name in ("greedy", "champion"):
        with pytest.raises(ValueError, match="a policy with a built-in network"):
            to_jax(name)
    step = golf_v0.BatchEnv(1, num_players=3).reset()
    with pytest.raises(ValueError, match=r"to_jax\(agent, env.rules\)"):
        to_jax("ppo")(step.observation, step.action_mask)


@pytest.mark.parametrize("batch", [(0,), (3, 0)])
def test_to_jax_takes_an_empty_batch(batch):
    logits, values = to_jax("ppo")(np.zeros((*batch, 324)), np.zeros((*batch, 9), bool))
    assert (logits.shape, values.shape) == ((*batch, 9), batch)


def test_to_jax_says_how_to_give_what_the_aec_environment_observes():
    env, policy = golf_v0.env(), to_jax("ppo")
    env.reset(seed=0)
    seen = env.observe(env.agent_selection)
    with pytest.raises(TypeError, match=r'policy\(seen\["observation"\], seen\["action_mask"\]\)'):
        policy(seen, seen["action_mask"])
    with pytest.raises(ValueError, match="masks of size 9"):
        policy(seen["observation"], seen)


def test_a_jitted_function_is_measured_without_compiling_for_each_batch():
    import jax

    weights, traced = np.random.default_rng(0).normal(size=(324, 9)).astype(np.float32), []

    def in_numpy(observations, masks):
        return np.where(masks, observations.round() @ weights, -np.inf).argmax(axis=1)

    @jax.jit
    def in_jax(observations, masks):
        traced.append(len(masks))
        return jax.numpy.where(masks, observations.round() @ weights, -np.inf).argmax(axis=1)

    games = {"games": 1200, "luck": False, "num_rounds": 1, "max_turns": 8}
    agents = (from_policy(fn, single_round=False) for fn in (in_jax, in_numpy))
    ours, theirs = (evaluate([agent, "greedy"], **games) for agent in agents)
    assert len(traced) <= 2 and ours.agents[0].score == theirs.agents[0].score
