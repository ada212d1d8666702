"""The objects that are kept as pickles: how each was made, and how a test goes on from it.

The release ran this file too, so it uses public names only. Pickles name the two players below.
"""

import gymnasium
import numpy as np
from released_data import SAMPLES, plain

import golf_train
from golf_agents import Pool, compare, evaluate, from_policy, from_sb3, load, tournament
from golf_env import Rules, golf_v0, render_ansi


def last_legal(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


class FirstLegal:
    def act(self, view):
        return view.legal_actions[0]


def legal(masks, turn):
    """Pick a legal action in each row, in a way that varies and needs no random numbers."""
    rows = [np.flatnonzero(mask) for mask in masks]
    return np.array([row[turn * 7 // 3 % len(row)] if len(row) else 0 for row in rows])


def play_aec(env, moves=2**63):
    seen = []
    for turn, agent in enumerate(env.agent_iter(moves)):
        observation, reward, terminated, *_ = env.last()
        seen.append([agent, observation["observation"], reward, terminated])
        env.step(None if terminated else legal([observation["action_mask"]], turn)[0])
    return seen


def play_batch(batch, moves):
    return [batch.step(legal(batch.decisions().action_masks(), turn)) for turn in range(moves)]


def play_seat(env, moves):
    seen = []
    for turn in range(moves):
        seen.append(env.step(legal([env.action_masks()], turn)[0])[:4])
        if seen[-1][2]:
            seen.append(env.reset()[0])
    return seen


def play_seats(env, moves):
    return [env.step(legal(env.action_masks(), turn))[:3] for turn in range(moves)]


def aec():
    env = golf_v0.env(num_players=3, num_rounds=2, max_turns=6, jokers=2, render_mode="ansi")
    env.reset(seed=1)
    play_aec(env, 45)
    return env


def batch(**keywords):
    env = golf_v0.BatchEnv(3, seed=2, num_rounds=2, max_turns=5, **keywords)
    env.reset()
    play_batch(env, 55)
    return env


def pool():
    return Pool(["greedy-v0", load("random-v0", seed=3)], [1, 3])


def seat():
    settings = {"num_rounds": 2, "max_turns": 5, "record": True, "render_mode": "ansi"}
    env = gymnasium.make("golf_agents:Golf-v0", opponents=pool(), **settings)
    env.reset(seed=4)
    play_seat(env, 15)
    return env


def vector():
    settings = {"num_rounds": 2, "max_turns": 5, "record": True, "render_mode": "ansi"}
    env = gymnasium.make_vec("golf_agents:Golf-v0", 3, opponents=pool(), **settings)
    env.reset(seed=5)
    play_seats(env, 15)
    return env


def sb3_vector():
    from golf_train.sb3 import GolfVecEnv

    env = GolfVecEnv(3, seed=6, opponents=pool(), num_rounds=2, max_turns=5, record=True)
    env.reset()
    play_seats(env, 15)
    return env


def sb3_agent():
    from sb3_contrib import MaskablePPO

    env = gymnasium.make("golf_agents:Golf-v0", observation="raw")
    return from_sb3(MaskablePPO("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [4]}))


def view():
    env = aec()
    return env.view(env.agent_selection)


def base_view():
    env = batch()
    return env.decisions().view(0)


def exploitation():
    tiny = {"steps": 64, "ppo.tables": 8, "ppo.rollout_steps": 8, "eval.games": 2, "threads": 1}
    keywords = {"games": 8, "num_rounds": 1, "luck": False, "show_training": False}
    return golf_train.exploit("greedy-v0", overrides=tiny, **keywords)


def on_from_aec(env):
    now = [env.render(), env.state(), env.view("player_0"), play_aec(env), env.record().actions]
    env.reset()
    return [*now, play_aec(env, 5)]


def on_from_batch(env):
    return [env.view(1, 0), env.observe(1), env.state(), play_batch(env, 50), env.reset()]


def on_from_recording_batch(env):
    return [env.record(0).actions, on_from_batch(env), records_of(env)]


def on_from_seat(env):
    now = [env.render(), env.view(), env.record().actions, play_seat(env, 40), records_of(env)]
    env.set_opponents("greedy-v0")
    return [*now, env.reset(seed=7)[0], play_seat(env, 5)]


def on_from_vector(env):
    now = [env.render(), env.view(1), play_seats(env, 40), records_of(env)]
    env.set_opponents("greedy-v0")
    return [*now, env.reset(seed=7)[0], play_seats(env, 5)]


def on_from_sb3_vector(env):
    now = [env.env_method("view"), play_seats(env, 40), records_of(env)]
    env.set_opponents("greedy-v0")
    env.seed(7)
    return [*now, env.reset(), play_seats(env, 5)]


def records_of(env):
    return [[record.actions, record.totals] for record in env.take_records()]


def on_from_view(view):
    world = golf_v0.from_view(view, seed=8)
    return [view, render_ansi(view), golf_v0.observe(view), play_aec(world, 10)]


def on_from_record(record):
    end = golf_v0.replay(record, seed=9)
    same = type(record).from_json(record.to_json()) == record
    return [record.rules, record.players, record.actions, record.totals, same, play_aec(end, 10)]


def on_from_rules(rules):
    env = golf_v0.env(rules=rules)
    env.reset(seed=10)
    return [rules, rules == env.rules, len({rules, env.rules}), play_aec(env, 10)]


def on_from_config(config):
    return [config.model_dump(), config.table, golf_train.load_config(config, ["seed=1"]).seed]


def on_from_pool(pool):
    env = gymnasium.make("golf_agents:Golf-v0", opponents=pool, num_rounds=1, max_turns=5)
    return [pool.weights, env.reset(seed=11)[0], play_seat(env, 30)]


def on_from_agent(agent):
    env = golf_v0.BatchEnv(4, seed=12, num_rounds=2, max_turns=5)
    env.reset()
    played = []
    for _ in range(30):
        played.append((actions := agent.act_batch(env)).tolist())
        env.step(actions)
    match = evaluate([agent, "greedy-v0"], 4, 13, env.rules, luck=False)
    return [agent.name, agent.sha256, played, agent.act(base_view()), match.per_deal["margin"]]


def on_from_champion(champion):
    return [on_from_agent(champion), champion.analyse(base_view())]


def on_from_result(result):
    written = (str(result), result.to_json(), result.to_csv(), result.to_html())
    figures = {key: value for key, value in result.to_dict().items() if key != "intervals"}
    return [figures, ["greedy-v0" in text for text in written]]


def transitions():
    env, actions = golf_v0.BatchEnv(1, seed=14, num_rounds=1, max_turns=2), []
    steps = [env.reset()]
    for turn in range(12):
        actions.append(legal(steps[-1].action_mask, turn))
        steps.append(env.step(actions[-1]))
    return golf_v0.seat_transitions(steps, actions)


_BOTS = ["greedy-v0", "random-v0"]

# For each pickle, what makes the object and what goes on from it.
OBJECTS = {
    "aec": (aec, on_from_aec),
    "batch": (lambda: batch(copy=False), on_from_batch),
    "recording_batch": (lambda: batch(record=True), on_from_recording_batch),
    "seat": (seat, on_from_seat),
    "vector": (vector, on_from_vector),
    "sb3_vector": (sb3_vector, on_from_sb3_vector),
    "view": (view, on_from_view),
    "decisions": (lambda: batch().decisions(), lambda d: [d.observe(), d.view(2), len(d)]),
    "step": (lambda: play_batch(batch(), 1)[0], plain),
    "transitions": (transitions, plain),
    "record": (lambda: aec().record(), on_from_record),
    "rules": (lambda: Rules(num_players=4, cards=9, jokers=3, final_turn=True), on_from_rules),
    "config": (lambda: golf_train.load_config(SAMPLES / "ppo_fast.toml"), on_from_config),
    "pool": (pool, on_from_pool),
    "match": (lambda: evaluate(_BOTS, 8, num_rounds=1), on_from_result),
    "comparison": (lambda: compare(_BOTS, "greedy-v0", 8, num_rounds=1), on_from_result),
    "tournament": (lambda: tournament(_BOTS, 8, num_rounds=1), on_from_result),
    "exploitation": (exploitation, on_from_result),
    "action_value": (lambda: load("champion-v0").analyse(base_view())[0], plain),
    "random": (lambda: load("random-v0", seed=15), on_from_agent),
    "greedy": (lambda: load("greedy-v0", seed=15), on_from_agent),
    "shipped_ppo": (lambda: load("ppo-v0", seed=15, sample=True), on_from_agent),
    "shipped_champion": (lambda: load("champion-v0", seed=15, depth=2), on_from_champion),
    "policy": (lambda: trained("ppo_fast", sample=True), on_from_agent),
    "stock_policy": (lambda: trained("ppo_stock"), on_from_agent),
    "champion": (lambda: trained("champion", objective="margin"), on_from_champion),
    "function_agent": (lambda: from_policy(last_legal, single_round=True), on_from_agent),
    "view_agent": (lambda: load(FirstLegal()), on_from_agent),
    "sb3_agent": (sb3_agent, on_from_agent),
}


def trained(run, **options):
    agent = load(SAMPLES / "runs" / run, seed=15, **options)
    agent.name = run
    return agent
